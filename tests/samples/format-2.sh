#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Batches of format 2 still mean what they meant, and one that is damaged costs only itself.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need jq python3 babeltrace2

for archive in "$TESTS"/samples/format-2-*.tar.gz; do tar --no-same-owner -xf "$archive"; done

expect_status 0 ibvtrace report --json packed
expect_eq "messages" "" "$(cat err)"
expect_json out '[.qps[] | [.sends.posted, .sends.completed, .sends.errors, .recvs.completed]] | sort' \
	'[[0,0,0,3],[8,4,4,0]]'
expect_json out '[.complete, .findings[0].rule]' '[true,"bad-rkey"]'

# A reader of format 1 must refuse the batches, but not their expansion.
stated_formats() { babeltrace2 "$1" | LC_ALL=C sed -nE 's/.*:state_process: .* format = ([0-9]+),.*/\1/p' | sort -u; }
ibvtrace export --format ctf -o expanded packed
expect_eq "the formats of the trace and of its export" "2 1" "$(stated_formats packed) $(stated_formats expanded)"

# records STATUS TRACE: each record with its time. The export is left in the file events.
records() {
	expect_status "$1" ibvtrace export --format jsonl -o events "$2"
	grep -E '"event":"(post_(send|recv|sge)|completion|req_notify_cq)"' events
}

# When it was made, these fields were also those of the same program's ordinary events.
records 0 varied >whole
expect_eq "the records of varied" 66aa87f9c979adcfefec7dd915803270 \
	"$(jq -c '[.event, (.fields | to_entries | sort_by(.key)[].value)]' whole | md5sum | cut -c -32)"

# The fifth batch, which shares its packet with those before and after it.
read -r first count check < <(babeltrace2 varied |
	LC_ALL=C sed -nE 's/.*:batch: .* first = ([0-9]+),.* count = ([0-9]+), nesting.* check = (0x[0-9A-F]+),.*/\1 \2 \3/p' |
	sed -n 5p)
sed "$((first + 1)),$((first + count))d" whole >others

# loses_one_batch PLACE HEX: those bytes are written so far from where the batch's records begin.
loses_one_batch() {
	rm -rf hurt
	cp -r varied hurt
	python3 - "$check" "$1" "$2" "$(find hurt -name data_0 -size +8k)" <<-'END'
		import pathlib, sys
		check, place, damage, path = sys.argv[1:]
		data = bytearray(pathlib.Path(path).read_bytes())
		start = data.index(int(check, 16).to_bytes(8, "little")) + 8
		at = data.index(0, start) if place == "end" else start + int(place)
		data[at : at + len(damage) // 2] = bytes.fromhex(damage)
		pathlib.Path(path).write_bytes(data)
	END
	records 3 hurt >left
	expect_match err 'data_0 is damaged'
	cmp others left || fail "$*: $(wc -l <left) records are left, not these $(wc -l <others)"
	expect_eq "$*: the gaps' causes and count" "[[\"damaged\"],$count]" \
		"$(grep '"event":"gap"' events | jq -cs 'map(.fields) | [(map(.cause) | unique), (map(.count) | add)]')"
}
loses_one_batch 100 7878 # among the records
loses_one_batch -18 0101 # in `count`
loses_one_batch 100 00000000000000000000000000000000 # the string ends early
loses_one_batch end 78 # or late
