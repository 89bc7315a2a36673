// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The meanings follow the kernel's Documentation/ABI/stable/sysfs-class-infiniband, NVIDIA's
 * description of mlx5's counters, and the source of rxe.
 */
#include "format/port_counters.h"

#include <string.h>

const struct counter_type counter_types[] = {
	{ "SymbolErrorCounter", KIND_CABLE_ERROR, "symbol_error", 16 },
	{ "LinkErrorRecoveryCounter", KIND_LINK_ERROR, "link_error_recovery", 8 },
	{ "LinkDownedCounter", KIND_LINK_DOWN, "link_downed", 8 },
	{ "PortRcvErrors", KIND_CABLE_ERROR, "port_rcv_errors", 16 },
	{ "PortRcvRemotePhysicalErrors", KIND_REMOTE_ERROR, "port_rcv_remote_physical_errors", 16 },
	{ "PortRcvSwitchRelayErrors", KIND_ROUTING_DROP, "port_rcv_switch_relay_errors", 16 },
	{ "PortXmitDiscards", KIND_DISCARD, "port_xmit_discards", 16 },
	{ "PortXmitConstraintErrors", KIND_PARTITION_DROP, "port_xmit_constraint_errors", 8 },
	{ "PortRcvConstraintErrors", KIND_PARTITION_DROP, "port_rcv_constraint_errors", 8 },
	{ "LocalLinkIntegrityErrors", KIND_LINK_ERROR, "local_link_integrity_errors", 4 },
	{ "ExcessiveBufferOverrunErrors", KIND_LINK_ERROR, "excessive_buffer_overrun_errors", 4 },
	{ "VL15Dropped", KIND_MANAGEMENT_DROP, "VL15_dropped", 16 },
	{ "PortXmitData", KIND_DATA, "port_xmit_data", 32, true, "port_xmit_data_64" },
	{ "PortRcvData", KIND_DATA, "port_rcv_data", 32, true, "port_rcv_data_64" },
	{ "PortXmitPkts", KIND_PACKETS, "port_xmit_packets", 32, true, "port_xmit_packets_64" },
	{ "PortRcvPkts", KIND_PACKETS, "port_rcv_packets", 32, true, "port_rcv_packets_64" },
	{ "PortXmitWait", KIND_WAIT, "port_xmit_wait", 32, true },
	{ "PortUnicastXmitPkts", KIND_PACKETS, "unicast_xmit_packets", 64,
	  .extended_file = "port_unicast_xmit_packets" },
	{ "PortUnicastRcvPkts", KIND_PACKETS, "unicast_rcv_packets", 64,
	  .extended_file = "port_unicast_rcv_packets" },
	{ "PortMulticastXmitPkts", KIND_PACKETS, "multicast_xmit_packets", 64,
	  .extended_file = "port_multicast_xmit_packets" },
	{ "PortMulticastRcvPkts", KIND_PACKETS, "multicast_rcv_packets", 64,
	  .extended_file = "port_multicast_rcv_packets" },

	/* Only MADs give these. What FEC corrects is normal on a fast link. */
	{ "QP1Dropped", KIND_MANAGEMENT_DROP },
	{ "SyncHeaderErrorCounter", KIND_CABLE_ERROR },
	{ "UnknownBlockCounter", KIND_CABLE_ERROR },
	{ "ErrorDetectionCounterLane", KIND_CABLE_ERROR },
	{ "FECUncorrectableBlockCtrLane", KIND_CABLE_ERROR },
	{ "PortFECUncorrectableBlockCtr", KIND_CABLE_ERROR },
	{ "FECCorrectableBlockCtrLane", KIND_OTHER },
	{ "FECCorrectableSymbolCtrLane", KIND_OTHER },
	{ "PortFECCorrectableBlockCtr", KIND_OTHER },
	{ "PortFECCorrectedSymbolCtr", KIND_OTHER },

	/* mlx5 */
	{ "rx_icrc_encapsulated", KIND_REMOTE_ERROR },
	{ "out_of_sequence", KIND_RETRANSMISSION },
	{ "packet_seq_err", KIND_RETRANSMISSION },
	{ "implied_nak_seq_err", KIND_RETRANSMISSION },
	{ "local_ack_timeout_err", KIND_RETRANSMISSION },
	{ "roce_adp_retrans", KIND_RETRANSMISSION },
	{ "duplicate_request", KIND_RETRANSMISSION }, /* rxe has it too */
	{ "out_of_buffer", KIND_NO_RECEIVE },
	{ "rnr_nak_retry_err", KIND_NO_RECEIVE },
	{ "np_ecn_marked_roce_packets", KIND_ECN_MARK },
	{ "np_cnp_sent", KIND_ECN_MARK },
	{ "rp_cnp_handled", KIND_ECN_MARK },

	/* rxe */
	{ "link_downed", KIND_LINK_DOWN },
	{ "out_of_seq_request", KIND_RETRANSMISSION },
	{ "rcvd_seq_err", KIND_RETRANSMISSION },
	{ "retry_exceeded_err", KIND_RETRANSMISSION },
	{ "send_rnr_err", KIND_NO_RECEIVE },
	{ "rcvd_rnr_err", KIND_NO_RECEIVE },

	/* shm0 */
	{ "rcv_drops", KIND_ROUTING_DROP },
	{ "retries", KIND_RETRANSMISSION },
	{ "rnr_naks", KIND_NO_RECEIVE },

	{ NULL, KIND_OTHER },
};

const struct counter_type *counter_type(const char *name)
{
	const char *lane = strstr(name, "Lane");
	/* Compares up to the lane's number, or else the whole name with its terminator. */
	size_t length = lane ? (size_t)(lane - name) + strlen("Lane") : strlen(name) + 1;
	const struct counter_type *type = counter_types;

	while (type->name && (*type->name != *name || strncmp(type->name, name, length) != 0))
		type++;
	return type;
}
