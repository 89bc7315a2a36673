# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up traces in which the status, or the lack of one, does not tell the cause."""
import unittest
from errno import EBUSY, EINVAL, ENETUNREACH, ENODATA
from typing import Any

from story import BUFFER, MS, SECOND, TO_INIT, TO_RTR, End, Pair

HIGH = 0x7F12_8456_0000


class Waiting(Pair):
    def use(self, **fields: Any) -> None:
        self.a.create(27, **fields)
        self.b.create(28, **fields)

    def linger(self) -> None:
        self.wait(5 * SECOND)
        self.a("idle")


class Slips(Pair):
    def slip(self, pattern: str, status: str = "REM_ACCESS", **fields: Any) -> None:
        self.setUp()
        self.connect()
        self.a.register(2, 0x1122A1, rkey=0x1122A2, addr=2 * HIGH, iova=2 * HIGH)
        self.b.register(2, 0x3344B1, rkey=0x3344B2, addr=HIGH, iova=HIGH)
        self.b.register(3, 0x3355C1, addr=HIGH + 2**20, iova=0)
        self.b.register(4, 0x3366D1, dev="mlx5_1")
        self.a.send(1, "RDMA_WRITE", **{"addr": 2 * HIGH, "lkey": 0x1122A1, "remote_addr": HIGH + 64,
                                        "rkey": 0x3344B2, **fields})
        self.a.fail(1, status)
        self.expect(f"error bad-{'r' if status.startswith('REM') else 'l'}key: .*{pattern}")

    def test_rkeys(self) -> None:
        self.slip("MR 2's rkey, 0x3344b2, with its bytes swapped", rkey=0xB2443300)
        self.slip("MR 2's lkey, used as an rkey", "REM_INV_REQ", rkey=0x3344B1)
        self.slip("low 16 bits of MR 2's rkey", rkey=0x44B2)
        self.slip("this end's own MR 2", rkey=0x1122A2)
        self.slip("MR 4 .* registered on mlx5_1", rkey=0x3366D1)
        self.slip("never filled in", rkey=0)
        self.slip("lies in MR 2 .* rkey is 0x3344b2.*another MR's key", rkey=0x100)

    def test_lkeys(self) -> None:
        self.slip("MR 2's rkey, used as an lkey", "LOC_PROT", lkey=0x1122A2)
        self.slip("with its bytes swapped", "LOC_QP_OP", lkey=0xA1221100)
        self.slip("a key of the peer's MR 2", "LOC_PROT", lkey=0x3344B2)
        self.slip("fits as an offset", "LOC_PROT", addr=128)

    def test_addresses(self) -> None:
        self.slip("where the memory is mapped", rkey=0x3355C1, remote_addr=HIGH + 2**20 + 8)
        self.slip("truncated", remote_addr=0x8456_0040)
        self.slip("truncated", remote_addr=0xFFFF_FFFF_8456_0040)
        self.slip("bytes swapped", remote_addr=int.from_bytes(HIGH.to_bytes(8, "big"), "little"))
        self.slip("this end's own MR 2", remote_addr=2 * HIGH + 2**13 - 64, rkey=0x100)
        self.slip("56 bytes past the end", remote_addr=HIGH + 8184)

    def test_offset_that_fits_a_zero_based_mr(self) -> None:
        self.slip("lies in MR 3 ", remote_addr=64)

    def test_who_keeps_an_object_busy(self) -> None:
        self.a("create_srq", srq=1, pd=1)
        self.a("create_ah", ah=0xA, pd=1)
        self.a.create(20, srq=1)
        self.a.create(21)
        self.a.destroy()
        for mr in range(2, 8):
            self.a.register(mr, mr << 8, pd=2 if mr == 2 else 1)
        self.a("destroy_cq", cq=1, ret=EBUSY)
        self.a("destroy_srq", srq=1, ret=EBUSY)
        self.a("dealloc_pd", pd=1, ret=EBUSY)
        self.a("dereg_mr", mr=1)
        self.expect(r"warning call-rejected: .*CQ 1 is kept busy by QP 17, QP 20\.",
                    r"warning call-rejected: .*SRQ 1 is kept busy by QP 20\.",
                    r"warning call-rejected: .*PD 1 is kept busy by QP 17, QP 20; SRQ 1; "
                    r"MR 1, MR 3, MR 4, MR 5 and 2 more; 1 AH\.")


class Atomics(Pair):
    def test_refused(self) -> None:
        self.connect()
        self.a.send(1, "ATOMIC_CMP_AND_SWP", "post_failed", length=8, remote_addr=BUFFER + 1, ret=EINVAL)
        self.expect("error misaligned-atomic: .*0x10001, is not a multiple of 8")

    def test_aligned_address_of_misaligned_memory(self) -> None:
        self.connect()
        self.b.register(2, 0x200, addr=HIGH + 4, iova=0)
        self.a.send(1, "ATOMIC_CMP_AND_SWP", length=8, rkey=0x200, remote_addr=16)
        self.a.fail(1, "REM_INV_REQ")
        self.expect("error misaligned-atomic: .*address 0x10 stands for the memory at 0x7f1284560014")
        self.blames(90, (90, "reg_mr"))


class Ports(Waiting):
    def event(self, end: End, name: str, port: int = 1) -> None:
        end("async_event", port=port, event_type="IBV_EVENT_" + name)

    def path(self, **fields: Any) -> None:
        self.a("qp_path", qp=1, qp_num=17, **{**self.a.local(), **fields})

    def work(self) -> None:
        self.connect()
        self.exchange()

    def test_port_that_lost_its_gids_too(self) -> None:
        self.work()
        self.event(self.a, "PORT_ERR")
        self.time_out()
        self.path(port_state="IBV_PORT_DOWN", sgid="::")
        self.expect("error port-down: .*Port 1 of mlx5_0 went down first.*PORT_ERR .* 540 ms before")
        self.blames(None, (71, "async_event"))

    def test_port_of_the_peer(self) -> None:
        self.work()
        self.event(self.b, "PORT_ERR")
        for line in self.lines:
            if line["pid"] == 90 and line["dev"]:
                line["dev"] = "mlx5_1"
        self.time_out()
        self.path()
        self.expect("error port-down: .*Port 1 of mlx5_1 at the peer, QP 18 ")

    def test_flap_during_the_retries(self) -> None:
        self.work()
        self.a.send(2)
        self.event(self.a, "PORT_ERR")
        self.wait(540 * MS)
        self.event(self.a, "PORT_ACTIVE")
        self.a.fail(2, "RETRY_EXC")
        self.path()
        self.expect("error port-down: .*and IBV_EVENT_PORT_ACTIVE 540 ms later")

    def test_flap_that_was_survived_and_another_port_are_not_blamed(self) -> None:
        self.work()
        self.event(self.a, "PORT_ERR")
        self.event(self.a, "PORT_ACTIVE")
        self.exchange()
        self.event(self.a, "PORT_ERR", port=2)
        self.time_out()
        self.expect("error connection-lost: ", "warning port-down: .*port 1", "warning port-down: .*port 2")

    def test_no_subnet_manager(self) -> None:
        self.a.connect(self.b, port_state="IBV_PORT_INIT")
        self.b.connect(self.a)
        self.time_out()
        self.expect("error port-down: .*not active when the QP was set up.*IBV_PORT_INIT.*subnet manager")

    def test_path_refused(self) -> None:
        self.a.modify("RESET", "INIT", TO_INIT, port_num=1)
        self.a.modify("INIT", "RTR", TO_RTR, ah_port_num=1, is_global=1, port_state="IBV_PORT_DOWN",
                      ret=ENETUNREACH)
        self.expect("error port-down: ibv_modify_qp to RTR failed")

    def test_one_port_that_refuses_many_paths(self) -> None:
        for end in self.a, End(self, "a", 72, 1), End(self, "a", 73, 1), End(self, "c", 74, 3):
            end.create(end.pid)
            end.modify("RESET", "INIT", TO_INIT, port_num=1)
            end.modify("INIT", "RTR", TO_RTR, ah_port_num=1, is_global=1, port_state="IBV_PORT_DOWN",
                       ret=ENETUNREACH)
        self.expect("error port-down: .*2 other calls on this host .* such as one in a pid 72",
                    "error port-down: (?!.*other call)")

    def test_send_that_never_ends(self) -> None:
        self.work()
        self.event(self.a, "PORT_ERR")
        self.a.send(2, "RDMA_WRITE")
        self.linger()
        self.expect("error port-down: .*still outstanding after 5 s")

    def test_gid_that_moved_under_a_connection(self) -> None:
        self.work()
        self.a.send(2)
        self.a.fail(2, "LOC_QP_OP")
        self.path(sgid="::")
        self.a("gid", port=1, index=5, gid=self.a.gid, gid_type="IBV_GID_TYPE_IB")
        self.expect("error gid-stale: .*now is empty.*another index now: 5")

    def test_index_that_holds_another_address(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a, sgid="fe80::77")
        self.time_out()
        self.expect("error gid-stale: .*The peer, QP 18 .*had held fe80::2, .*by then held fe80::77")

    def test_ah_with_an_old_index(self) -> None:
        self.a("gid", port=1, index=3, gid=self.a.gid)
        self.a("create_ah", is_global=1, ah_port_num=1, ret=ENODATA)
        self.expect("error gid-stale: ibv_create_ah failed.*another index now: 3")

    def test_index_that_was_never_in_use(self) -> None:
        self.a.modify("RESET", "INIT", TO_INIT, port_num=1)
        self.a.modify("INIT", "RTR", TO_RTR, ah_port_num=1, is_global=1, sgid_index=9,
                      port_state="IBV_PORT_ACTIVE", ret=ENODATA)
        self.expect("error call-rejected: .*GID index 9. That entry of the GID table is empty")


class Timeouts(Pair):
    def hurry(self, timeout: int, retry_cnt: int) -> None:
        self.a("port", port=1, lid=1, active_width=2, active_speed=32)
        self.connect()
        self.a.modify("RTS", "RTS", 0x600, timeout=timeout, retry_cnt=retry_cnt)

    def test_message_that_takes_longer(self) -> None:
        self.hurry(12, 1)
        self.a.send(2, "RDMA_READ", length=2**30)
        self.wait(40 * MS)
        self.a.fail(2, "RETRY_EXC")
        self.expect("error timeout-too-short: .*timeout 12 and retry_cnt 1.*1 GiB, which need 85.9 ms")
        self.blames(71, (71, "modify_qp"))

    def test_small_message_may_have_met_a_fault(self) -> None:
        self.hurry(8, 2)
        self.exchange()
        self.a.send(2, "RDMA_WRITE")
        self.a.fail(2, "RETRY_EXC")
        self.expect("error timeout-too-short likely: ")

    def test_dead_peer_comes_first(self) -> None:
        self.hurry(8, 2)
        self.exchange()
        self.b.destroy()
        self.time_out()
        self.expect("error peer-gone: ")


class Receivers(Waiting):
    def datagram(self, wr_id: int) -> None:
        self.a.send(wr_id, ah=0xA, remote_qpn=31, remote_qkey=5)
        self.a.done(wr_id)

    def open_datagrams(self) -> None:
        self.a.open_datagram(30, qkey=5)
        self.b.open_datagram(31, qkey=5)
        self.a("create_ah", ah=0xA, dlid=2)

    def test_datagram_before_its_receive(self) -> None:
        self.open_datagrams()
        self.datagram(1)
        self.wait(MS)
        self.b.recv(1, length=104)
        self.linger()
        self.expect("error no-receive: 1 of 1 message .*UD drops.*nothing in its last 5 s")
        self.blames(90)

    def test_drop_that_the_program_got_over(self) -> None:
        self.open_datagrams()
        self.datagram(1)
        self.wait(2 * SECOND)
        for wr_id in 1, 2, 3:
            self.b.recv(wr_id, length=104)
        self.datagram(1)
        self.b.done(1, "RECV", byte_len=104, src_qp=30)
        self.linger()
        self.expect("info no-receive: 1 of 2 messages")

    def test_rare_drop_shortly_before_the_end(self) -> None:
        for messages, severity in (50, "warning"), (200, "info"):
            self.setUp()
            self.open_datagrams()
            for wr_id in range(messages):
                if wr_id == messages - 1:
                    self.datagram(wr_id)
                self.b.recv(wr_id, length=104)
                self.datagram(wr_id)
                self.b.done(wr_id, "RECV", byte_len=104, src_qp=30)
            self.expect(f"{severity} no-receive: 1 of {messages + 1} messages")

    def test_burst_of_drops_in_a_run_that_ends_well(self) -> None:
        for lost, status, severity in (20, 0, "info"), (20, 256, "warning"), (100, 0, "warning"):
            self.setUp()
            self.open_datagrams()
            for wr_id in range(200):
                for _ in range(lost if wr_id == 199 else 0):
                    self.datagram(wr_id)
                self.b.recv(wr_id, length=104)
                self.datagram(wr_id)
                self.b.done(wr_id, "RECV", byte_len=104, src_qp=30)
            self.sample("process_end", process=self.a.pid, status=0)
            self.sample("process_end", process=self.b.pid, status=status)
            self.expect(f"{severity} no-receive: {lost} of {200 + lost} messages")

    def test_datagram_that_seems_to_come_before_its_send(self) -> None:
        self.b = End(self, "b", 91, 3)
        self.b("resize_cq", cq=1, cqe=63, has_channel=1)
        self.b.create(18)
        self.connect()
        for wr_id in range(8):
            self.exchange(wr_id)
        self.open_datagrams()
        self.a("create_ah", ah=0xB, dlid=3)
        self.b.recv(1, length=104)
        self.b.recv(2, length=104)
        self.b.done(1, "RECV", byte_len=104, src_qp=30)
        self.wait(MS // 10)
        self.a.send(1, ah=0xB, remote_qpn=31, remote_qkey=5)
        self.a.done(1)
        self.wait(MS)
        self.b("req_notify_cq", cq=1)
        self.linger()
        self.b("idle")
        self.expect()

    def test_receive_that_came_just_in_time(self) -> None:
        self.open_datagrams()
        self.datagram(1)
        self.b.recv(1, length=104)
        self.b.done(1, "RECV", byte_len=104, src_qp=30)
        self.linger()
        self.expect()

    def test_reset_with_rnr_retries_that_run_out(self) -> None:
        self.b.modify("RESET", "INIT", TO_INIT, port_num=1)
        self.b.recv(1)
        self.b.modify("INIT", "RESET")
        self.connect()
        self.a.send(1)
        self.a.fail(1, "RNR_RETRY_EXC")
        self.expect("error rnr-exhausted: .*RESET discarded 1 receive")
        self.blames(90, (90, "modify_qp"))

    def test_peer_killed_while_this_end_waits(self) -> None:
        for kind in "UC", "RC":
            self.setUp()
            self.use(qp_type="IBV_QPT_" + kind)
            self.connect()
            self.exchange()
            self.a.recv(5)
            self.sample("process_end", process=90, status=9)
            self.expect()
            self.linger()
            self.expect(f"error peer-gone: waited 5 s .*killed by signal 9 .SIGKILL. while.*{kind} reports nothing")
            self.blames(90, (90, "process_end"))

    def test_peer_that_had_finished(self) -> None:
        self.use(qp_type="IBV_QPT_UC")
        self.connect()
        self.exchange()
        self.a.recv(5)
        self.sample("process_end", process=90, status=0)
        self.linger()
        self.expect()
        self.sample("process_end", process=71, status=2)
        self.expect("warning peer-gone likely: ")


class WarningsThatAreTheCause(Waiting):
    def test_psns_with_no_timeout(self) -> None:
        self.a.connect(self.b)
        self.b.connect(self.a, rq_psn=5)
        self.a.send(1, "RDMA_WRITE")
        self.expect("warning psn-mismatch: ")
        self.linger()
        self.expect("error psn-mismatch: .*still outstanding after 5 s")

    def test_address_with_no_timeout(self) -> None:
        self.a.connect(self.b, dlid=9)
        self.b.connect(self.a)
        self.a.send(1, "RDMA_WRITE")
        self.linger()
        self.expect("error address-mismatch: .*still outstanding")

    def test_mtu_over_uc(self) -> None:
        for length, found in (4096, "error mtu-mismatch: .*never received 1 of its 1"), (64, "warning mtu-"):
            self.setUp()
            self.use(qp_type="IBV_QPT_UC")
            self.a.connect(self.b, path_mtu="IBV_MTU_2048")
            self.b.connect(self.a)
            self.b.recv(1, length=4096)
            self.a.send(1, length=length)
            self.a.done(1)
            self.linger()
            self.expect(found)

    def test_uc_send_before_the_peer_is_ready(self) -> None:
        self.use(qp_type="IBV_QPT_UC")
        self.a.connect(self.b)
        self.a.send(1)
        self.a.done(1)
        self.b.connect(self.a)
        self.b.recv(1)
        self.linger()
        self.expect("error not-ready: .*are lost.*left waiting")


class Wakeups(Waiting):
    def setUp(self) -> None:
        super().setUp()
        for end in self.a, self.b:
            end("resize_cq", cq=1, cqe=63, has_channel=1)
        self.connect()
        self.b.recv(1)

    def deliver(self) -> None:
        self.a.send(1)
        self.a.done(1)

    def test_armed_too_late(self) -> None:
        self.deliver()
        self.b("req_notify_cq", cq=1)
        self.expect()
        self.linger()
        self.expect("error missed-wakeup: 1 completion left in CQ 1 .*came before the CQ was armed")
        self.blames(90, (90, "req_notify_cq"))

    def test_sender_that_is_killed_for_the_hang_is_not_blamed(self) -> None:
        self.deliver()
        self.b("req_notify_cq", cq=1)
        self.linger()
        self.sample("process_end", process=71, status=9)
        self.wait(5 * SECOND)
        self.b("idle")
        self.expect("error missed-wakeup: ")

    def test_armed_too_late_for_a_send(self) -> None:
        self.a.send(1)
        self.b.done(1, "RECV")
        self.a("req_notify_cq", cq=1)
        self.linger()
        self.expect("error missed-wakeup: .*completion of SEND wr_id 0x1 was never polled")
        self.blames(71, (71, "req_notify_cq"))

    def test_solicited_only(self) -> None:
        self.b("req_notify_cq", cq=1, solicited_only=1)
        self.deliver()
        self.linger()
        self.expect("error missed-wakeup likely: .*solicited messages only")

    def test_not_armed_again(self) -> None:
        self.b("req_notify_cq", cq=1)
        self.exchange()
        self.b("cq_event", cq=1)
        self.deliver()
        self.linger()
        self.expect("error missed-wakeup likely: .*not armed again")
        self.b("cq_progress", cq=1, sleepers=1)
        self.expect("error missed-wakeup: .*not armed again.*sleeps in ibv_get_cq_event")

    def test_not_armed_again_by_a_program_that_sleeps_elsewhere(self) -> None:
        for place, found in ("hrtimer_nanosleep", False), ("do_sys_poll", True):
            self.setUp()
            self.b("req_notify_cq", cq=1)
            self.exchange()
            self.b("cq_event", cq=1)
            self.deliver()
            self.sample("process_state", process=90, threads=1)
            self.sample("thread_state", process=90, state="sleeping", waits_in=place)
            self.linger()
            self.expect(*["error missed-wakeup likely: .*not armed again"] * found)

    def test_never_armed(self) -> None:
        self.deliver()
        self.b("cq_progress", cq=1, sleepers=1)
        self.linger()
        self.expect("error missed-wakeup: .*never armed")

    def test_event_that_waits_in_the_channel(self) -> None:
        self.b("req_notify_cq", cq=1)
        self.deliver()
        self.linger()
        self.expect()

    def test_channel_that_is_not_used(self) -> None:
        self.deliver()
        self.linger()
        self.expect()

    def test_server_that_sleeps_rightly(self) -> None:
        self.exchange()
        self.b("req_notify_cq", cq=1)
        self.linger()
        self.expect()


if __name__ == "__main__":
    unittest.main()
