# shellcheck shell=bash
# Sourced first by guest scripts that run both ends of stock programs, or install.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
[ -n "${RXE_IP:-}" ] || fail "this runs only in the VM; see tests/vm/run"

# The emulated CPU may need more than the 3 s that a program gives the daemon by default.
export LTTNG_UST_REGISTER_TIMEOUT=300000
# It is slow to start a process, so a wait that looks often would starve what it waits for.
export WAIT_LIMIT_S=300 WAIT_STEP_S=0.3

cm_listening() { rdma resource show cm_id | grep -q 'state LISTEN'; }

# both_ends READY SERVER_WORD... and CLIENT_WORD...: the client starts once the command READY succeeds.
both_ends() {
	local ready=$1 server=()
	shift
	while [ "$1" != and ]; do server+=("$1") && shift; done
	"${server[@]}" >server.log 2>&1 &
	# shellcheck disable=SC2086 # a command and its arguments
	(wait_for $ready) || fail "${server[*]}: $(cat server.log)"
	"${@:2}" >client.log 2>&1 || fail "${*:2}: $(cat client.log server.log)"
	wait $! || fail "${server[*]}: $(cat server.log)"
}

# install_from BUILD_FOLDER OPTION...: until the test ends.
install_from() {
	cmake --install "$@" >install.log
	sed -nE 's/^-- (Installing|Up-to-date): //p' install.log >>installed
	at_exit "xargs -d '\n' rm -f <$TMP/installed 2>/dev/null"
}

# trace_ping_pongs [VARIABLE=VALUE...] PROGRAM: two ping-pongs, with each post API, as a user would
# trace them: with plain lttng commands and no other environment variable. Keeps the traces `post` and `wr`.
trace_ping_pongs() {
	local api command
	lttng-sessiond --daemonize --no-kernel
	for api in post wr; do
		command=(env -i "$@" -d rxe0 -g 1 -n 100)
		[ $api = post ] || command+=(-N)
		lttng -q create --output "$TMP/$api"
		lttng -q enable-event -u 'ibv_*'
		lttng -q start
		both_ends 'listening 18515' "${command[@]}" and "${command[@]}" localhost
		lttng -q destroy
		cp -r $api "$OUT"
	done
}
