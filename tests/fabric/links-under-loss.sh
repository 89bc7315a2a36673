#!/bin/bash
# Lost packets are never a change, and what does not answer is unknown.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"

fattree 3 2 2 >net
fabric_up net
expect_status 0 sim ibvtrace links --save "$TMP/snapshot"
compare() {
	status=0
	sim ibvtrace links --json --diff "$TMP/snapshot" --diffcheck port,state,lid,nodedesc,rate >out 2>err ||
		status=$?
}
lose() {
	local node commands=()
	while read -r node; do commands+=("Error $node $1"); done < <(grep -oE '"[SH]-\w+"' net | sort -u)
	console "${commands[@]}"
}

# Every port loses 5%, so a query to a far host has about three chances in five.
lose 5
whole=0
for _ in $(seq 30); do
	compare
	expect_json out "[$status, .complete, (.changes | map(.kind) | unique)] | IN([0, true, []], [3, false, [\"unknown\"]])" true
	whole=$((whole + (status == 0)))
done
echo "$whole of 30 sweeps were complete"
((whole >= 25)) || fail "only $whole of 30 sweeps were complete"
sim ibvtrace ports --fabric --json >out 2>err || true
expect_json out '[.ports[].counters.PortRcvErrors] | add > 100' true

# Even when most of the fabric is out of reach.
lose 25
for _ in $(seq 10); do
	compare
	expect_json out '.changes | map(.kind) - ["unknown"]' '[]'
done
lose 0

# A real change is still found beside a switch that is silent.
console "Error $(leaf 2) 100" "Unlink $(leaf 1)[3]"
compare
expect_json out "[$status, .complete, [.changes[].kind]]" '[3,false,["down","unknown"]]'
expect_json out '.changes[1].summary' 'Switch "leaf2" (0x0002c90200001002) does not answer, with 2 nodes behind it; it was on "spine0" port 3, "spine1" port 3.'
expect_status 1 sim ibvtrace links --diff "$TMP/snapshot" -S "$(guid "$(leaf 1)")"

# A partial sweep keeps what it read, and what it missed is not new afterwards.
expect_status 3 sim ibvtrace links --save "$TMP/snapshot"
expect_json snapshot '[.complete, (.nodes | length)]' '[false,8]'
expect_status 3 sim ibvtrace links
expect_match out '"Port not available"'
sim ibnetdiscover --cache "$TMP/cache" >/dev/null 2>&1
lose 0
compare
expect_json out '[.changes[].kind]' '["unknown"]'
expect_status 3 sim ibvtrace links --json --diff "$TMP/cache"
expect_json out '[.changes[].kind]' '["unknown"]'

# Only PortInfo, or only the description, goes unanswered.
expect_status 0 sim ibvtrace links --save "$TMP/snapshot"
for attribute in 21 16; do
	console "Error $(leaf 2) 100 $attribute"
	compare
	expect_json out "[$status, (.changes | map(.kind) | unique)]" '[3,["unknown"]]'
done
console "Error $(leaf 2) 0" "Error $(host 3) 100 21"
sim ibnetdiscover --cache "$TMP/cache" >/dev/null 2>&1
expect_status 3 ibvtrace links --json --load-cache cache --diff snapshot
expect_json out '[.changes[].kind]' '["unknown"]'
lose 0

# With our own cable out, the rest is not gone.
console "Unlink $(host 0)"
compare
expect_json out "[$status, [.changes[].kind]]" '[3,["down","unknown"]]'
cp snapshot old
expect_status 3 sim ibvtrace links --save "$TMP/snapshot"
cmp old snapshot
