# shellcheck shell=bash
# Records the scenarios of tests/cases/reports. prepare/reports.sh passes on the settings.
source "$(dirname "$0")/../guest.sh"
# shellcheck source=tests/rules/record-reports.sh
source "$TESTS/rules/record-reports.sh"

# shellcheck disable=SC1091 # made by prepare/reports.sh
source "$OUT/settings"
chosen_scenarios >list
# The guest is slow. So shm0 alone runs the scenarios that it can, but for one of each subject.
[ -n "$FULL$ONLY" ] || sed -i -nE '/ vm|^(srq-dry|remapped|cm-rejected|cq-unacked|uc-peer-killed)( |$)/p' list

# LTTng's daemon takes in one process at a time, each in about half a second of this CPU. So few
# may queue for it, and unless FULL is set, a scenario's fixed form is left to shm0 if it runs there.
export AT_ONCE=6 FIX_ONLY=vm
[ -z "$FULL" ] || FIX_ONLY=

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

record_reports list rxe0 1 --buffers 1M --read-every 0.05 --metadata-every 3600
tar -cf "$OUT/recordings.tar" plain checked
