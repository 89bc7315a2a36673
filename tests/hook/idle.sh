# shellcheck shell=bash
# While nobody records, MRs and AHs cost no system call and start-up costs few. A recording that
# starts later still learns of every object, and of the libraries if it asks.
source "$(dirname "$0")/hook.sh"
need strace

# calls_in LOG PART: those of the program's own thread. The heap grows at other moments if traced.
calls_in() {
	awk -v part="\"$2\"," '$1 == "write(-1," { inside = $2 == part; next }
		inside && !/^brk/ { count++ } END { print count + 0 }' "$1"
}
added_in() { echo $(($(calls_in idle.calls "$1") - $(calls_in untraced.calls "$1"))); }

start_daemon

strace -o untraced.calls idle-objects parts
strace -o idle.calls -E "LD_PRELOAD=$LOADER" idle-objects parts
expect_match idle.calls 'libmlx5trace-rdmav'
expect_match idle.calls '^write\(-1, "end"'
expect_eq "system calls added to 1,000 MRs in turn" 0 "$(added_in mr)"
expect_eq "system calls added to 1,000 AHs in turn" 0 "$(added_in ah)"
# The two tables grow, by one mmap each time.
(($(added_in many) <= 6)) || fail "$(added_in many) system calls added to 1,000 of each at once"

# Again in the program's thread, which starts lttng-ust. bench/overhead counts all threads.
started() { sed '/^write(-1,/q' "$1" | wc -l; }
added=$(($(started idle.calls) - $(started untraced.calls)))
((added <= 1000)) || fail "$added system calls added to start-up"

create_session session 'ibv_*,lttng_ust_statedump:*'
traced idle-objects recorded-late
end_session session
babeltrace2 session >events
odd=$(seq 1 2 999 | xargs)
field() { sed -nE "s/.*:$1: .*[{,] $2 = ([^,}]*)( \}|,).*/\1/p" events; }
first_of_each() { awk '!seen[$0]++' | xargs; }
expect_eq "the dump's MRs" "65536 $odd" "$(field state_mr length | grep -vx 1001 | first_of_each)"
expect_eq "the dump's AHs" "$odd" "$(field state_ah dlid | first_of_each)"
expect_eq "MRs given up" "$odd" "$(field dereg_mr length | grep -vx 1001 | xargs)"
expect_eq "AHs given up" "$odd" "$(field destroy_ah dlid | xargs)"
expect_eq "MRs that the trace leaves alive" 1 "$(
	sed -nE 's/.*:(state|reg|dereg)_mr: .* mr = ([0-9]+),.*/\1 \2/p' events |
		awk '{ alive[$2] = $1 != "dereg" } END { for (mr in alive) count += alive[mr]; print count }'
)"
expect_match events 'lttng_ust_statedump:bin_info: .*libibverbs'

# Also in a recording that is there first.
start_session first 'lttng_ust_statedump:build_id,lttng_ust_statedump:bin_info'
traced idle-objects open
end_session first
expect_eq "lttng-ust's event for libibverbs" 1 "$(count first 'bin_info: .*/libibverbs\.so')"
