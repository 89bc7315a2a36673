#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the rules and the report make of DevX's commands and of sampled queues."""
import unittest
from errno import EREMOTEIO
from typing import Any

from job_stories import Job
from story import BUFFER, MS, SECOND, SIGNALED, End, Story

UNKNOWN = 2**32 - 1
SAMPLED = "info unseen-data-path: .*only sampled"


def sample(end: End, **fields: Any) -> None:
    end("qp_sample", **{"qp": end.serial, "qp_num": end.qp_num, "sends_accuracy": "EXACT",
                        "arrivals_accuracy": "EXACT", "errors_seen": 1, **fields})


def refuse(end: End, command: str, **fields: Any) -> None:
    end("devx_refused", command=command, ret=EREMOTEIO, status=3, status_text="bad parameter",
        syndrome=0x5E0503, **fields)


class Direct(Story):
    def setUp(self) -> None:
        super().setUp()
        self.a, self.b = End(self, "a", 71, 1), End(self, "a", 90, 2)
        self.a.create(17, origin="DEVX")
        self.b.create(18, origin="DEVX")

    def connect(self, **path: Any) -> None:
        self.a.connect(self.b, **path)
        self.b.connect(self.a)
        sample(self.a)
        sample(self.b)

    def fail_write(self, status: str, **fields: Any) -> None:
        self.a("sampled_failure", **self.a.request(5, {
            "opcode": "IBV_WR_RDMA_WRITE", "rkey": 0x100, "remote_addr": BUFFER, "found": 1,
            "successes": 5, "late_ns": 2 * MS, **fields}))
        self.a.fail(5, status)

    def test_refused_connection(self) -> None:
        refuse(self.a, "INIT2RTR_QP", qp_num=17)
        self.expect("error devx-refused: DevX INIT2RTR_QP failed: bad parameter, status 0x3, "
                    "syndrome 0x5e0503")
        self.blames(71)

    def test_probing(self) -> None:
        refuse(self.a, "QUERY_LAG", opcode=0x842, query=1)
        refuse(self.a, "CREATE_MKEY", opcode=0x200)
        self.connect()
        self.expect("info devx-refused: DevX CREATE_MKEY .*went on without it")

    def test_counts(self) -> None:
        self.connect()
        sample(self.a, sends=1000, successes=20, outstanding=8, sends_accuracy="ESTIMATE")
        sample(self.b, sends=3, outstanding=UNKNOWN, arrivals_accuracy="UNKNOWN")
        a, b = self.expect(SAMPLED + ".*some counts are estimates", SAMPLED)["qps"]
        keys = ("posted", "completed", "sampled", "exact", "bytes", "max_depth")
        self.assertEqual([a["sends"][key] for key in keys], [1000, 992, True, False, None, None])
        self.assertEqual([b["sends"][key] for key in keys], [3, None, True, True, None, None])
        self.assertIsNone(b["recvs"]["completed"])

    def test_queues_in_a_gpu(self) -> None:
        self.connect()
        sample(self.a, sends_accuracy="UNKNOWN", arrivals_accuracy="UNKNOWN", errors_seen=0)
        sends = self.expect("warning unseen-data-path: .*could not be read")["qps"][0]["sends"]
        self.assertEqual((sends["posted"], sends["errors"]), (None, None))

    def test_connection_rules_apply(self) -> None:
        self.connect(rq_psn=7)
        self.expect("(warning|error) psn-mismatch")

    def test_range_of_a_devx_key(self) -> None:
        self.b.register(2, 0x200, kind="DEVX", addr=0)
        self.connect()
        self.fail_write("REM_ACCESS", rkey=0x200, remote_addr=BUFFER + 8160)
        self.expect("error bad-rkey: RDMA_WRITE at index 5: .*32 bytes past the end", SAMPLED)

    def test_range_of_a_umr_key_is_not_known(self) -> None:
        self.b.register(2, 0x200, kind="UMR", length=0, access=0)
        self.connect()
        self.fail_write("REM_ACCESS", rkey=0x200)
        self.expect("error bad-rkey likely: .*all that is needed to check the key", SAMPLED)

    def test_key_released_after_the_last_good_look(self) -> None:
        self.connect()
        self.wait(10 * MS)
        self.b("dereg_mr", mr=1, lkey=0x100, rkey=0x100)
        self.fail_write("REM_ACCESS", remote_addr=BUFFER + 8160)
        self.expect("error bad-rkey: .*32 bytes past the end", SAMPLED)

    def stall(self, waiting_ns: int) -> None:
        self.connect()
        self.wait(waiting_ns)
        sample(self.a, sends=9, outstanding=4, signaled=2, waiting_ns=waiting_ns, oldest_wr_id=6,
               oldest_opcode="IBV_WR_RDMA_READ", oldest_send_flags=SIGNALED)
        self.wait(3 * SECOND)
        self.a.destroy()

    def test_stalled_queue(self) -> None:
        self.stall(SECOND)
        self.expect("warning stuck: RDMA_READ at index 6: .*adapter has written no completion",
                    SAMPLED)

    def test_wait_that_no_sample_vouches_for(self) -> None:
        self.stall(20 * MS)
        self.expect(SAMPLED)


class SampledJob(Job):
    """Its rounds show no polls, so the recorder's look at the threads must stand in for them."""

    def stand_still(self, asleep: int | None = None, looked_at: bool = True) -> None:
        for _ in range(8):
            self.wait(500 * MS)
            for rank in self.ranks:
                rank.round(False, sampled=2)
        for number, rank in enumerate(self.ranks if looked_at else ()):
            rank.seen("process_state", threads=2, running=int(number != asleep))

    def test_one_rank_sleeps(self) -> None:
        self.ring(5)
        self.ask(1, 2, taken=True)
        self.stand_still(asleep=2)
        self.expect("error hang: rank 2 .*Sampling shows no traffic since.*is taken to wait")
        self.blames(102)

    def test_all_compute(self) -> None:
        self.ring(5)
        self.stand_still()
        self.expect()

    def test_all_run_and_one_awaits_an_answer(self) -> None:
        self.ring(5)
        self.ask(1, 2, taken=True)
        self.stand_still()
        self.expect("warning hang likely: .*they may all be computing")

    def test_threads_are_not_known(self) -> None:
        self.ring(5)
        self.ask(1, 2, taken=True)
        self.stand_still(looked_at=False)
        self.expect()


if __name__ == "__main__":
    unittest.main()
