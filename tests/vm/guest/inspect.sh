# shellcheck shell=bash
# Inspects programs with no tracer on rxe, as root and as a user who may ask only netlink.
source "$(dirname "$0")/../guest.sh"
# shellcheck source=../../inspect/common.sh
source "$TESTS/inspect/common.sh"

export IBVTRACE=0
start_troubled troubled rxe0
ibvtrace inspect --json "$TROUBLED" >"$OUT/troubled.json"
expect_troubles "$OUT/troubled.json"

use_ordinary_user
mkdir public && cp "$BUILD/bin/ibvtrace" public
expect_status 3 "${AS_USER[@]}" public/ibvtrace inspect --json "$TROUBLED"
expect_json out "[(.qps[] | select(.qp_num == ${QP[4]}) | .state, .dest_qp_num, .sends.outstanding),
	(.qps, .cqs, .mrs | length)]" "[\"ERR\",${QP[5]},null,6,2,1]"
kill "$TROUBLED"

RANKS=3 STEPS=2 COMPUTE_MS=1 REST_US=20000 JOB=hang CULPRIT=1 start_job job rxe0 1
WAIT_LIMIT_S=20 wait_for blames 1 --save "$OUT/job.json" "${RANK_PIDS[@]}"
expect_json job.json '.qps | all(.peer)' true
