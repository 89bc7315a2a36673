# shellcheck shell=bash
# Findings give the function and line of a failed call, and no name once the binary is another.
source "$(dirname "$0")/../lib.sh"
need jq strip

line() { grep -nF "/* $1 */" "$TESTS/rules/callers.c" | cut -d: -f1; }
judge() { timeout 60 ibvtrace report --json "$1" | jq -r '.findings[].evidence[]' >said; }
names_the_lines() {
	expect_match said "^The call was made in add_buffer \(callers.c:$(line "the call")\), from set_up \(callers.c[:0-9]*\), from main \(callers.c:$(line "the wrapper's caller")\)\.$"
	expect_match said "^It was posted in send_early \(callers.c:$(line "the post")\), from worker \(callers.c:$(line "its caller")\).*, by thread [0-9]+\.$"
}
names_nothing() { expect_match said '^The call was made in program\+0x[0-9a-f]+, from program\+0x'; }

# Longer than one event holds.
program=$TMP/$(printf 'folder%.0s' {1..30})/program
install -D "$BUILD/tests/bin/callers-O0" "$program"
ibvtrace record -q --shm --detail control -o plain -- "$program"
judge plain
names_the_lines

install "$BUILD/tests/bin/callers-O2" "$program"
judge plain
names_nothing
ibvtrace record -q --shm -o optimised -- "$program"
judge optimised
names_the_lines

strip --strip-debug "$program"
DEBUGINFOD_URLS=file://$TMP/server DEBUGINFOD_CACHE_PATH=$TMP/cache judge optimised
expect_match said '^The call was made in add_buffer[a-z.0-9]* \(program\), from main \(program\)\.$'
[ ! -e cache ] || fail "debuginfod was asked"

for damage in strip 'truncate -s 1000' rm mkfifo; do
	$damage "$program"
	judge optimised
	names_nothing
done
