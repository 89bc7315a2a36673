#!/bin/bash
# An install into a private prefix needs neither the build tree nor root, and may be moved.
source "$(dirname "$0")/../lib.sh"
need lttng-sessiond

expect_status 0 cmake --install "$BUILD" --prefix "$TMP/first"
expect_match out 'No driver file for a private prefix'
expect_eq "the fronts, which nobody asked for" "" "$(find first -name '*autoload*')"
mv first moved

use_ordinary_user
mkdir -m 777 home
as_user() { "${AS_USER[@]}" -i HOME="$TMP/home" PATH="$TMP/moved/bin:/usr/bin:/bin" "$@"; }

expect_status 0 as_user LD_DEBUG=files LD_DEBUG_OUTPUT="$TMP/home/loaded" ibvtrace demo
expect_match out '^No findings'
expect_match out '^error +bad-rkey'
grep -qF "$TMP/moved/lib" home/loaded.* || fail "nothing was loaded from the prefix"
! grep -hF "$BUILD/" home/loaded.* || fail "the build tree was used"
expect_status 0 as_user ibvtrace profile --shm -- ibv_devinfo -d shm0
expect_match out ibv_query_port

# shellcheck source=../../cli/completion.bash
source moved/share/bash-completion/completions/ibvtrace
complete_words() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_ibvtrace "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}
expect_eq "commands" "record report" "$(complete_words ibvtrace re)"
expect_eq "options" "--html" "$(complete_words ibvtrace report --ht)"
expect_eq "values" "packed" "$(complete_words ibvtrace record --detail p)"
