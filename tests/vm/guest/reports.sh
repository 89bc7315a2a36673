# shellcheck shell=bash
# Records the scenarios of tests/cases/reports. The file $OUT/only may name some of them.
source "$(dirname "$0")/../guest.sh"
source "$TESTS/rules/record-reports.sh"

ONLY=$(cat "$OUT/only") chosen_scenarios >list

# A scenario that changes its port gets two devices: one for its mistake, and one for FIXED=1.
for ((port = 1; port <= 2 * $(sed '/ own-port/!d' list | wc -l); port++)); do
	ip -batch - <<-EOT
		link add net$port mtu 9000 type dummy
		addr add 198.18.$port.1/24 dev net$port
		link set net$port up
	EOT
	rdma link add rxe$port type rxe netdev net$port
	at_exit "rdma link delete rxe$port && ip link delete net$port"
done

record_reports list rxe0 1 --buffers 1M
tar -cf "$OUT/recordings.tar" plain checked
