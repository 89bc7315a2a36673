# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up traces for the rules about the lives of memory and objects."""
import unittest
from typing import Any, Callable

from story import ALL_ACCESS, BUFFER, MS, End, Pair

ENOMEM = 12


class Connected(Pair):
    def setUp(self) -> None:
        super().setUp()
        self.connect()
        self.exchange()


class StaleMr(Connected):
    def unmap(self, **fields: Any) -> None:
        """The second half of b's MR."""
        self.b("mr_unmapped", mr=1, addr=BUFFER + 4096, length=4096, function="free", **fields)

    def write(self, offset: int) -> None:
        self.a.send(2, "RDMA_WRITE", remote_addr=BUFFER + offset)
        self.a.done(2, "RDMA_WRITE")

    def test_only_the_unmapped_part_counts(self) -> None:
        self.unmap()
        self.write(4096 - 64)
        self.expect()
        self.write(4096 - 63)
        self.expect("error stale-mr: .*The peer, .* unmapped 4096 bytes at 0x11000 of MR 1")
        self.blames(90, (90, "mr_unmapped"))

    def test_key_of_a_newer_mr(self) -> None:
        self.unmap()
        self.b("dereg_mr", mr=1, lkey=0x100, rkey=0x100)
        self.b.register(2, 0x100)
        self.write(4096)
        self.expect()

    def test_shared_pages_may_live_on(self) -> None:
        self.unmap(shared=1)
        self.write(4096)
        self.expect("warning stale-mr likely: ")

    def test_later_sge(self) -> None:
        self.unmap()
        self.b.send(3, "RDMA_WRITE", num_sge=2, length=8000)
        for index, offset in enumerate((0, 100)):
            self.b("post_sge", qp_num=18, wr_id=3, index=index, addr=BUFFER + offset, length=4000,
                   lkey=0x100)
        self.b.done(3, "RDMA_WRITE")
        self.expect("error stale-mr: ")

    def test_receive_counts_only_if_its_message_came_later(self) -> None:
        for late in False, True:
            self.setUp()
            self.b.recv(2, addr=BUFFER + 4096)
            if late:
                self.unmap()
            self.a.send(2)
            if not late:
                self.unmap()
            self.b.done(2, "RECV")
            self.a.done(2)
            self.expect(*["error stale-mr: .*a later message met this receive"] * late)


class BufferReused(Connected):
    def change(self, reply: bool = False, **fields: Any) -> None:
        self.a.send(2, "RDMA_WRITE")
        if reply:
            self.b.send(2, "RDMA_WRITE")
        self.wait(MS)
        self.a.done(2, "RDMA_WRITE")
        self.a("buffer_changed", **{"qp_num": 17, "wr_id": 2, "addr": BUFFER, "length": 64,
                                    "age_ns": MS + 3000, "seen_ns": MS, "signalled": 1, **fields})
        if reply:
            self.b.done(2, "RDMA_WRITE")

    def test_after_the_peers_write(self) -> None:
        self.change(reply=True)
        self.expect("info buffer-reused: .*may have answered")

    def test_gravest_is_shown(self) -> None:
        self.change(answered=1)
        self.change(signalled=0)
        self.expect("warning buffer-reused likely: .*At least 2 buffers")


class ForkMisuse(Connected):
    def test_child_destroys_the_qp(self) -> None:
        self.a("child_call", child=72, qp_num=17, call="destroy_qp")
        self.expect("warning fork-misuse: .*pid 72, called ibv_destroy_qp.*_exit")
        self.b.send(2, "RDMA_WRITE")
        self.wait(540 * MS)
        self.b.fail(2, "RETRY_EXC")
        self.expect("error fork-misuse: .*At the peer")

    def test_lost_page(self) -> None:
        self.a("child_lost_page", child=72, mr=1)
        self.expect("warning fork-misuse: .*lacks a page.*MR 1 ")


class Leak(Connected):
    def run_with(self, step: Callable[[int], None], pause: int = 10 * MS) -> None:
        for i in range(100):
            self.exchange(10 + i)
            step(i)
            self.wait(pause)
        self.exchange(200)

    def register(self, i: int, **fields: Any) -> None:
        self.a.register(2 + i, 0x200 + i, **{"addr": BUFFER * (2 + i), "iova": BUFFER * (2 + i),
                                             "access": ALL_ACCESS, **fields})

    def use(self, i: int) -> None:
        self.a.send(5, "RDMA_WRITE", addr=BUFFER * (2 + i), lkey=0x200 + i)
        self.a.done(5, "RDMA_WRITE")

    def test_one_buffer_again_and_again(self) -> None:
        self.run_with(lambda i: self.register(i, addr=BUFFER))
        self.expect("warning leak: live MRs 1 → 101 ")
        self.blames(71)

    def test_brief_run_and_run_with_a_lull(self) -> None:
        def step(i: int) -> None:
            self.register(i, addr=BUFFER)
            self.wait(lull if i == 50 else 0)

        for lull in 0, 5000 * MS:
            self.setUp()
            self.run_with(step, pause=0)
            self.expect("warning leak: live MRs 1 → 101 ")

    def test_few_steps_in_a_brief_run(self) -> None:
        def step(i: int) -> None:
            for j in range(0 if i % 10 else 10):
                self.register(i + j, addr=BUFFER)

        self.run_with(step, pause=0)
        self.expect()

    def test_count_before_the_first_leaked(self) -> None:
        for i in range(100):
            self.register(i, addr=BUFFER)
            self.wait(10 * MS)
        self.expect("warning leak: live MRs 1 → 101 ")

    def test_first_leaked_before_any_connection(self) -> None:
        Pair.setUp(self)
        self.register(100, addr=BUFFER, caller=5)
        self.connect()
        self.run_with(lambda i: self.register(i, addr=BUFFER, caller=5))
        self.expect("warning leak: live MRs 1 → 102")

    def connection_for_each_request(self, same_peer: bool) -> None:
        for i in range(60):
            a, b = self.a, self.b if same_peer else End(self, "a", 100 + i, 3 + i)
            a.create(1000 + i)
            b.create(2000 + i)
            a.connect(b)
            b.connect(a)
            b.recv(1)
            a.send(1)
            b.done(1, "RECV")
            a.done(1)
            self.wait(10 * MS)

    def test_connections_that_are_left_open(self) -> None:
        self.connection_for_each_request(same_peer=False)
        self.expect()
        self.setUp()
        self.connection_for_each_request(same_peer=True)
        self.expect(*["warning leak likely: live QPs .*60 of them idle since a newer one"] * 2)

    def test_cache_that_levels_off(self) -> None:
        self.run_with(lambda i: self.register(i, addr=BUFFER) if i < 60 else None)
        self.expect()

    def test_growing_pool_that_is_all_in_use(self) -> None:
        self.run_with(self.register)
        for i in range(100):
            self.use(i)
        self.expect()

    def test_unconnected_qps_with_their_cqs(self) -> None:
        def step(i: int) -> None:
            self.a("create_cq", cq=2 + i, cqe=63)
            self.a("create_qp", qp=2 + i, qp_num=100 + i, send_cq=2 + i, qp_type="IBV_QPT_RC")

        self.run_with(step)
        self.expect("warning leak: live QPs .*100 of them not connected", "warning leak: live CQs ")

    def test_ahs(self) -> None:
        self.run_with(lambda i: self.a("create_ah", ah=0xA00 + i, dlid=1 + i))
        self.expect()
        self.setUp()
        self.run_with(lambda i: self.a("create_ah", ah=0xA00 + i, dlid=1 + i % 3))
        self.expect("warning leak: live AHs .*97 of them for an address")

    def test_pool_beyond_the_limit_is_no_leak(self) -> None:
        for i in range(31):
            self.register(i)
        self.register(31, ret=ENOMEM, registered=32 * 8192, memlock_limit=32 * 8192)
        self.expect("error memlock: ")

    def test_limit_on_qps(self) -> None:
        for i in range(63):
            self.exchange(10 + i)
            self.a("create_qp", qp=2 + i, qp_num=100 + i, qp_type="IBV_QPT_RC")
        self.a("create_qp", qp_type="IBV_QPT_RC", ret=22)
        self.expect("error leak: ibv_create_qp failed.*63 of them not connected.*allows 64")


if __name__ == "__main__":
    unittest.main()
