# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# For tests that drive LTTng by hand, as a user may. Source it after lib.sh.

need lttng lttng-sessiond jq
lttng() { command lttng "$@" >/dev/null; }
lttng-sessiond --daemonize --no-kernel
# Else a program waits only 3 s for a starved daemon, and then runs untraced.
export LTTNG_UST_REGISTER_TIMEOUT=60000

# traffic OPTION...: mock-traffic, traced. A message is two posts and two completions.
traffic() { LD_PRELOAD=$LOADER mock-traffic "$@" >/dev/null; }

# channel NAME EVENTS OPTION...
channel() {
	lttng enable-channel -u "$1" "${@:3}"
	lttng enable-event -u -c "$1" "$2"
}

# Not 'ibv_*' with --exclude: the daemon of LTTng 2.13.9 crashes over several exclusions.
control_channel() {
	local events=(ibv_\*:{state_\*,open_device,create_\*,modify_qp,destroy_\*,completion_error,process_exit})
	channel control "$(IFS=, && echo "${events[*]}")" --subbuf-size 64k
}

# read_events TRACE...: into the file events, with nothing to complain of.
read_events() {
	expect_status 0 ibvtrace export --format jsonl -o events "$@"
	expect_eq "messages" "" "$(cat err)"
}

count() { grep -c "\"event\":\"$1\"" events || true; }

# The counts of post_send, post_recv, completion and gap in the file events.
counts() { echo "$(count post_send) $(count post_recv) $(count completion) $(count gap)"; }
