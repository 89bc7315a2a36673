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

# lid_of NAME
lid_of() {
	sim ibvtrace links --json 2>/dev/null |
		jq -e --arg name "$1" '.nodes[] | select(.name == $name) | .ports[0].lid'
}
