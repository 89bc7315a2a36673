# shellcheck shell=bash
# Programs that fork, close descriptors, block signals or exit in mid-poll behave as they do
# untraced, and their traces are right.
source "$(dirname "$0")/hook.sh"

# survives STATUS SCENARIO: untraced, idle, and recorded at both levels into SCENARIO-LEVEL.
survives() {
	local level
	expect_status "$1" timeout 120 hazards "$2"
	LD_PRELOAD=$LOADER expect_status "$1" hazards "$2"
	expect_eq "$2's messages when idle" "" "$(cat err)"
	for level in full packed; do
		rm -rf "$2-$level"
		expect_status "$1" ibvtrace record -q --detail $level -o "$2-$level" -- hazards "$2"
		expect_eq "$2's messages when recorded" "" "$(grep -v '^ibvtrace' err)"
		cp out "$2-$level.out"
	done
}

sends_by_pid() {
	ibvtrace report --json "$1" >report.json
	jq -cr "[.qps[] | select(.pid == $2) | .sends.completed] | add" report.json
}

# LeakSanitizer cannot follow a fork by a process that has threads.
ASAN_OPTIONS+=:detect_leaks=0
start_daemon

survives 0 fork
for level in full packed; do
	read -r parent child <fork-$level.out
	expect_eq "the parent's sends, $level" 11 "$(sends_by_pid fork-$level "$parent")"
	expect_eq "the child's sends, $level" 7 "$(sends_by_pid fork-$level "$child")"
done
# The sanitizers' own allocator can deadlock in such a child, traced or not.
[ -n "$SANITIZE" ] || survives 0 fork-among-threads
survives 0 fork-init
expect_eq "sends" 5 "$(count fork-init-full :post_send:)"
survives 0 blocked-signal

survives 0 fork-handlers
expect_eq "regions given up in a handler" 1 "$(count fork-handlers-full :dereg_mr:)"
expect_eq "PDs given up in the parent" 2 "$(count fork-handlers-full :dealloc_pd:)"
# A sanitizer has a heap of its own.
if [ -z "$SANITIZE" ]; then
	survives 0 fork-with-holes
	expect_eq "sends" 11 "$(count fork-with-holes-full :post_send:)"
	(($(count fork-with-holes-full :child_lost_page:) > 0)) || fail "no lost page was recorded"
	expect_status 0 ibvtrace profile -- hazards fork-with-holes
	expect_status 0 ibvtrace profile -- hazards fork-handlers
fi

for _ in 1 2 3; do survives 7 exit-while-polling; done

# rxe posts through the device's descriptor, so there this cannot work even untraced.
[ -z "${STAND_INS:-}" ] || exit 0
survives 0 close-descriptors
# A channel with no read timer is woken through a descriptor, and a command makes lttng-ust answer.
lttng -q create plain --output "$TMP/plain"
lttng -q enable-channel -u --subbuf-size 4k channel
lttng -q enable-event -u -c channel 'ibv_*'
lttng -q start
rm file199
traced hazards close-descriptors &
wait_for test -e file199
while kill -0 $! 2>/dev/null; do lttng -q regenerate statedump 2>/dev/null || true; done
wait $! || fail "lttng-ust used the program's files"
end_session plain
