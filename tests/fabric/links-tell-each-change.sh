#!/bin/bash
# Each kind of change is one sentence, and covers all that iblinkinfo --diff finds.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"

# Each leaf has its hosts on ports 1 and 2, spine0 on 3 and 4, spine1 on 5 and 6, and two spare.
fattree 3 2 2 --uplinks 2 >net
fabric_up net
baseline() {
	rm -f cache
	expect_status 0 sim ibvtrace links --save "$TMP/snapshot"
	sim ibnetdiscover --cache "$TMP/cache" >text 2>/dev/null
}
baseline

# Without iblinkinfo's hints about faster rates, which ibsim's ports all get.
plain() { sed -E 's/ \((Could be.*| ?)\)$//'; }
sim iblinkinfo 2>/dev/null | plain | sort >theirs
expect_status 0 sim ibvtrace links
plain <out | sort | diff theirs -
for state in snapshot cache text; do
	expect_status 0 sim ibvtrace links --diff "$TMP/$state" --diffcheck port,state,lid,nodedesc,rate
	expect_eq "changes from $state" "" "$(cat out)"
done

# changes KINDS SENTENCE [OPTION...]
changes() {
	expect_status 1 sim ibvtrace links --json --diff "$TMP/snapshot" "${@:3}"
	expect_json out '[.changes[].kind] | join(" ")' "$1"
	expect_json out '.changes[0].summary' "$2"
	mv out changes
	expect_status 1 sim ibvtrace links --diff "$TMP/cache" "${@:3}"
	expect_eq "sentences from the cache" "$(jq -r '.changes[] | "\(.kind): \(.summary)"' changes)" \
		"$(grep -E '^[a-z-]+: ' out)"
	mv out ours
}

# Every line of iblinkinfo's about a port that has or had a cable is among ours.
covers_iblinkinfo() {
	sim iblinkinfo --diff "$TMP/cache" 2>/dev/null | plain | grep -E '^[<>] .*LinkUp' | sort -u >theirs
	[ -s theirs ] || fail "iblinkinfo found nothing"
	expect_eq "lines that only iblinkinfo has" "" "$(plain <ours | sort -u | comm -23 theirs -)"
}

recable() {
	console "$@"
	simfabric sm
}

recable "Unlink $(leaf 1)[4]"
changes down 'The cable between "leaf1" port 4 and "spine0" port 4 is down.'
covers_iblinkinfo
expect_status 1 sim ibvtrace links --diff "$TMP/text" -S "$(guid "$(spine 0)")"
expect_status 1 sim ibvtrace links --diff "$TMP/snapshot" -D 0,1,3,3
expect_status 0 sim ibvtrace links --diff "$TMP/snapshot" -D 0,1
expect_status 0 sim ibvtrace links --diff "$TMP/snapshot" --diffcheck rate,lid

console "ReLink $(leaf 1)[4]"
changes state 'The link between "leaf1" port 4 and "spine0" port 4 went from Active to Initialize.'
covers_iblinkinfo

recable "Link $(leaf 0)[7] $(leaf 2)[8]"
changes up 'The cable between "leaf0" port 7 and "leaf2" port 8 is up.'
covers_iblinkinfo

recable "Unlink $(leaf 0)[7]" "Unlink $(host 3)" "Link $(host 3)[1] $(leaf 2)[7]"
changes moved 'The cable from "host3 mlx5_0" port 1 moved from "leaf1" port 2 to "leaf2" port 7.' --diffcheck port
covers_iblinkinfo
# The simulator's spare ports are slow.
changes "rate moved" 'The link between "host3 mlx5_0" port 1 and "leaf2" port 7 dropped from 4xEDR to 4xQDR.'

recable "Unlink $(host 3)"
changes node-removed 'Adapter "host3 mlx5_0" (0x0002c90300000040) is gone; it was on "leaf1" port 2.'
covers_iblinkinfo
expect_status 0 sim ibvtrace links --save "$TMP/without"
recable "Link $(host 3)[1] $(leaf 1)[2]"
expect_status 1 sim ibvtrace links --json --diff "$TMP/without"
expect_json out '.changes[] | .kind + ": " + .summary' \
	'node-added: Adapter "host3 mlx5_0" (0x0002c90300000040) is new; it is on "leaf1" port 2.'

recable "Unlink $(leaf 1)"[{3,4}] "Link $(leaf 1)[3] $(spine 0)[4]" "Link $(leaf 1)[4] $(spine 0)[3]"
changes swapped 'Two cables were swapped: they now run between "leaf1" port 3 and "spine0" port 4, and between "leaf1" port 4 and "spine0" port 3.'
expect_eq "what iblinkinfo finds" "" "$(sim iblinkinfo --diff "$TMP/cache" 2>/dev/null)"

recable "Unlink $(leaf 1)"
changes node-removed 'Switch "leaf1" (0x0002c90200001001) is gone, with 2 nodes behind it; it was on "spine0" port 3, "spine0" port 4 and 2 more.'
expect_json changes '[.changes[0].behind[].name]' '["host2 mlx5_0","host3 mlx5_0"]'
expect_status 1 sim ibvtrace links --diff "$TMP/snapshot" -S 0x0002c90300000031

# The same fabric, but for a slow link, a renamed host and a larger switch.
sed -e "/^\[3\].*$(leaf 1)\[3\]/s/4xEDR/1xSDR/; /^\[3\].*$(spine 0)\[3\]/s/4xEDR/1xSDR/" \
	-e "/^Hca/s/host5/gpu5/; /^Switch.*spine1/s/\t8/\t12/" net >changed
fabric_up changed
changes "rate ports" 'The link between "leaf1" port 3 and "spine0" port 3 dropped from 4xEDR to 1xSDR.'
expect_json changes '.changes[1].summary' '"spine1" went from 8 ports to 12.'
expect_match ours '^> .* 3\[  \] ==\( 1X +2.5 Gbps Active'
expect_match ours '^> numports = 12$'
console "Baselid $(host 4)[1] 99"
changes "ports lid renamed" '"spine1" went from 8 ports to 12.' --diffcheck LID,nodedesc
expect_match ours '^lid: "host4 mlx5_0" port 1 went from LID [0-9]+ to LID 99\.$'
expect_match ours '^renamed: Node 0x0002c90300000060 was renamed from "host5 mlx5_0" to "gpu5 mlx5_0"\.$'

# An adapter with both ports in one subnet is one node, seen from either or from a switch.
sed -e "/^Hca.*host0/{s/\t1/\t2/; a [2]\t$(leaf 1)[7]\t# \"leaf1\" lid 0 4xEDR" -e '}' \
	-e "/^Switch.*leaf1/a [7]\t$(host 0)[2]\t# \"host0\" lid 0 4xEDR" net >dual
fabric_up dual
baseline
expect_json snapshot '.nodes[] | select(.name == "host0 mlx5_0") | [.ports[].peer.port]' '[1,7]'
for state in cache text; do
	SIM_HOST=S-0002c90200002001 expect_status 0 sim ibvtrace links --diff "$TMP/$state" --diffcheck port,state,lid,rate
done
recable "Unlink $(host 0)[2]"
changes down 'The cable between "leaf1" port 7 and "host0 mlx5_0" port 2 is down.'

# A cache cannot tell FDR10 from QDR, which must not look like a change.
{ echo devid=0xc738 && fattree 1 1 1 --rate 4xFDR10; } >fdr10
fabric_up fdr10
baseline
expect_json snapshot '[.nodes[].ports[].rate // empty] | unique' '["4xFDR10"]'
expect_status 0 sim ibvtrace links --diff "$TMP/cache"
sed -i s/FDR10/QDR/ fdr10
fabric_up fdr10
expect_status 1 sim ibvtrace links --diff "$TMP/snapshot"
expect_match out 'dropped from 4xFDR10 to 4xQDR'
