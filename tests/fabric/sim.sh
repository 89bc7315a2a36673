# shellcheck shell=bash
# For tests on a simulated fabric, in place of lib.sh.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need ibsim opensm perfquery jq

export SIMDIR=$TMP/sim SIM_SHIM=$BUILD/tests/lib/libpma-shim.so
# The simulator's library reads and writes past its buffers, and never frees them.
echo interceptor_via_lib:libumad2sim.so >asan.supp
echo leak:libumad2sim.so >lsan.supp
export ASAN_OPTIONS=$ASAN_OPTIONS:suppressions=$TMP/asan.supp
export LSAN_OPTIONS=suppressions=$TMP/lsan.supp:print_suppressions=0
at_exit simfabric down

# The simulator's names for the nodes of `fattree`.
leaf() { printf '"S-0002c9020000%04x"' $((0x1000 + $1)); }
spine() { printf '"S-0002c9020000%04x"' $((0x2000 + $1)); }
host() { printf '"H-0002c9030000%04x"' $((0x10 + 16 * $1)); }
# guid "$(leaf 0)"
guid() { echo "0x${1:3:16}"; }

# fabric_up NETFILE [IBSIM FLAGS]: replaces the one that is running.
fabric_up() {
	simfabric down
	simfabric up "$@"
	simfabric sm
}

# console COMMAND...: each argument is one command.
console() {
	local answer
	answer=$(simfabric console "$(printf '%s\n' "$@")")
	! grep -iE "unknown|not found|bad |can't|missing" <<<"$answer" || fail "the simulator refused: $*"
}

# Programs run in a folder of the simulator's, so give them files under $TMP.
sim() { simfabric run "$@"; }

# after_first_round FIFO COMMAND...: starts a command that opens FIFO anew for each round, and returns
# once it has written the first. The first pipe is full, so that it cannot go on before the second
# has taken that one's name.
after_first_round() {
	mkfifo "$1"
	exec 57<>"$1"
	dd if=/dev/zero of="$1" bs=4096 oflag=nonblock 2>/dev/null || true
	"${@:2}" 57<&- &
	wait_for is_opened_by_another "$TMP/$1"
	exec 58<"$1" 57<&-
	rm "$1"
	mkfifo "$1"
	cat <&58 >/dev/null
	exec 58<&-
}
is_opened_by_another() { [ -n "$(find /proc/[0-9]*/fd -lname "$1" ! -name 57 2>/dev/null)" ]; }

# lid_of NAME
lid_of() {
	sim ibvtrace links --json 2>/dev/null |
		jq -e --arg name "$1" '.nodes[] | select(.name == $name) | .ports[0].lid'
}
