# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up traces of what EFA, mlx5 and switches do, and no device here can be made to."""
import unittest
from errno import EBADF, EINVAL, EOPNOTSUPP
from typing import Any

from story import BUFFER, MS, SECOND, End, Pair, Story


class Efa(Story):
    """One SRD QP, of `a`, that talks to those of `b` and `c`."""

    def setUp(self) -> None:
        super().setUp()
        self.a, self.b, self.c = (self.rank(pid, n) for n, pid in enumerate((71, 90, 95), 1))
        for peer in self.b, self.c:
            self.a("create_ah", ah=peer.pid, pd=1, is_global=1, dgid=peer.gid, ah_port_num=1)
            self.exchange(peer, 1)

    def add(self, host: str, pid: int | None, event: str, /, **fields: Any) -> None:
        super().add(host, pid, event, **{"provider": "efa", "dev": "efa_0", **fields})

    def rank(self, pid: int, number: int) -> End:
        end = End(self, "a", pid, 0)
        end.gid = f"fe80::{number}"
        end("gid", port=1, gid=end.gid)
        end.create(number, qp_type="IBV_QPT_DRIVER")
        end.modify("RESET", "INIT", 0x71, port_num=1, qkey=7)
        end.modify("INIT", "RTR")
        end.modify("RTR", "RTS", 0x10801, rnr_retry=3)
        return end

    def send(self, peer: End, wr_id: int, opcode: str = "SEND", **fields: Any) -> None:
        self.a.send(wr_id, opcode, ah=peer.pid, remote_qpn=peer.qp_num, remote_qkey=7, **fields)

    def exchange(self, peer: End, wr_id: int) -> None:
        peer.recv(wr_id)
        self.send(peer, wr_id)
        peer.done(wr_id, "RECV", src_qp=1)
        self.a.done(wr_id)

    def refuse(self, peer: End) -> None:
        self.send(peer, 6)
        self.a.fail(6, "RNR_RETRY_EXC", vendor_err=10)

    def test_routine_rnr_does_not_hide_the_fault_after_it(self) -> None:
        self.refuse(self.b)
        self.exchange(self.b, 6)
        self.expect("info rnr-exhausted: .*1 send found no receive")
        self.wait(5 * SECOND)
        self.send(self.b, 200, "RDMA_READ", rkey=0x999)
        self.a.fail(200, "REM_ACCESS", vendor_err=7)
        self.expect("error bad-rkey: RDMA_READ .*vendor_err 7 means: the rkey is not registered.*"
                    r"0x999 is not the key of any MR that the peer \(a pid 90\)", "info rnr-exhausted: ")

    def test_rnr_that_never_ends_is_not_cleared_by_another_peer(self) -> None:
        for wr_id in range(10, 14):
            self.refuse(self.b)
            self.wait(SECOND)
            self.exchange(self.c, wr_id)
        self.expect(r"error rnr-exhausted: .*QP 2 \(a pid 90\), had no receive")
        self.blames(90)

    def test_statuses_of_a_dead_peer(self) -> None:
        for opcode, status, vendor_err in (
                ("SEND", "RESP_TIMEOUT", 13), ("SEND", "REM_INV_RD_REQ", 9), ("SEND", "REM_ABORT", 8),
                ("RDMA_READ", "REM_ACCESS", 7), ("RDMA_WRITE", "REM_OP", 14)):
            with self.subTest(status=status):
                self.setUp()
                self.sample("process_end", process=95, status=9)
                self.send(self.c, 6, opcode)
                self.wait(500 * MS)
                self.a.fail(6, status, vendor_err=vendor_err)
                self.expect(f"error peer-gone: .*vendor_err {vendor_err} means.*pid 95, QP 3.* signal 9")
                self.blames(95, (95, "process_end"))

    def test_destroyed_peer(self) -> None:
        self.b.destroy()
        self.send(self.b, 6)
        self.wait(500 * MS)
        self.a.fail(6, "RESP_TIMEOUT", vendor_err=13)
        self.expect("error peer-gone: .*unresponsive.*QP 2 .* was destroyed")

    def test_a_dead_peer_is_not_blamed_for_a_live_one(self) -> None:
        for vendor_err, rule in (13, "connection-lost"), (15, "never-reached"):
            self.setUp()
            self.b.destroy()
            self.send(self.c, 6)
            self.a.fail(6, "RESP_TIMEOUT", vendor_err=vendor_err)
            self.expect(rf"error {rule}: .*no answer from QP 3 \(a pid 95\)")

    def test_stale_rkey_of_one_among_many_peers(self) -> None:
        self.c("dereg_mr", mr=1, lkey=0x100, rkey=0x100)
        self.send(self.c, 6, "RDMA_READ")
        self.a.fail(6, "REM_ACCESS", vendor_err=7)
        self.expect(r"error bad-rkey: .*deregistered by the peer \(a pid 95\)")
        self.blames(95, (95, "dereg_mr"))

    def test_each_kind_of_failure_has_its_finding(self) -> None:
        self.send(self.b, 6, "RDMA_READ")
        self.a.fail(6, "REM_OP", vendor_err=14)
        self.c.destroy()
        self.send(self.c, 7)
        self.a.fail(7, "REM_INV_RD_REQ", vendor_err=9)
        self.expect("error completion-error: .*no AH for this end.*create an AH", "error peer-gone: ")


class Mlx5(Pair):
    def test_rkey_that_may_be_the_providers_own(self) -> None:
        self.connect()
        self.a.send(1, "RDMA_WRITE", rkey=0x200)
        self.a.fail(1, "REM_ACCESS", vendor_err=7)
        self.expect("error bad-rkey likely: (?!.*EFA).*provider's own calls are not recorded")

    def test_dmabuf_probes(self) -> None:
        for length, ret in (0, EOPNOTSUPP), (0, EINVAL), (4096, EBADF), (65536, EBADF):
            self.a.register(0, 0, kind="DMABUF", addr=0, iova=0, length=length, ret=ret)
        self.expect()
        self.a.register(0, 0, kind="DMABUF", addr=0, iova=BUFFER, length=2**21, ret=EBADF)
        self.expect("error call-rejected: ibv_reg_mr failed.*2097152 bytes")

    def test_one_relay_error_of_a_switch(self) -> None:
        self.connect()
        self.exchange()
        self.sample("port_counter", guid=0x10, port=4, name="leaf1", delta=1, interval_ns=SECOND,
                    counter="PortRcvSwitchRelayErrors")
        self.expect()


if __name__ == "__main__":
    unittest.main()
