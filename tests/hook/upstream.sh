# shellcheck shell=bash
# The rdma_core_* events have the names, fields and types that rdma-core's tracing builds give them.
source "$(dirname "$0")/hook.sh"

# Each event's fields as NAME:TYPE, where a type is str, or u, s, x or sx and a number of bits.
declarations() {
	babeltrace2 -c sink.text.details --params=with-data=no "$1" | awk '
		/Event class/ { split($0, words, "`"); printf "\n%s", words[2]; next }
		/^        [a-z_]+: / && words[2] {
			type = /String/ ? "str" : (/Signed/ ? "s" : /Base 16/ ? "" : "u") (/Base 16/ ? "x" : "")
			printf " %s%s%s", $1, type, match($0, /[0-9]+-bit/) ? substr($0, RSTART, RLENGTH - 4) : ""
		}' | grep . | sort
}

payloads() { babeltrace2 "$1" | sed -E 's/.* rdma_core_[a-z0-9]+:(\w+): \{ cpu_id = [0-9]+ \}, \{(.*) \}/\1\2/; s/ = /=/g; s/,//g'; }

# record PROVIDER OPTION...: one message from QP 18 to QP 19.
record() {
	rm -rf "$1"
	start_session "$1" 'rdma_core_*'
	traced mock-traffic -n 1 -s 100 "${@:2}" >/dev/null
	end_session "$1"
}

start_daemon

for provider in mlx5 rxe; do
	for api in '' -w; do
		as_provider $provider record $provider $api
		diff - <(payloads $provider) <<<'post_send dev="mlx5_0" src_qp_num=18 opcode="send" bytes=100'
	done
	diff - <(declarations $provider) <<<"rdma_core_$provider:post_send dev:str src_qp_num:u32 opcode:str bytes:u32"
done

MOCK_DEVICE=efa record efa
diff - <(declarations efa) <<END
rdma_core_efa:post_recv dev_name:str wr_id:u64 qp_num:u32 num_sge:s32
rdma_core_efa:post_send dev_name:str wr_id:u64 op_type:u8 src_qp_num:u32 dst_qp_num:u32 ah_num:u16 length:u32
rdma_core_efa:process_completion dev_name:str wr_id:u64 status:s32 opcode:s32 src_qp_num:u32 dst_qp_num:u32 ah_num:u16 length:u32
END
diff - <(payloads efa | sed '/opcode=0 /s/ length=.*//') <<END
post_recv dev_name="efa_0" wr_id=1 qp_num=19 num_sge=1
post_send dev_name="efa_0" wr_id=0 op_type=0 src_qp_num=18 dst_qp_num=19 ah_num=65535 length=100
process_completion dev_name="efa_0" wr_id=0 status=0 opcode=0 src_qp_num=18 dst_qp_num=4294967295 ah_num=65535
process_completion dev_name="efa_0" wr_id=1 status=0 opcode=128 src_qp_num=18 dst_qp_num=19 ah_num=65535 length=140
END

as_provider hns record hns
diff - <(declarations hns) <<END
rdma_core_hns:poll_cq dev_name:str wr_id:x64 status:x8 opcode:x8 wc_flags:x8 vendor_err:x8 pktype:x8 lqpn:x32 rqpn:x32 byte_len:x32
rdma_core_hns:post_recv dev_name:str wr_id:x64 num_sge:sx32 rqn:x32 is_srq:x8
rdma_core_hns:post_send dev_name:str wr_id:x64 num_sge:sx32 lqpn:x32 rqpn:x32 send_flags:x32 msg_len:x32 opcode:x8 sl:x8 t_class:x8
END
diff - <(payloads hns) <<END
post_recv dev_name="mlx5_0" wr_id=0x1 num_sge=0x1 rqn=0x13 is_srq=0x0
post_send dev_name="mlx5_0" wr_id=0x0 num_sge=0x1 lqpn=0x12 rqpn=0xFFFFFFFF send_flags=0x2 msg_len=0x64 opcode=0x2 sl=0x0 t_class=0xFF
poll_cq dev_name="mlx5_0" wr_id=0x0 status=0x0 opcode=0x0 wc_flags=0x0 vendor_err=0x0 pktype=0xFF lqpn=0x12 rqpn=0xFFFFFFFF byte_len=0x0
poll_cq dev_name="mlx5_0" wr_id=0x1 status=0x0 opcode=0x80 wc_flags=0x0 vendor_err=0x0 pktype=0xFF lqpn=0x13 rqpn=0x12 byte_len=0x64
END

# A provider that was built with tracepoints is linked to lttng-ust, and keeps these names to itself.
need patchelf
with_own_tracepoints() {
	patchelf --add-needed liblttng-ust.so.1 "$RDMAV_DRIVERS-rdmav$PABI.so"
	start_session own 'rdma_core_*,ibv_*:post_send'
	# Preloaded, since inside libibverbs' dlopen() it could deadlock with the mock's dlsym().
	LD_PRELOAD="$LOADER liblttng-ust.so.1" mock-traffic -n 1 >/dev/null
	end_session own
}
as_provider rxe with_own_tracepoints
expect_eq "our own events" 1 "$(count own ibv_rxe:post_send:)"
expect_eq "upstream's events" 0 "$(count own rdma_core_)"
