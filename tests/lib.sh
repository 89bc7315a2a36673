# shellcheck shell=bash
# Sourced first by every end-to-end test. The test then runs in an empty folder, $TMP, with LTTng
# to itself, and with ibvtrace and the test programs on its PATH.
#
# To run one by hand: BUILD=build bash tests/FOLDER/NAME.sh

TESTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
SOURCE=$(dirname "$TESTS")
BUILD=$(realpath "${BUILD:-$SOURCE/build}")
PABI=${PABI:-$(sed -n 's/^#define IBVERBS_PABI //p' "$BUILD/include/config.h")}
SANITIZE=${SANITIZE:-}
LOADER=$BUILD/lib/libtrace-rdmav$PABI.so
export TESTS SOURCE BUILD PABI SANITIZE LOADER

[ -n "${PRIVATE_LTTNG:-}" ] || exec "$TESTS/tools/private-lttng" bash "$0" "$@"

set -euo pipefail
export PATH=$BUILD/bin:$BUILD/tests/bin:$TESTS/tools:$PATH:/usr/sbin:/sbin
export LC_ALL=C.UTF-8
# Our libraries are preloaded, so they come before the sanitizer's own.
export ASAN_OPTIONS=verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
TMP=$(mktemp -d)
chmod 1777 "$TMP"
cd "$TMP"
if [ "$SANITIZE" = thread ]; then
	# lttng-ust is not instrumented, and a traced child of fork() starts threads of its own.
	echo race:liblttng-ust >.tsan
	export TSAN_OPTIONS=die_after_fork=0:suppressions=$TMP/.tsan
fi
CLEANUPS=()
clean_up() {
	local status=$? command
	# The trap on ERR does not see into functions.
	[[ $status = 0 || ${#FUNCNAME[@]} -le 2 || $BASH_COMMAND == exit* ]] ||
		echo "FAIL: in ${FUNCNAME[*]:1}: $BASH_COMMAND" >&2
	for command in "${CLEANUPS[@]}"; do eval "$command" || true; done
	if [ -n "${KEEP:-}" ]; then echo "kept $TMP"; else rm -rf "$TMP"; fi
}
trap clean_up EXIT
trap 'echo "FAIL: ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR

# at_exit COMMAND: run when the test ends, the latest first.
at_exit() { CLEANUPS=("$*" "${CLEANUPS[@]}"); }

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# A skip is a failure in CI.
skip() {
	[ -z "${CI:-}" ] || fail "cannot skip in CI: $*"
	echo "SKIP: $*"
	exit 77
}

need() {
	local program
	for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# expect_eq WHAT EXPECTED ACTUAL
expect_eq() { [ "$2" = "$3" ] || fail "$1: expected '$2', got '$3'"; }

# expect_match FILE EXTENDED_REGEX
expect_match() { grep -qE -- "$2" "$1" || fail "no '$2' in $1:"$'\n'"$(head -n 40 "$1")"; }

# expect_status STATUS COMMAND...: leaves the command's output in the files out and err.
expect_status() {
	local status=0
	"${@:2}" >out 2>err || status=$?
	[ "$status" = "$1" ] || fail "${*:2}: expected status $1, got $status"$'\n'"$(tail -n 20 out err)"
}

# expect_json FILE JQ_FILTER EXPECTED
expect_json() { expect_eq "$1: $2" "$3" "$(jq -cr "$2" "$1")"; }

# wait_for COMMAND...: until it succeeds, by default for a minute at most.
wait_for() {
	local deadline=$((SECONDS + ${WAIT_LIMIT_S:-60}))
	until "$@"; do
		((SECONDS < deadline)) || fail "timed out waiting for: $*"
		sleep "${WAIT_STEP_S:-0.05}"
	done
}

# For a test whose programs change user: the checkout may be in a folder that is closed to others.
use_public_copy() {
	mkdir "$TMP/public"
	cp -a "$BUILD"/{bin,lib} "$TMP/public"
	chmod -R a+rX "$TMP/public"
	PATH=$TMP/public/bin:$PATH LOADER=$TMP/public/lib/${LOADER##*/}
}

# use_ordinary_user [GROUP]: sets the array AS_USER to a prefix that is used like env, and runs its
# command without privilege: as $USER_ID, and of no further group but GROUP.
# shellcheck disable=SC2034,SC2120 # for the caller
use_ordinary_user() {
	local groups=${1:+--groups=$1}
	USER_ID=$EUID AS_USER=(env)
	((EUID == 0)) || return 0
	need setpriv
	USER_ID=65534
	AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" "${groups:---clear-groups}" env)
}

listening() { [ -n "$(ss -Hltn "sport = :$1")" ]; }

# A TCP port for a ping-pong's handshake, below those that the kernel hands out.
free_port() {
	local port
	while port=$((10000 + SRANDOM % 20000)) && listening $port; do :; done
	echo $port
}
