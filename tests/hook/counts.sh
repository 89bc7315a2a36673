# shellcheck shell=bash
# Where only counts and failures are recorded, each request and completion is counted for its QP,
# and a refused batch is shown by the request at fault.
source "$(dirname "$0")/hook.sh"

# fields EVENT NAMES: those fields of each such event, as NAME=VALUE.
fields() {
	grep ":$1: " events | sed -E 's/ = /=/g; s/[,{}]//g' |
		awk -v names="^($2)=" '{ line = ""; for (i = 1; i <= NF; i++) if ($i ~ names) line = line " " $i
			print substr(line, 2) }'
}

start_daemon
start_session trace 'ibv_*:post_failed,ibv_*:completion_error,ibv_*:state_*,ibv_*:*progress'
traced counts >expected
end_session trace
babeltrace2 trace >events

(($(grep -c 'batch=1$' expected) > 10 && $(grep -c 'batch=[2-9]' expected) > 10)) || fail "too few refusals"
expect_eq "the refusals" "$(grep ^wr_id expected)" "$(fields post_failed 'wr_id|qp_num|length|batch')"
expect_eq "each QP's last counts" "$(grep ^sends expected | sort)" "$(
	fields qp_progress 'sends|signaled|one_sided|recvs|.*_completions|errors|qp_num' |
		awk '{ last[$NF] = $0 } END { for (qp in last) print last[qp] }' | sort
)"
