#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Each rule on a made-up trace: what it must say, and what it must not be drawn into saying."""
import unittest
from errno import EBUSY, EINVAL, ENOMEM, EOPNOTSUPP

from story import BUFFER, MS, SECOND, TO_INIT, TO_RTR, End, Pair, Story


class Keys(Pair):
    def write(self, status: str = "REM_ACCESS", **fields: object) -> None:
        self.a.send(0x2A, "RDMA_WRITE", "post_send", **fields)
        self.a.fail(0x2A, status)

    def test_stale_key_with_its_flushes(self) -> None:
        self.connect()
        self.b("dereg_mr", mr=1, rkey=0x100, lkey=0x100)
        self.wait(1200 * 1000 - 1000)
        for wr_id in 0x2A, 1, 2, 3:
            self.a.send(wr_id, "RDMA_WRITE")
        self.a.fail(0x2A, "REM_ACCESS")
        for wr_id in 1, 2, 3:
            self.a.fail(wr_id, "WR_FLUSH")
        self.expect(r"error bad-rkey: RDMA_WRITE wr_id 0x2a: remote access error rkey 0x100 was "
                    r"deregistered by the peer \(a pid 90\) 1.2 ms before this was posted\. .*"
                    r"3 later flush errors follow from it\. Keep the MR registered")
        self.blames(90, (90, "dereg_mr"))

    def test_key_deregistered_under_way(self) -> None:
        self.connect()
        self.a.send(1, "RDMA_READ")
        self.b("dereg_mr", mr=1, rkey=0x100, lkey=0x100)
        self.a.fail(1, "REM_ACCESS")
        self.expect("error bad-rkey: .*1 us after this was posted, while it was outstanding")

    def test_unknown_key(self) -> None:
        self.connect()
        self.write(rkey=0x10000)
        self.expect("error bad-rkey: .*rkey 0x10000 is not the key of any MR")
        self.blames(None, (71, "post_send"))

    def test_reused_key_is_judged_by_its_new_region(self) -> None:
        self.connect()
        self.b("dereg_mr", mr=1, rkey=0x100, lkey=0x100)
        self.b.register(2, 0x100, iova=BUFFER + 16)
        self.write()
        self.expect("error bad-rkey: .*begin 16 bytes before the start .*MR 2 ")
        self.blames(71, (71, "post_send"))

    def test_key_outlives_the_history_once_it_has_failed(self) -> None:
        self.connect()
        self.b("dereg_mr", mr=1, rkey=0x100, lkey=0x100)
        self.write()
        churn = [{"event": name, "mr": 2, "rkey": 0x200, "lkey": 0x200, "pid": 90}
                 for name in ("reg_mr", "dereg_mr")]
        self.lines.append({"repeat": 10000, "step": {"mr": 1}, "events": churn})
        self.expect("error bad-rkey: .*was deregistered by the peer")

    def test_access_flag_of_the_qp(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a, access=5)
        self.write("REM_INV_REQ")
        self.expect("error bad-rkey: .*QP 18 .* lacks IBV_ACCESS_REMOTE_WRITE in its qp_access_flags")
        self.blames(90)

    def test_invalidated_window(self) -> None:
        self.connect()
        self.b("bind_mw", mw=3, mr=1, rkey=0x301, addr=BUFFER, length=128, access=2, qp_num=18)
        self.b.send(1, "LOCAL_INV", rkey=0x301, num_sge=0, length=0)
        self.b.done(1, "LOCAL_INV")
        self.write(rkey=0x301)
        self.expect(r"error bad-rkey: .*0x301 was invalidated .*MW 3 \(128 bytes")
        self.blames(90, (90, "post_send"))

    def test_failed_one_among_unsignalled_with_one_wr_id(self) -> None:
        self.connect()
        self.a.send(0, "RDMA_WRITE", send_flags=0)
        self.a.send(0, "RDMA_READ", send_flags=0, remote_addr=BUFFER + 8192)
        self.a.send(0, "RDMA_WRITE")
        self.a.fail(0, "REM_ACCESS")
        self.expect("error bad-rkey: RDMA_READ .*64 bytes past the end")

    def test_second_sge(self) -> None:
        self.connect()
        self.a.send(1, num_sge=2, length=128)
        for index, key in enumerate((0x100, 0x777)):
            self.a("post_sge", qp_num=17, wr_id=1, index=index, addr=BUFFER, length=64, lkey=key)
        self.a.fail(1, "LOC_PROT")
        self.expect("error bad-lkey: .*lkey 0x777 is not the key")
        self.blames(71, (71, "post_send"))

    def test_receive_into_read_only_memory_is_blamed_for_both_ends(self) -> None:
        self.connect()
        self.b.register(2, 0x200, access=0)
        self.b.recv(7, lkey=0x200)
        self.a.send(1)
        self.a.fail(1, "REM_OP")
        self.b.fail(7, "LOC_PROT")
        self.expect("error bad-lkey: RECV wr_id 0x7.*lacks IBV_ACCESS_LOCAL_WRITE.*At the peer, QP 17")
        self.blames(90, (90, "reg_mr"))

    def test_dma_path(self) -> None:
        self.connect()
        self.a.register(2, 0x200, kind="DMABUF")
        self.write("LOC_PROT", lkey=0x200)
        self.expect("error dma-path likely: .*MR 2 .*all allow this request.*dma-buf.*IOMMU")
        self.blames(None)

    def test_dma_path_is_not_blamed_on_a_gap(self) -> None:
        self.connect()
        self.b("gap", count=3, duration_ns=10)
        self.write()
        self.expect("error bad-rkey likely: ", "warning lost-events: 3 events lost .*lower bounds")


class Connections(Pair):
    def test_never_reached(self) -> None:
        self.connect()
        self.time_out()
        self.expect(r"error never-reached: .*reached QP 18 .*537 ms \(timeout 14, retry_cnt 7\)")
        self.blames(None)

    def test_connection_lost_at_both_ends_is_one_finding(self) -> None:
        self.connect()
        self.exchange()
        self.b.send(5)
        self.time_out()
        self.b.fail(5, "RETRY_EXC")
        self.expect("error connection-lost: .*worked for 1 request.*At the peer, QP 18")

    def test_peer_that_leaves_after_the_retries_is_not_blamed(self) -> None:
        self.connect()
        self.exchange()
        self.a.send(2)
        self.wait(2 * SECOND)
        self.b.destroy()
        self.a.fail(2, "RETRY_EXC")
        self.expect("error connection-lost: ")
        self.blames(None)

    def test_peer_moved_to_error(self) -> None:
        self.connect()
        self.exchange()
        self.b.modify("RTS", "ERR")
        self.time_out()
        self.expect("error peer-gone: .*was moved to ERR by its program 1 us before this was posted")
        self.blames(90, (90, "modify_qp"))

    def test_peer_killed(self) -> None:
        self.connect()
        self.exchange()
        self.sample("process_end", process=90, status=9)
        self.time_out()
        self.expect("error peer-gone: .*was killed by signal 9")
        self.blames(90, (90, "process_end"))

    def test_roce_versions(self) -> None:
        self.a.connect(self.b, gid_type="IBV_GID_TYPE_ROCE_V2", sgid_index=3)
        self.b.connect(self.a, gid_type="IBV_GID_TYPE_ROCE_V1", sgid_index=2)
        self.time_out()
        self.expect(r"error address-mismatch: .*RoCE v2 \(GID index 3\).*RoCE v1 \(GID index 2\)")
        self.blames(None)

    def test_wrong_address_at_the_peer(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a, dlid=9)
        self.time_out()
        self.expect("error address-mismatch: .*The peer, QP 18 .*to LID 9, but this QP has LID 1")
        self.blames(90, (90, "modify_qp"))

    def test_strangers_with_matching_numbers_are_not_joined(self) -> None:
        self.a.connect(self.b, dlid=8, dgid="fe80::8", rq_psn=1)
        self.b.connect(self.a, dlid=9, dgid="fe80::9", rq_psn=2)
        self.b.recv(1)
        self.time_out()
        report = self.expect("error never-reached: .*QP 18 at LID 8.*Record the other end")
        self.assertEqual([qp["peer"] for qp in report["qps"]], [None, None])

    def test_gid_stale(self) -> None:
        self.connect()
        self.exchange()
        self.time_out()
        self.a("qp_path", qp=1, qp_num=17, **{**self.a.local(), "sgid": "fe80::99"})
        self.expect("error gid-stale: .*with GID fe80::1 at index 0, .*now holds fe80::99")

    def test_gid_change_at_the_peer(self) -> None:
        self.connect()
        self.exchange()
        self.b("async_event", port=1, event_type="IBV_EVENT_GID_CHANGE")
        self.time_out()
        self.expect("error gid-stale likely: .*The peer, QP 18 .*IBV_EVENT_GID_CHANGE")
        self.blames(None, (90, "async_event"))

    def test_gid_change_of_another_entry(self) -> None:
        self.connect()
        self.exchange()
        self.a("async_event", port=1, event_type="IBV_EVENT_GID_CHANGE")
        self.time_out()
        self.a("qp_path", qp=1, qp_num=17, **self.a.local())
        self.expect("error connection-lost: ")

    def test_mtu_over_port(self) -> None:
        self.a.connect(self.b, path_mtu="IBV_MTU_4096")
        self.b.connect(self.a, path_mtu="IBV_MTU_4096")
        self.exchange()
        self.expect("warning mtu-over-port: .*path MTU is 4096, but the port's active MTU is 2048")
        self.time_out(length=4096)
        self.expect("error mtu-over-port: .*request, of 4096 bytes")
        self.blames(71)

    def test_mtu_is_not_blamed_for_silence_once_longer_requests_have_passed(self) -> None:
        for mtu, rule in ("IBV_MTU_4096", "mtu-over-port"), ("IBV_MTU_512", "mtu-mismatch"):
            self.setUp()
            self.a.connect(self.b, path_mtu=mtu)
            self.b.connect(self.a, path_mtu="IBV_MTU_4096" if "port" in rule else "IBV_MTU_1024")
            self.a.send(1, "RDMA_WRITE", length=4096)
            self.a.done(1, "RDMA_WRITE")
            self.time_out(length=4096)
            self.expect("error connection-lost: ", f"warning {rule}: ")

    def test_mtu_over_port_refused(self) -> None:
        self.a.modify("RESET", "INIT", TO_INIT, port_num=1)
        self.a.modify("INIT", "RTR", TO_RTR, path_mtu="IBV_MTU_4096", ret=EINVAL)
        self.expect("error mtu-over-port: ibv_modify_qp to RTR failed.*4096.*2048")

    def test_send_before_the_peer_is_ready_is_tolerated(self) -> None:
        self.a.connect(self.b)
        self.a.send(1, "RDMA_WRITE")
        self.wait(MS)
        self.b.connect(self.a)
        self.a.done(1, "RDMA_WRITE")
        self.expect("warning not-ready: .*QP 18 .* was in RESET when the first send was posted")
        self.blames(71)

    def test_peer_that_failed_to_get_ready_leads_to_its_own_finding(self) -> None:
        self.a.connect(self.b)
        self.b.modify("RESET", "INIT", TO_INIT, port_num=1, **self.b.local())
        self.b.modify("INIT", "RTR", TO_RTR, path_mtu="IBV_MTU_4096", ret=EINVAL)
        self.time_out()
        self.expect("error mtu-over-port: ", "error not-ready: .*never reached RTR")
        self.blames(90)
        effect = self.findings[1]
        self.assertEqual((effect["pid"], effect["culprit"]["pid"], effect["cause"]["finding"]),
                         (71, 90, 0))

    def test_peer_takes_no_reads(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a, depth=0)
        self.a.send(1, "RDMA_READ")
        self.a.fail(1, "REM_INV_REQ")
        self.expect(r"error rd-atomic: .*depth of 0 \(max_dest_rd_atomic\)")
        self.blames(90, (90, "modify_qp"))

    def test_datagrams(self) -> None:
        self.a.open_datagram(30, qkey=5)
        self.b.open_datagram(31, qkey=5)
        self.a("create_ah", ah=0xA, dlid=2)
        self.b.recv(1)
        self.a.send(1, ah=0xA, remote_qpn=31, remote_qkey=0x80000000)
        self.expect()
        self.a.send(2, ah=0xA, remote_qpn=31, remote_qkey=6, length=4000)
        self.expect("error qkey-mismatch: SEND wr_id 0x2.*Q_Key 0x6, .*QP 31 .*Q_Key 0x5",
                    "warning mtu-over-port: .*length is 4000")
        self.blames(71)


class Queues(Pair):
    def setUp(self) -> None:
        super().setUp()
        self.connect()

    def test_too_many_sges_is_not_a_full_queue(self) -> None:
        self.a.send(1, event="post_failed", ret=ENOMEM, batch=1, num_sge=3)
        self.expect("error wr-over-cap: .*3 SGEs, but the send queue was granted 2")
        self.blames(71)

    def test_back_pressure_is_no_error(self) -> None:
        for wr_id in range(17):
            self.a.send(wr_id, "RDMA_WRITE")
        self.a.send(16, "RDMA_WRITE", "post_failed", ret=ENOMEM, batch=1, retracted=1)
        self.expect("error sq-full: .*granted 16 requests, and 16 were outstanding")
        for wr_id in range(16):
            self.a.done(wr_id, "RDMA_WRITE")
        self.exchange()
        report = self.expect("warning sq-full: ")
        self.assertEqual(report["qps"][0]["sends"]["posted"], 17)

    def test_never_signalled(self) -> None:
        for wr_id in range(20):
            self.a.send(wr_id, "RDMA_WRITE", send_flags=0)
        self.expect("warning sq-full: .*wr_id 0x10.*Nothing was signalled on this QP, ever: 20 sends")
        self.blames(71)

    def test_receives_overrun_their_cq(self) -> None:
        for wr_id in range(70):
            self.b.recv(wr_id)
            self.a.send(wr_id)
            self.a.done(wr_id)
        for wr_id in range(63):
            self.b.done(wr_id, "RECV")
        self.wait(SECOND)
        self.b.destroy()
        self.expect("error cq-overrun: .*70 messages had arrived .*holds 63 .*7 receives never came")
        self.blames(90)

    def test_more_outstanding_than_the_cq_holds_is_no_overrun(self) -> None:
        self.a("resize_cq", cq=1, cqe=3)
        for wr_id in range(10):
            self.a.send(wr_id, "RDMA_WRITE")
        for wr_id in range(9):
            self.a.done(wr_id, "RDMA_WRITE")
        self.wait(100 * MS)
        self.a.destroy()
        self.expect()

    def test_deadlock(self) -> None:
        self.a.send(1)
        self.b.send(1)
        self.wait(5 * SECOND)
        self.a("idle")
        self.expect("error stuck: SEND wr_id 0x1: still outstanding after 5 s .*a deadlock")
        self.blames(None)

    def test_stuck_for_want_of_a_receive(self) -> None:
        self.a.send(1)
        self.wait(5 * SECOND)
        self.a("idle")
        self.expect("error stuck: .*which has no receive posted")
        self.blames(90)

    def test_stuck_for_no_known_reason(self) -> None:
        self.a.send(1, "RDMA_READ")
        self.a("idle")
        self.expect()
        self.wait(5 * SECOND)
        self.a("idle")
        self.expect("warning stuck: .*It waits for QP 18 .*stopped polling")
        self.assertEqual(self.report("--without", "completion")["findings"], [])

    def test_misaligned_atomic(self) -> None:
        self.a.send(1, "ATOMIC_FETCH_AND_ADD", length=8, remote_addr=BUFFER + 4)
        self.a.fail(1, "REM_INV_REQ", vendor_err=0x8A)
        self.expect(r"error misaligned-atomic: .*vendor_err 0x8a \(138\).*not a multiple of 8")
        self.blames(71, (71, "post_send"))

    def test_other_error_is_decoded(self) -> None:
        self.a.send(1, "ATOMIC_FETCH_AND_ADD", length=8)
        self.a.fail(1, "REM_INV_REQ", vendor_err=0x8A)
        self.expect(r"error completion-error: .*vendor_err 0x8a \(138\).*likely causes")

    def test_flushes_of_a_teardown_are_no_errors(self) -> None:
        self.a.recv(1)
        self.b.recv(1)
        self.a.modify("RTS", "ERR")
        self.a.fail(1, "WR_FLUSH")
        self.expect()
        self.b.fail(1, "WR_FLUSH")
        self.expect("error completion-error: wr_id 0x1: flushed .*neither a failed request")

    def test_teardown_whose_call_is_recorded_after_its_flush(self) -> None:
        self.a.recv(1)
        self.a.fail(1, "WR_FLUSH")
        self.wait(13 * 1000 * 1000)
        self.a.modify("RTS", "ERR")
        self.expect()

    def test_flushes_are_no_charge_if_the_teardown_may_be_lost(self) -> None:
        self.b.recv(1)
        self.b("gap", count=1, duration_ns=10)
        self.b.fail(1, "WR_FLUSH")
        self.expect("warning lost-events: ", "info completion-error: .*own move of this QP to ERR")

    def test_injected_failure_is_named_as_such(self) -> None:
        self.a.send(1, "RDMA_WRITE")
        self.a("injected", call="ibv_poll_cq", wr_id=1, qp_num=17, status="IBV_WC_RETRY_EXC_ERR")
        self.a.fail(1, "RETRY_EXC")
        self.a("injected", call="ibv_reg_mr", nth=3, ret=ENOMEM)
        self.a.register(0, 0, ret=ENOMEM, memlock_limit=4096)
        self.expect("warning injected: ibv_poll_cq .*injected status IBV_WC_RETRY_EXC_ERR",
                    "warning injected: ibv_reg_mr .*Call number 3")
        self.blames(None)

    def test_a_storm_is_folded(self) -> None:
        for qp_num in range(100, 130):
            self.a.create(qp_num)
            self.a.send(1)
            self.a.fail(1, "GENERAL")
        findings = [f for f in self.report()["findings"] if f["severity"] == "error"]
        self.assertEqual([f["similar"] for f in findings], [22] + [0] * 7)


class Calls(Pair):
    def test_value_and_limit(self) -> None:
        self.a("create_cq", asked_cqe=98304, ret=EINVAL)
        self.expect(r"error call-rejected: ibv_create_cq .*cqe of 98304, .*allows 32767 \(max_cqe\)")
        self.blames(71)

    def test_probe_that_is_retried(self) -> None:
        self.a.create(0, ret=EINVAL, asked_max_inline_data=1024)
        self.a.create(40)
        self.expect("info call-rejected: .*max_inline_data 1024.*tried again")
        self.blames(None)

    def test_probe_that_is_done_without(self) -> None:
        self.a("alloc_mw", ret=EOPNOTSUPP)
        self.connect()
        self.exchange()
        self.expect("info call-rejected: .*went on without it")
        self.blames(None)

    def test_missing_attribute(self) -> None:
        self.a.modify("RESET", "INIT", TO_INIT & ~8, ret=EINVAL)
        self.expect("error call-rejected: .*lacks IBV_QP_ACCESS_FLAGS, which")

    def test_busy_at_teardown(self) -> None:
        self.a("dealloc_pd", pd=1, ret=EBUSY)
        self.expect("warning call-rejected: .*Other objects still use it")

    def test_busy_when_the_work_is_done(self) -> None:
        self.connect()
        self.exchange()
        self.a("dealloc_pd", pd=1, ret=EBUSY)
        self.expect("info call-rejected: .*did no work afterwards")

    def test_busy_in_the_midst_of_work(self) -> None:
        self.connect()
        self.exchange()
        self.a("dealloc_pd", pd=1, ret=EBUSY)
        self.exchange(2)
        self.expect("warning call-rejected: ibv_dealloc_pd")

    def test_memlock_is_not_blamed_under_the_limit(self) -> None:
        self.a.register(0, 0, ret=ENOMEM, memlock_limit=2**30)
        self.expect("error call-rejected: ibv_reg_mr .*8192 bytes")


class BlindSpots(Pair):
    def test_requests_that_go_past_verbs(self) -> None:
        self.a.create(20, origin="ADOPTED")
        self.a.connect(self.b)
        report = self.expect("warning unseen-data-path: .*provider's own call.*no sign of health")
        self.assertIsNone(report["qps"][2]["sends"]["posted"])

    def test_target_of_writes_is_no_blind_spot(self) -> None:
        self.connect()
        self.expect("info unseen-data-path: ", "info unseen-data-path: ")
        self.a.send(1, "RDMA_WRITE")
        self.expect()

    def test_receive_of_unknown_length_is_not_empty(self) -> None:
        self.connect()
        self.b.recv(1)
        self.b.done(1, "RECV", byte_len=2**32 - 1)
        report = self.report()
        self.assertEqual([report["qps"][1]["recvs"][key] for key in ("completed", "bytes")], [1, None])
        self.assertEqual([(each["completed"], each["bytes"]) for each in report["opcodes"]], [(1, None)])

    def test_wrapped_ring_is_no_loss(self) -> None:
        self.connect()
        self.add("a", None, "gap", cause="overwritten", data_only=True, lower_bound=True)
        self.exchange(0)
        self.assertIsNone(self.expect()["qps"][0]["latency_ns"]["p50"])


class Fabric(Pair):
    CABLE = {"guid": 0x10, "port": 4, "name": "leaf1",
             "peer_guid": 0x20, "peer_port": 1, "peer_name": "spine0"}

    def setUp(self) -> None:
        super().setUp()
        self.connect()
        self.exchange()

    def count(self, counter: str, delta: int, **fields: object) -> None:
        self.sample("port_counter", guid=0x10, port=4, name="leaf1", counter=counter, delta=delta,
                    interval_ns=SECOND, **fields)

    def route(self, slid: int = 2) -> None:
        self.sample("route_hop", slid=slid, dlid=1, **self.CABLE)

    def change(self, kind: str, after: str) -> None:
        self.sample("link_change", kind=kind, after=after, interval_ns=MS, **self.CABLE)

    def test_link_that_stays_down(self) -> None:
        self.route()
        self.change("down", "Down")
        self.expect('warning fabric-errors: link down: "leaf1" port 4 .*on the path of QP 17')
        self.wait(10 * SECOND)
        self.time_out()
        self.count("PortXmitDiscards", 8)
        self.expect('error fabric-errors: link down: "leaf1" port 4 .*"spine0" port 1.*Discards')

    def test_link_that_came_back_is_not_blamed(self) -> None:
        self.route()
        self.change("down", "Down")
        self.change("up", "Active")
        self.wait(10 * SECOND)
        self.time_out()
        self.expect("error connection-lost: ", "warning fabric-errors: link down")

    def test_link_off_the_route_is_not_blamed(self) -> None:
        self.route(slid=7)
        self.change("down", "Down")
        self.time_out()
        self.expect("error connection-lost: ", "warning fabric-errors: link down")

    def test_errors_at_the_own_port(self) -> None:
        self.time_out()
        self.sample("port_counter", dev="mlx5_0", guid=1, port=1, name="a HCA-1", delta=40,
                    counter="SymbolErrorCounter", interval_ns=SECOND)
        self.expect('error fabric-errors likely: errors at "a HCA-1" port 1 .*Counter .*rose by 40')
        self.blames(None)

    def test_congestion(self) -> None:
        self.route()
        self.count("PortXmitWait", 10**6)
        self.count("PortXmitData", 10**8)
        self.expect()
        self.wait(SECOND)
        self.count("PortXmitWait", 10**8)
        self.count("PortXmitData", 2**18)
        self.expect('warning fabric-congestion: .*"leaf1" port 4.*100000000 ticks while it sent 1 MiB')


class Lifetimes(Pair):
    def peers(self) -> list[tuple[int, int | None]]:
        return [(qp["pid"], qp["peer_qp_id"]) for qp in self.expect()["qps"]]

    def test_numbers_and_pids_are_reused(self) -> None:
        self.connect()
        self.exchange()
        self.a, self.b = End(self, "a", 71, 1), End(self, "a", 90, 2)
        self.a.create(17)
        self.b.create(18)
        self.connect()
        self.exchange()
        self.assertEqual(self.peers(), [(71, 1), (90, 0), (71, 3), (90, 2)])

    def test_reset_begins_another_connection(self) -> None:
        self.connect()
        self.exchange()
        self.a.modify("RTS", "RESET")
        self.b = End(self, "a", 95, 3)
        self.b.create(18)
        self.connect()
        self.exchange()
        self.assertEqual(self.peers(), [(71, 1), (90, 0), (95, 3), (71, 2)])


class Clocks(Story):
    def test_offsets_carry_over_a_chain_of_hosts(self) -> None:
        skews = [0, 5 * SECOND, 0, 3600 * SECOND]
        ends = [End(self, host, 10 + i, 1 + i, skews[i]) for i, host in enumerate("abcd")]
        for number, (one, other) in enumerate(zip(ends, ends[1:])):
            one.create(20 + number)
            other.create(30 + number)
            one.connect(other)
            other.connect(one)
            for sender, receiver in (one, other), (other, one):
                receiver.recv(1)
                sender.send(1)
                receiver.done(1, "RECV")
                sender.done(1)
        hosts = {host["host"]: host["clock_offset_ns"] for host in self.expect()["hosts"]}
        for host, skew in zip("abcd", skews):
            self.assertAlmostEqual(hosts[host] - hosts["a"], -skew, delta=5000)

    def overfill_a_receive(self, skew: int, warm_up: int) -> None:
        """The receiver is slow to poll every datagram but the last, which is too long."""
        self.setUp()
        a, b = End(self, "a", 71, 1), End(self, "b", 90, 2, skew)
        a.open_datagram(30, qkey=5)
        b.open_datagram(31, qkey=5)
        a("create_ah", ah=0xA, dlid=2)
        for wr_id in range(warm_up + 1):
            b.recv(wr_id, length=256)
            a.send(wr_id, ah=0xA, remote_qpn=31, remote_qkey=5,
                   length=64 if wr_id < warm_up else 256)
            a.done(wr_id)
            if wr_id < warm_up:
                self.wait(10 * MS)
                b.done(wr_id, "RECV", byte_len=104, src_qp=30)
        b.fail(warm_up, "LOC_LEN")

    def test_receive_that_seems_to_fail_before_its_send(self) -> None:
        for skew in 5 * SECOND, -5 * SECOND, -MS:
            for warm_up in 0, 3, 100:
                with self.subTest(skew=skew, warm_up=warm_up):
                    self.overfill_a_receive(skew, warm_up)
                    self.expect(r"error recv-too-small: .*of 256 \+ 40 bytes.*QP 30 .*of 256 bytes")

    def test_later_send_is_not_blamed_for_a_failed_receive(self) -> None:
        self.overfill_a_receive(0, 100)
        send, done, failure = self.lines[-3:]
        send["elapsed_ns"] = done["elapsed_ns"] = self.now + 100 * MS
        self.lines[-3:] = failure, send, done
        self.expect("error recv-too-small likely: .*the send is not in the trace")

    def test_datagrams_of_another_sender_move_no_clock(self) -> None:
        """The other sender has the same QP number or not, and is in the trace or not."""
        for qp_num, recorded in (30, True), (40, True), (30, False), (40, False):
            with self.subTest(qp_num=qp_num, recorded=recorded):
                self.setUp()
                a, b, c = (End(self, host, 10 + i, 1 + i) for i, host in enumerate("abc"))
                for end, number in (b, 31), (a, 30), (c, qp_num):
                    end.open_datagram(number, qkey=5)
                for sender in c, a:
                    b.recv(1, length=104)
                    sender("create_ah", ah=0xA, dlid=2)
                    sender.send(1, ah=0xA, remote_qpn=31, remote_qkey=5)
                    sender.done(1)
                    b.done(1, "RECV", byte_len=104, src_qp=sender.qp_num)
                    self.wait(SECOND)
                self.lines = [line for line in self.lines if recorded or line["host"] != "c"]
                self.assertEqual({host["clock_offset_ns"] for host in self.expect()["hosts"]}, {0})


if __name__ == "__main__":
    unittest.main()
