#!/bin/bash
# A recording that begins late finds a connection's route, and the new one after a link fails.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"
need ibv_rc_pingpong babeltrace2 lttng-sessiond

fattree 2 2 2 >net
fabric_up net
near=$(lid_of "host0 mlx5_0") far=$(lid_of "host3 mlx5_0") leaf0=$(lid_of leaf0)
lttng-sessiond -d --no-kernel

tcp=$(free_port)
pingpong=(nice env "LD_PRELOAD=$LOADER" ibvtrace run --shm -- stdbuf -oL ibv_rc_pingpong -d shm0 -e -n 2000000000 -p "$tcp")
IBVTRACE_SHM_LID=$far "${pingpong[@]}" >server &
at_exit kill $!
wait_for listening "$tcp"
IBVTRACE_SHM_LID=$near "${pingpong[@]}" 127.0.0.1 >client &
client=$!
at_exit kill $client
wait_for grep -q 'remote address' client

: >mads
SHIM_LOG=$TMP/mads SIM_TIMEOUT=170 \
	simfabric run ibvtrace record -o "$TMP/trace" --pid $client --detail control --counters 0.05 --routes 2>log &
recorder=$!

# The uplinks of leaf0 are ports 3 and 4, and the route takes one of them.
used=$(sim ibtracert "$near" "$far" 2>/dev/null | sed -n 's/^\[\([34]\)\] -> switch.*spine.*/\1/p')
spare=$((7 - used))
sampled() { grep -q "attribute 0012 lid $leaf0 data 000$1" mads; }
wait_for sampled "$used"
console "Unlink $(leaf 0)[$used]"
simfabric sm
# Each tracing begins with our own NodeInfo. One that was under way may have read the old tables.
tracings() { grep -c 'class 81 .* attribute 0011 .* hops 0$' mads; }
traced_again() { (($(tracings) > $1)); }
wait_for traced_again "$(tracings)"
wait_for sampled "$spare"
kill -TERM $recorder
wait $recorder

babeltrace2 trace | grep ibv_host >events
expect_eq "the ports by which it left leaf0" "$used $spare" \
	"$(sed -nE "s/.*route_hop.* port = ([0-9]), .*name = \"leaf0\", peer.* slid = $near,.*/\1/p" events | uniq | xargs)"
expect_eq "link changes" 1 "$(grep -c link_change events)"
expect_match events "link_change.* port = $used, .* name = \"leaf0\".* kind = \"down\""
