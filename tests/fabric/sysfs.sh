# shellcheck shell=bash
# A sysfs tree with an InfiniBand adapter and a RoCE one, as their drivers lay it out.

export SYSFS_PATH=$TMP/sys
IB=$SYSFS_PATH/class/infiniband/mlx5_0
ROCE=$SYSFS_PATH/class/infiniband/mlx5_1

# put FOLDER NAME=VALUE...: each file is replaced in one step.
put() {
	local pair
	for pair in "${@:2}"; do
		mkdir -p "$(dirname "$1/${pair%%=*}")"
		printf '%s\n' "${pair#*=}" >"$TMP/value"
		mv "$TMP/value" "$1/${pair%%=*}"
	done
}

put "$IB" node_guid=0002:c903:0000:0010 'node_desc=node7 HCA-1'
put "$IB/ports/1" 'state=4: ACTIVE' 'phys_state=5: LinkUp' 'rate=200 Gb/sec (4X HDR)' lid=0x1a \
	link_layer=InfiniBand gids/0=fe80:0000:0000:0000:0002:c903:0000:0011
put "$IB/ports/1/counters" symbol_error=65535 link_downed=3 port_rcv_errors=0 port_xmit_wait=123 \
	port_xmit_data=5000000000 port_rcv_data=256 port_xmit_packets=7 unicast_rcv_packets=9
put "$ROCE" node_guid=0002:c903:0000:0020 node_desc=
put "$ROCE/ports/1" 'state=4: ACTIVE' 'phys_state=5: LinkUp' 'rate=25 Gb/sec (1X EDR)' lid=0x0 \
	link_layer=Ethernet
put "$ROCE/ports/1/hw_counters" np_cnp_sent=42 out_of_sequence=5 lifespan=10
