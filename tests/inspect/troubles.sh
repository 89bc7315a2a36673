#!/bin/bash
# What inspect finds in one process with no tracer, on shm0 and on libmlx5.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/inspect/common.sh"

start_troubled ibvtrace run --shm -- troubled shm0
expect_status 1 ibvtrace inspect --check --json --save saved.json "$TROUBLED"
mv out live.json
expect_troubles live.json
expect_json live.json '.processes[0].threads | map(.state)' '["sleeping"]'
expect_eq "what the saved file gives" "$(cat live.json)" "$(ibvtrace inspect --json saved.json saved.json)"
expect_eq "its mode" 600 "$(stat -c %a saved.json)"
! grep -qi 'SECRET\|534543524554' live.json saved.json || fail "payload is shown"

if ((EUID == 0)); then
	use_public_copy
	use_ordinary_user
	expect_status 3 "${AS_USER[@]}" ibvtrace inspect "$TROUBLED"
	expect_match out 'no permission to read the memory.*CAP_SYS_PTRACE'
fi
kill "$TROUBLED"

# The mock has no kernel to tell states and peers.
start_troubled env LD_PRELOAD="$BUILD/tests/lib/libmock-kernel.so" troubled mlx5_0 10000
ibvtrace inspect --save saved.json "$TROUBLED" >screen
(($(wc -l <screen) <= 40)) || fail "more than a screen: $(cat screen)"
expect_match screen '^1 process with 10006 QPs'
expect_match screen "mlx5_0 +${QP[0]} +RC +RTS\? +3 +0"
ibvtrace inspect --json saved.json >mlx5.json
expect_finding mlx5.json "${QP[0]}" stuck warning "3 sends outstanding, the oldest SEND wr_id 0xa2"
expect_finding mlx5.json "${QP[2]}" bad-rkey error "wr_id 0xc1: remote access error.*rkey 0xbad"

# It exits between the looks: only then does inspect sleep.
ibvtrace inspect "$TROUBLED" >out 2>err &
inspector=$!
WAIT_STEP_S=0.01 wait_for grep -qs nanosleep /proc/$inspector/wchan
kill -KILL "$TROUBLED"
! wait $inspector || fail "it went on: $(cat out)"
expect_match err "process $TROUBLED exited while it was being inspected"

# On the mock's adapter every rank has a thread that keeps waking, as a library's would.
mkdir adapter
start_job env MOCK_ADAPTER="$TMP/adapter" LD_PRELOAD="$BUILD/tests/lib/libmock-kernel.so" \
	JOB=hang RANKS=3 CULPRIT=2 STEPS=2 COMPUTE_MS=1 REST_US=2000 job mlx5_0 0
WAIT_LIMIT_S=30 wait_for blames 2 "${RANK_PIDS[@]}"
