# shellcheck shell=bash
# `ports` shows what the kernel does, and the samples of a recording add up to the same rise.
source "$(dirname "$0")/../../lib.sh"

expect_json "$OUT/after.json" '.ports[] | [.device, .port, .link_layer, .state, .lid]' '["rxe0",1,"Ethernet","Active",null]'
expect_eq "counters" "$(sed 's|^\./||; /^lifespan/d' "$OUT/kernel.txt" | sort)" \
	"$(jq -r '.ports[0].counters | to_entries[] | select(.value) | "\(.key):\(.value)"' "$OUT/after.json" | sort)"
rise=$(jq -s 'map(.ports[0].counters.rdma_sends) | .[1] - .[0]' "$OUT"/{before,after}.json)
expect_eq "sends of both ends" 100 "$rise"
expect_eq "sends in the samples" 100 "$(babeltrace2 "$OUT/trace" |
	sed -nE 's/.*dev = "rxe0".* delta = ([0-9]+),.*"rdma_sends".*/\1/p' | jq -s add)"
