# shellcheck shell=bash
# A daemon that is stopped or killed, or a full disk, does no harm to the program.
source "$(dirname "$0")/hook.sh"

# As users have it.
unset LTTNG_UST_REGISTER_TIMEOUT

is_recording() { worker_is_well && [ -n "$(find "$1" -name 'channel_*' -size +0)" ]; }
keeps_working() { for _ in {1..10}; do worker_is_well; done; }

start_daemon
start_worker
start_session first 'ibv_*,ibvpack_*'
wait_for is_recording first
mapfile -t daemons < <(echo "$DAEMON" && pgrep -P "$DAEMON")
at_exit "kill -CONT ${daemons[*]} 2>/dev/null"

kill -STOP "${daemons[@]}"
keeps_working
expect_eq "a program started meanwhile" "100 messages" "$(traced mock-traffic 2>&1)"
kill -CONT "${daemons[@]}"
keeps_working

kill -KILL "${daemons[@]}"
wait "$DAEMON" 2>/dev/null || true
keeps_working

# The program finds the next daemon by itself.
start_daemon
if mkdir small && mount -t tmpfs -o size=1m tmpfs small 2>/dev/null; then
	at_exit "umount -l $TMP/small"
	TMP=$TMP/small start_session second 'ibv_*,ibvpack_*'
	is_full() { worker_is_well && (($(df --output=avail small | tail -n 1) == 0)); }
	wait_for is_full
	keeps_working
else
	[ -z "${CI:-}" ] || fail "cannot mount a small disk"
	start_session second 'ibv_*'
	wait_for is_recording second
fi

# It can also end while the daemon is stopped.
kill -STOP "$DAEMON"
at_exit "kill -CONT $DAEMON"
stop_worker
