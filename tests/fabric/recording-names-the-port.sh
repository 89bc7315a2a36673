#!/bin/bash
# A recording shows counters rising and a link going down on a connection's route, and report
# names the port. The program runs on shm0, under the LIDs of two of the simulator's hosts.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"
need ib_write_bw ibtracert babeltrace2 lttng-sessiond

fattree 2 1 2 >net
fabric_up net
near=$(lid_of "host0 mlx5_0") far=$(lid_of "host3 mlx5_0") leaf1=$(lid_of leaf1)
lttng-sessiond -d --no-kernel

bytes_before=$(ibvtrace ports --json -C shm0 | jq '.ports[0].xmit_bytes')

# The far end is not recorded, as if it ran on the other host.
tcp=$(free_port)
writer=(ib_write_bw -d shm0 -F -s 64 -t 2 -u 8 -D 300 -p "$tcp")
IBVTRACE_SHM_LID=$far ibvtrace run --shm -- "${writer[@]}" >server 2>&1 &
server=$!
at_exit kill $server "2>/dev/null"
wait_for listening "$tcp"
: >mads
SHIM_LOG=$TMP/mads IBVTRACE_SHM_LID=$near SIM_TIMEOUT=170 \
	simfabric run ibvtrace record -o "$TMP/trace" --shm --detail control --counters 0.05 --routes -- \
	nice "${writer[@]}" 127.0.0.1 >client 2>&1 &
recorder=$!

# Waits for a whole sample after this moment, by the queries for leaf1's port 3.
queries() { grep -c "attribute 0012 lid $leaf1 data 0003" mads || true; }
more_than() { (($(queries) > $1)); }
next_sample() { wait_for more_than $(($(queries) + 2)); }

has_written() { ibvtrace ports --json -C shm0 | jq -e ".ports[0].xmit_bytes > $bytes_before" >/dev/null; }
wait_for has_written
next_sample
for ticks in 400000000 900000000; do
	console "PerformanceSet $(leaf 0)[3] PortCounters.PortXmitWait=$ticks"
	next_sample
done
# Port 1 of leaf1 is not on the route.
console "PerformanceSet $(leaf 1)"[{3,1}]" PortCounters.SymbolErrorCounter=250"
next_sample
console "Unlink $(leaf 1)[3]"
# On shm0 nothing is lost with that link, so the peer's silence is staged.
next_sample
next_sample
kill -KILL $server
wait $recorder && fail "the program outlived its peer"
! grep -E 'Sanitizer|runtime error|not sampled' client || fail "the sampler complained"
expect_eq "Sets" "" "$(grep 'method 02' mads || true)"
expect_eq "triggers left" "" "$(lttng list-triggers)"

babeltrace2 trace | grep ibv_host >events
route() {
	grep "route_hop.* slid = $1, dlid = $2,.* complete = 1" events | head -n 4 |
		sed -E 's/.* port = ([0-9]+), peer_port = ([0-9]+), name = "(\w+).*peer_name = "(\w+).*/\3:\1-\4:\2/' | xargs
}
expect_eq "the route" "host0:1-leaf0:1 leaf0:3-spine0:1 spine0:2-leaf1:3 leaf1:2-host3:1" "$(route "$near" "$far")"
expect_eq "the way back" "host3:1-leaf1:2 leaf1:3-spine0:2 spine0:1-leaf0:3 leaf0:1-host0:1" "$(route "$far" "$near")"
expect_match events 'value = 900000000, delta = 500000000,.* port = 3,.* name = "leaf0", counter = "PortXmitWait"'
expect_match events 'value = 250, delta = 250,.* port = 3,.* name = "leaf1", counter = "SymbolErrorCounter"'
expect_match events 'dev = "shm0".* delta = [1-9].* counter = "PortXmitData"'
! grep -qE 'port_counter.* port = 1,.* name = "leaf1"' events || fail "a port off the route was sampled"
expect_eq "link changes" 1 "$(grep -c link_change events)"
expect_match events 'link_change.* port = 2, peer_port = 3, name = "spine0", peer_name = "leaf1".* kind = "down", before = "Active", after = "Down"'

expect_status 1 ibvtrace report --check --json trace
expect_json out '.findings[0] | [.rule, .severity, (.summary | test("\"leaf1\" port 3"))]' '["fabric-errors","error",true]'
expect_json out '[.findings[] | select(.rule == "fabric-congestion") | .summary | test("\"leaf0\" port 3")] | any' true
expect_status 0 ibvtrace report --html page.html trace
expect_match page.html PortXmitWait
expect_status 0 ibvtrace export --format perfetto -o timeline trace
grep -qa 'leaf0.*PortXmitWait' timeline || fail "the timeline has no track for leaf0"
