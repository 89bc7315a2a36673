# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What happens in the middle of a long run, far from the requests that a digest keeps anyway."""
import tempfile
import unittest

import digests
import slow_stories
from mktrace import write_trace
from story import MS, End, Json, Story


class Thinned(Story):
    def digest_report(self) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            write_trace(folder + "/t", self.lines)
            digests.run("ibvtrace", "digest", "--keep=0", "-o", folder + "/d", folder + "/t")
            report = digests.report_of(folder + "/d")
        self.assertEqual(report["digests"]["thinned"], 1)
        return report


class Clocks(Thinned):
    def test_samples_tie_the_clocks(self) -> None:
        """The last requests of each are with nobody, so only the samples are left."""
        skew = 5000 * MS
        a, b = End(self, "a", 71, 1), End(self, "b", 90, 2, skew)
        a.create(17)
        b.create(18)
        self.wait(50 * MS)
        a.connect(b)
        b.connect(a)
        self.wait(300 * MS)
        for wr_id in range(1, 100):
            for sender, receiver in (a, b), (b, a):
                receiver.recv(wr_id)
                sender.send(wr_id)
                receiver.done(wr_id, "RECV")
                sender.done(wr_id)
            self.wait(MS)
        for wr_id in range(100, 140):
            a.recv(wr_id)
            b.recv(wr_id)
        first, second = self.digest_report()["hosts"]
        self.assertLess(second["clock_error_ns"], 5000)
        self.assertAlmostEqual(first["clock_offset_ns"] - second["clock_offset_ns"], skew, delta=5000)

    def test_a_checkpoint_follows_the_drift(self) -> None:
        """The first post is known by its age, on a fast clock. It came 1 ms after the peer's RTR."""
        a, b = End(self, "a", 71, 1), End(self, "b", 90, 2)
        a.create(17)
        b.create(18)
        b.connect(a)
        a.connect(b)
        for wr_id in range(1, 200):
            self.wait(MS if wr_id == 1 else 500 * MS)
            for sender, receiver in (b, a), (a, b):
                receiver.recv(wr_id)
                sender.send(wr_id)
                receiver.done(wr_id, "RECV")
                sender.done(wr_id)
        for line in self.lines:
            if line["host"] == "b":
                line["elapsed_ns"] += line["elapsed_ns"] // 10**4
        report = self.digest_report()
        self.assertAlmostEqual(report["hosts"][1]["clock_drift_ppb"], -10**5, delta=1000)
        self.assertEqual(report["findings"], [])


class LatePolls(Thinned):
    def bottlenecks(self, lay: int) -> list[Json]:
        """A server sleeps for 10 ms before each of 50 requests, which came `lay` before its poll."""
        a, b = End(self, "a", 71, 1), End(self, "a", 90, 2)
        a.create(17)
        b.create(18)
        a.connect(b)
        b.connect(a)
        a("cpu_time", running_ns=1)
        for wr_id in range(100):
            a.recv(wr_id)
        for wr_id in range(50):
            self.wait(10 * MS - lay)
            b.send(wr_id)
            b.done(wr_id)
            self.wait(lay)
            a.done(wr_id, "RECV")
            a.send(wr_id, "RDMA_WRITE", send_flags=0)
        a("progress")
        a("cpu_time", running_ns=MS)
        return list(self.digest_report()["bottlenecks"])

    def test_messages_lie_in_the_cq(self) -> None:
        (found,) = self.bottlenecks(6 * MS)
        self.assertEqual((found["kind"], found["pid"]), ("late-polling", 71))
        self.assertAlmostEqual(found["cost_ns"], 300 * MS, delta=10 * MS)

    def test_an_idle_server(self) -> None:
        self.assertEqual(self.bottlenecks(0), [])


class Regions(Thinned):
    def test_a_stale_key_among_many(self) -> None:
        a, b = End(self, "a", 71, 1), End(self, "b", 90, 2)
        a.create(17)
        b.create(18)
        a.connect(b)
        b.connect(a)
        b("dereg_mr", mr=1, pd=1, lkey=0x100, rkey=0x100)
        a.send(1, "RDMA_WRITE")
        a.fail(1, "REM_ACCESS")
        for mr in range(2, 100):
            b.register(mr, mr << 8)
            b("dereg_mr", mr=mr, pd=1, lkey=mr << 8, rkey=mr << 8)
        first = self.digest_report()["findings"][0]
        self.assertEqual((first["rule"], first["likely"]), ("bad-rkey", True))
        self.assertRegex(" ".join(first["evidence"]), "as far as its digest shows.*the trace on b has")


class Datagrams(Thinned):
    def setUp(self) -> None:
        super().setUp()
        self.a, self.b = End(self, "a", 71, 1), End(self, "a", 90, 2)
        self.a.open_datagram(17, 5)
        self.b.open_datagram(18, 5)
        self.a("create_ah", ah=1, pd=1, dlid=2, ah_port_num=1)

    def send(self, length: int = 64) -> None:
        self.a.send(1, ah=1, remote_qpn=18, remote_qkey=5, length=length)
        self.a.done(1)

    def exchange(self) -> None:
        for _ in range(50):
            self.b.recv(1, length=256)
            self.send()
            self.b.done(1, "RECV", byte_len=104, src_qp=17)

    def test_a_message_that_is_too_long(self) -> None:
        self.exchange()
        self.b.recv(1, length=256)
        self.send(256)
        self.b.fail(1, "LOC_LEN")
        for _ in range(50):
            self.send()
        first = self.digest_report()["findings"][0]
        self.assertEqual(digests.verdict(first),
                         ["error", "recv-too-small", False, {"host": "a", "pid": 90, "rank": None}])

    def test_a_drop_is_left_to_the_traces(self) -> None:
        self.exchange()
        self.assertNotIn("unreliable", " ".join(self.digest_report()["digests"]["limits"]))
        self.send()
        self.wait(200 * MS)
        self.exchange()
        self.assertIn("Not all unreliable messages to pid 90 were received",
                      self.digest_report()["digests"]["limits"][-1])


class Stragglers(Thinned, slow_stories.Job):
    def culprits(self, slow_ms: float) -> list[int]:
        pairs = slow_stories.ring(4)
        self.launch(4, pairs)
        self.steps(400, pairs, lambda rank, step: slow_ms if rank == 2 else 1)
        self.expect("warning straggler: rank 2")
        return [finding["culprit"]["rank"] for finding in self.digest_report()["findings"]]

    def test_a_small_excess_may_be_an_error_of_sampling(self) -> None:
        self.assertEqual(self.culprits(1.8), [])

    def test_a_large_one_is_not(self) -> None:
        self.assertEqual(self.culprits(3), [2])


if __name__ == "__main__":
    unittest.main()
