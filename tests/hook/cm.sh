# shellcheck shell=bash
# rdma_cm on shm0: its events, harm to awkward programs, and a call that blocks before the recording.
source "$(dirname "$0")/hook.sh"
need jq rping ss strace

SHM=$BUILD/lib/libshm-rdmav$PABI.so
export SHM
ASAN_OPTIONS+=:detect_leaks=0
start_daemon

# resolves SCENARIO COUNT: it is unharmed, and that many IDs are seen to resolve an address.
resolves() {
	LEVELS=control unharmed 0 ibvtrace run --shm -- cm-hazards "$1"
	expect_eq "$1" "$2" "$(count control 'ibv_rdmacm:cm_event: .*ADDR_RESOLVED.*remote_addr = "127.0.0.1"')"
}
resolves sleeps 1
expect_status 0 ibvtrace report --json control
expect_json out .findings '[]'
resolves forks 2
resolves abandons 2
expect_eq "IDs that end with their channel" "1 0" \
	"$(count control ':cm_destroy_id: .*remote_port = 5,') $(count control ':cm_destroy_id: .*remote_port = 6,')"
resolves few-descriptors 0

cm_listens() { ss -Hxl | grep -q "@shm0-cm.*/$1 "; }
export -f cm_listens
# shellcheck disable=SC2016 # for the inner shell
ibvtrace record -q --shm -o rping -- bash -ec 'rping -s -a 127.0.0.1 -p $0 -C 3 &
	wait_for cm_listens $0; rping -c -a 127.0.0.1 -p $0 -C 3; wait' "$((port = $(free_port)))" >/dev/null
for event in bind_addr listen resolve_addr resolve_route connect accept establish; do
	expect_eq "$event" 1 "$(count rping ":cm_$event: .*_port = $port,.* ret = 0,")"
done
expect_eq "the client's parameters at the server" 1 \
	"$(count rping ':cm_accept: .* peer_responder_resources = 1, peer_initiator_depth = 1, peer_retry_count = 7,')"
expect_status 0 ibvtrace report --json rping
expect_json out '[.complete, (.findings[] | select(.severity != "info"))]' '[true]'
expect_json out "[.qps[] | select(.local_address == \"127.0.0.1:$port\")][0].remote_address ==
	[.qps[] | select(.remote_address == \"127.0.0.1:$port\")][0].local_address" true
expect_json out '[.qps[].remote_address | strings] | length' 2

# One thread polls the flush while the one that disconnects is held up after its call.
# shellcheck disable=SC2016 # for the inner shell
ibvtrace record -q --shm -o held-up -- bash -ec 'IBVTRACE=0 rping -s -a 127.0.0.1 -p $0 -C 1 &
	wait_for cm_listens $0
	strace -o /dev/null -e rt_sigprocmask -e inject=rt_sigprocmask:delay_exit=2000 rping -c -a 127.0.0.1 -p $0 -C 1
	wait' "$(free_port)" >/dev/null 2>&1
expect_status 0 ibvtrace report --json held-up
expect_json out '[.qps[].recvs.flushed, (.findings[] | select(.severity != "info") | .rule)]' '[1]'

# A flight recorder keeps a failure to connect, even if the command then ends well.
CASE=cm-rejected ibvtrace record -q --shm --ring 8M -o refused -- reports shm0 0 >/dev/null
expect_status 0 ibvtrace report --json refused/snapshot-001-connect-*
expect_json out '.findings[0].rule' cm-rejected

# The call blocks before the ring exists. It is no fault once it has returned.
mkfifo input
LD_PRELOAD="$LOADER $SHM" cm-hazards waits <input &
waiter=$!
exec 8>input
is_blocked() { [ "$(grep -l futex /proc/$waiter/task/*/wchan | sed 's/wchan/comm/' | xargs -r cat | grep -cx cm-hazards)" = 1 ] && grep -q pipe /proc/$waiter/wchan; }
wait_for is_blocked
start_session ring 'ibv_*' --snapshot 8>&-
ring_says() {
	snapshot_has ring "$1" && ibvtrace report --json ring >report.json &&
		[ "$(jq -r '[.findings[] | select(.severity == "error").rule] | join(" ")' report.json)" = "$2" ]
}
wait_for ring_says ':call_pending: .* unacked_cm_events = 1,.*"rdma_destroy_id"' blocked-call
exec 8>&-
wait $waiter
wait_for ring_says :call_resumed: ''
end_session ring
