#!/bin/bash
# record starts a daemon if it must, for any user, and stops only its own.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need_root
need ps

# The daemon outlives the recording that started it for as long as another uses it.
start_recorder -o first -- scripted mlx5_0 touch=up1 await=go1
first=$RECORDER
wait_for test -e up1
start_recorder -o second -- scripted mlx5_0 touch=up2 await=go2 send=4
wait_for test -e up2
touch go1
expect_exit 0 $first
touch go2
expect_exit 0 $RECORDER
expect_eq "sends after the first ended" 4 "$(count post_send second)"
wait_for no_process 'lttng|ibvtra'
expect_eq "files left behind" '' "$(find /run /dev/shm -path '*lttng*' ! -name 'lttng-ust-wait*')"

# An ordinary user, also with no usable home.
install_product
workload=$(find "$TMP/prefix" -name ibvtrace-workload)
expect_status 0 as_nobody ibvtrace record --shm -o own -- "$workload" healthy
expect_eq "the trace's owner" 65534 "$(find own -printf '%U\n' | sort -u)"
expect_eq sends 4000 "$(count post_send own)"
at_exit 'rmdir /tmp/ibvtrace-65534 2>/dev/null'
expect_status 0 as_nobody HOME=/nonexistent ibvtrace record --shm -o homeless -- "$workload" healthy
expect_eq sends 4000 "$(count post_send homeless)"
expect_status 125 as_nobody ibvtrace record -o foreign --pid $$
expect_match err "process $$ is another user's"
wait_for no_process 'lttng|ibvtra'

mkdir empty
expect_status 125 env PATH="$TMP/empty" "$BUILD/bin/ibvtrace" record -o none -- /bin/true
expect_match err 'lttng-tools is needed: cannot run lttng-sessiond'
[ ! -e none ] || fail "a recording that could not start left its folder"

# The cause is the last thing that the daemon said, however much came before.
mkdir failing
printf '#!/bin/sh\nseq 1000 >&2\necho "Error: the cause" >&2\nexit 1\n' >failing/lttng-sessiond
chmod +x failing/lttng-sessiond
expect_status 125 env PATH="$TMP/failing:$PATH" ibvtrace record -o none -- /bin/true
expect_match err 'lttng-sessiond did not start: Error: the cause$'

# Someone else's daemon and session are left as they were, and listing ours harms neither.
start_daemon
lttng create theirs --no-output >/dev/null
# shellcheck disable=SC2016 # the inner shell expands it
expect_status 0 ibvtrace record -o beside --ring 8M -- sh -c \
	'lttng list-triggers && lttng list "$(lttng list | grep -o "ibvtrace-[0-9a-f-]*")"'
expect_match out 'ibvpack_\*:batch'
expect_eq sessions theirs "$(sessions)"
expect_eq triggers '' "$(lttng list-triggers)"

# A member of the tracing group uses that daemon too, and the trace is still its own.
NOBODY_GROUP=tracing expect_status 1 as_nobody ibvtrace record --shm -o member \
	--ring "$(getconf _NPROCESSORS_CONF)M" -- "$workload" faulty
expect_eq "the snapshot's owner" 65534 "$(find member -printf '%U\n' | sort -u)"
expect_match err 'IBV_(WC_REM|EVENT_QP)_ACCESS_ERR.*wrote'

# A process that changes user before it opens the device, or moves to another network.
expect_status 0 env FAULT=memlock prefix/bin/ibvtrace record --shm -o changed -- faults shm0 0 -
expect_eq "the user recorded" 65534 "$(values state_process uid changed)"
expect_status 0 ibvtrace record -o moved -- unshare --net mock-traffic -n 6
expect_eq "sends from another network namespace" 6 "$(count post_send moved)"
expect_status 0 ibvtrace record -o contained -- unshare --pid --fork mock-traffic -n 7
expect_eq "sends from another PID namespace" 7 "$(count post_send contained)"
expect_eq "its own PID" 1 "$(values process_end process contained)"

# Many quick timers for metadata can deadlock LTTng 2.13, so a large job's ranks have slow ones.
if [[ $(lttng-sessiond --version) == 2.1[34].* ]]; then
	RANK=0 WORLD_SIZE=17 start_recorder -o large -- scripted mlx5_0 send=8 touch=sent await=go-large
	LARGE=$RECORDER
	wait_for test -e sent
	RANK=0 WORLD_SIZE=17 start_recorder -o quick --metadata-every 1 -- \
		scripted mlx5_0 send=7 await=go-large
	wait_for has_count 7 post_send quick
	expect_eq "metadata on disk" 0 "$(find large -path '*/pid/*' -name metadata -printf '%s\n')"
	touch go-large
	wait $RECORDER "$LARGE"
	expect_eq "a large job's sends" 8 "$(count post_send large)"
fi

# If the daemon dies the command runs on, and record says that it failed.
start_recorder -o cut -- scripted mlx5_0 send=9 await=go3 send=100 touch=finished
wait_for has_count 9 post_send cut
kill -KILL "$(cat /run/lttng/lttng-sessiond.pid)"
wait_for no_process lttng
touch go3
expect_exit 125 $RECORDER
[ -e finished ] || fail "the command did not finish"
expect_match log 'session daemon has gone'
expect_eq "sends before it died" 9 "$(count post_send cut)"
