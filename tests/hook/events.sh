# shellcheck shell=bash
# Every event has the right value in every field: on Debian's libmlx5 and libefa over the mock
# kernel, and from each other trace library over the test double.
source "$(dirname "$0")/hook.sh"

# check PROVIDER [OPTION]: the state dump goes to a second session, which every-call starts.
check() {
	start_session "$1" 'ibv_*'
	create_session "$1-dump" 'ibv_*' --snapshot
	DUMP=$1-dump OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 traced every-call >"$1.expected"
	end_session "$1"
	python3 "$TESTS/hook/match_events.py" "${@:2}" "$1" "$1.expected" "$1" "$1-dump"
}

start_daemon
check mlx5 --complete
MOCK_DEVICE=efa check efa
as_provider acme check generic --complete
for provider in bnxt_re cxgb4 erdma hfi1verbs hns ionic ipathverbs irdma mana mlx4 mthca ocrdma \
	qedr rxe siw vmw_pvrdma; do
	as_provider $provider check $provider --complete
	[ -z "$SANITIZE" ] || break
done
