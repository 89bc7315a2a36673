#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Digests get copied about. Whatever befalls one, the report is right or says what it could not read.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need jq python3

for fault in hung slow dead; do
	mkdir -p "traces/$fault"
	mkjob -r 4 -p 2 -q 4 -s 60 -f $fault "traces/$fault"
	for host in 0 1; do
		mkdir -p $fault
		ibvtrace digest --keep 128 -o $fault/$host.digest "traces/$fault/node0000$host"
	done
done
tar --no-same-owner -xf "$TESTS/samples/format-1-full.tar.gz" -C traces
ibvtrace digest --keep 0 -o errors/ traces/full

FACTS='[.events, .complete, .totals.sends.completed, .findings[0].rule, .findings[0].culprit.rank]'
ibvtrace report --json traces/hung >out
whole="[$(jq .events out),true,2880,\"hang\",2]"
anew() { rm -rf copy && cp -r hung copy; }
expect_whole() {
	expect_status 0 ibvtrace report --json "$@"
	expect_json out "$FACTS" "$whole"
}
# expect_half MESSAGE: the first digest is left out.
expect_half() {
	expect_status 3 ibvtrace report --json copy
	expect_match err "$1"
	expect_json out '[.complete, .totals.sends.completed]' '[false,1440]'
}

echo "each event counts once"
anew
cp copy/0.digest copy/no-suffix
expect_whole copy hung
expect_whole hung traces/hung
expect_whole hung traces/hung/node00001
ibvtrace digest --keep 128 -o both.digest traces/hung
expect_whole both.digest hung
expect_status 2 ibvtrace report hung/0.digest both.digest
expect_match err 'hung/0.digest and both.digest have some events in common'

echo "unfinished copies"
for size in -1 1000 0; do
	anew
	truncate -s $size copy/0.digest
	expect_half 'copy/0.digest is truncated or damaged'
done
ln -sf nowhere copy/0.digest
expect_half 'cannot read copy/0.digest: No such file'
expect_status 0 ibvtrace report hung/1.digest
expect_match out "^Warning: the traces hold 2 of the job's 4 ranks. The first that they lack is rank 0\.$"
ibvtrace report hung >out
! grep Warning out || fail "a whole job is said to lack ranks"
cat hung/{0,1}.digest >joined.digest
expect_status 2 ibvtrace report joined.digest
expect_match err 'joined.digest is .*damaged'

echo "a later version"
anew
printf '\2' | dd of=copy/0.digest bs=1 seek=8 conv=notrunc status=none
expect_status 2 ibvtrace report copy
expect_match err 'copy/0.digest is a digest of version 2.*use a newer ibvtrace'

echo "a flipped bit"
size=$(stat -c %s hung/0.digest)
for part in {1..8}; do
	anew
	at=$((size * part / 8 - 30))
	byte=$(od -An -tu1 -j $at -N1 copy/0.digest)
	printf %b "\\x$(printf %x $((byte ^ 16)))" | dd of=copy/0.digest bs=1 seek=$at conv=notrunc status=none
	expect_status 3 ibvtrace report --json copy
	expect_match err 'copy/0.digest is .*damaged'
	expect_json out .complete false
done

echo "sizes that no writer gives, under right checksums"
# rewrite STATEMENT: changes `digest`, the first one.
rewrite() {
	anew
	PYTHONPATH=$TESTS/reader python3 -B - <<-END
		from digest_file import *
		digest = Digest(open("hung/0.digest", "rb").read())
		$1
		open("copy/0.digest", "wb").write(bytes(digest))
	END
}
rewrite pass
expect_whole copy
for statement in 'digest.hosts[0].more_index = numbers(-2000, 2000, 0, 0) * 1000' \
	'digest.hosts[0].more_index = numbers(0, 1)' \
	'digest.entries += digest.entries[:1] * 2000' \
	'digest.entries.append((b"padding\0", bytes(30 << 20)))'; do
	rewrite "$statement"
	expect_half 'copy/0.digest is truncated or damaged'
done
rewrite 'digest.hosts[0].blocks[-1].content = b"\0\1\1\0\0" * 100000'
expect_status 3 ibvtrace report copy
expect_match err 'copy/0.digest is damaged'

python3 -B "$TESTS/reader/digest_fuzz.py" hung slow dead errors
