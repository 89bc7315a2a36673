#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the rules and the report make of DevX's commands and of sampled queues."""
import unittest
from errno import EREMOTEIO
from typing import Any

from job_stories import Job
from slow_stories import Pairs, everyone, ring
from story import BUFFER, MS, SECOND, SIGNALED, End, Story

UNKNOWN = 2**32 - 1
SAMPLED = "info unseen-data-path: .*only sampled"
DOUBLING = [[(rank, rank ^ bit) for rank in range(4)] for bit in (1, 2)]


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


class SampledSteps(Job):
    """Messages arrive as they are sent, and show in the next round, as the sampler gives them."""

    def play(self, phases: list[Pairs], work: list[int], steps: int = 12, **fields: Any) -> None:
        """In a step each rank works for its milliseconds, and then sends and waits in each phase."""
        self.setUp()
        self.launch(len(work), sorted({(min(pair), max(pair)) for pair in sum(phases, [])}))
        times, messages = [0] * len(work), []
        for _ in range(steps):
            times = [time + more for time, more in zip(times, work)]
            for phase in phases:
                sent = [(times[sender], sender, receiver) for sender, receiver in phase]
                messages += sent
                for time, _, receiver in sent:
                    times[receiver] = max(times[receiver], time + 1)
        began = self.now
        for tick in range(max(times) // 100 + 2):
            for number, rank in enumerate(self.ranks):
                now = 100 * tick + 13 * number
                self.now = began + now * MS
                seen = [message[1:] for message in messages if message[0] < now]
                for peer, link in rank.links.items():
                    sample(rank, **link, **fields, sends=seen.count((number, peer)),
                           arrivals=seen.count((peer, number)))
                rank.round(False, sampled=len(rank.links))

    def stragglers(self) -> list[tuple[int, bool]]:
        return [(finding["culprit"]["rank"], finding["likely"])
                for finding in self.report()["findings"] if finding["rule"] == "straggler"]

    def test_long_steps(self) -> None:
        for phases in [ring(4)] * 6, [everyone(4)], DOUBLING:
            for culprit in 0, 2:
                self.play(phases, [1000 if rank == culprit else 500 for rank in range(4)])
                self.assertEqual(self.stragglers(), [(culprit, True)])
        self.expect(r"warning straggler likely: rank 2 .*each of 11 steps.* about [45]\d\d ms .*rests on sampling",
                    SAMPLED)

    def test_waiting_for_an_answer_and_then_working(self) -> None:
        self.play([ring(4)] * 3, [1200, 1000, 1000, 1000])
        self.assertEqual(self.stragglers(), [])
        inner = [[((1, 3, 4, 5)[one], (1, 3, 4, 5)[other]) for one, other in phase] for phase in DOUBLING]
        for culprit, named in (0, []), (4, [(4, True)]):
            self.play([[(0, 1), (2, 3)], *inner, [(1, 0), (3, 2)]],
                      [1000 if rank == culprit else 600 for rank in range(6)])
            self.assertEqual(self.stragglers(), named)

    def test_too_coarse(self) -> None:
        self.play(DOUBLING, [50, 50, 150, 50], steps=60)
        self.assertEqual(self.stragglers(), [])
        self.play(DOUBLING, [500, 500, 1000, 500], steps=6)
        self.assertEqual(self.stragglers(), [])
        for count in "sends_accuracy", "arrivals_accuracy":
            self.play(DOUBLING, [500, 500, 1000, 500], 12, **{count: "UNKNOWN"})
            self.assertEqual(self.stragglers(), [])

    def test_what_is_no_straggler(self) -> None:
        up = [[(3, 1)], [(1, 0), (2, 0)]]
        jobs = {
            "all alike": (DOUBLING, [900, 930, 960, 990]),
            "a server": ([[(i, 0) for i in (1, 2, 3)], [(0, i) for i in (1, 2, 3)]], [1000, 300, 300, 300]),
            "a tree's root": (up + [[(0, 1), (0, 2)], [(1, 3)]], [1000, 300, 300, 300]),
            "a pipeline": ([[pair] for pair in ring(4)[:-1]], [300, 1000, 500, 100]),
        }
        for name, (phases, work) in jobs.items():
            with self.subTest(name):
                self.play(phases, work)
                self.assertEqual(self.stragglers(), [])


if __name__ == "__main__":
    unittest.main()
