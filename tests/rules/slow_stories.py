#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Slow jobs, made up so that every time is known: stragglers, slow paths and drifting clocks."""
import json
import unittest
from typing import Any, Callable, Iterable

from story import MS, SECOND, End, Json, Story

US = 1000
Pairs = list[tuple[int, int]]


def ring(count: int) -> Pairs:
    return [(rank, (rank + 1) % count) for rank in range(count)]


def everyone(count: int) -> Pairs:
    return [(one, other) for one in range(count) for other in range(count) if one != other]


class Job(Story):
    """Ranks with a host each, and each with its own place in time."""

    def launch(self, count: int, pairs: Pairs, ahead: int = 8) -> None:
        """So many receives are kept posted `ahead`."""
        self.setUp()
        self.ends = []
        for rank in range(count):
            self.ends.append(End(self, f"node{rank}", 100 + rank, 1 + rank))
            state = next(line for line in reversed(self.lines) if line["event"] == "state_process")
            state.update(rank=rank, world_size=count)
        self.qps: dict[tuple[int, int], int] = {}
        for one, other in sorted({(min(pair), max(pair)) for pair in pairs}):
            for rank, peer in (one, other), (other, one):
                self.qps[rank, peer] = 17 + self.ends[rank].serial
                self.ends[rank].create(self.qps[rank, peer], max_send_wr=1024)
            self.ends[one].connect(self.ends[other])
            self.ends[other].connect(self.ends[one])
        for sender, receiver in pairs * ahead:
            self.ends[receiver].recv(0, qp_num=self.qps[receiver, sender])
        self.times = [self.now] * count
        self.serial = 0
        self.transit: Callable[[int, int], int] = lambda sender, receiver: 50 * US
        self.signalled, self.datagrams = True, False

    def act(self, rank: int, peer: int, verb: str, *arguments: Any, **fields: Any) -> None:
        self.now = self.times[rank]
        if self.datagrams:
            fields.update({"send": {"ah": 1 + peer, "remote_qpn": 900 + peer, "remote_qkey": 1},
                           "recv": {"length": 104}, "done": {"byte_len": 104, "src_qp": 900 + peer}}[verb])
        getattr(self.ends[rank], verb)(*arguments, qp_num=self.qps[rank, peer], **fields)
        self.times[rank] = self.now

    def exchange(self, pairs: Pairs, opcode: str = "SEND") -> None:
        """Each rank posts its sends, and then polls until all are complete."""
        self.serial += 1
        due = []
        for sender, receiver in pairs:
            self.act(sender, receiver, "send", self.serial, opcode, send_flags=2 * self.signalled)
            arrival = self.now + self.transit(sender, receiver)
            if opcode == "SEND":
                due.append((arrival, receiver, sender, "RECV"))
            if self.signalled:
                due.append((arrival + 5 * US, sender, receiver, opcode))
        for arrival, rank, peer, kind in sorted(due):
            self.times[rank] = max(self.times[rank], arrival)
            self.act(rank, peer, "done", 0 if kind == "RECV" else self.serial, kind)
            if kind == "RECV":
                self.act(rank, peer, "recv", 0)

    def steps(self, count: int, pairs: Pairs, work: Callable[[int, int], float], rounds: int = 1,
              opcode: str = "SEND") -> None:
        """`work` gives a rank's milliseconds in a step."""
        for step in range(count):
            for rank, _ in enumerate(self.ends):
                self.times[rank] += int(work(rank, step) * MS) + (rank * 7 + step * 13) % 50 * US
            for _ in range(rounds):
                self.exchange(pairs, opcode)

    def skew(self, ppm: Iterable[int]) -> None:
        for rank, rate in enumerate(ppm):
            for line in self.lines:
                if line["host"] == f"node{rank}":
                    line["elapsed_ns"] += rank * 5 * SECOND + line["elapsed_ns"] * rate // 10**6

    def report(self, *options: str) -> Json:
        self.lines.sort(key=lambda line: int(line["elapsed_ns"]))
        return super().report(*options)


class Stragglers(Job):
    def test_waits_are_followed_to_their_start(self) -> None:
        self.launch(6, ring(6))
        self.steps(40, ring(6), lambda rank, step: 102 if rank == 2 else 2, rounds=5)
        job = self.expect(
            r"warning straggler: rank 2 \(node2 pid 102\) kept the others waiting for 3.99 s of 3.99 s "
            r"It spent 102 ms between receiving and sending in each of 39 steps; the median "
            r"rank spent 2.* ms\..*1 waited for it directly, and 4 through others")["job"]
        self.blames(102)
        first, *others = job["ranks"]
        self.assertEqual(first["rank"], 2)
        self.assertAlmostEqual(first["caused_ns"], 5 * 39.5 * 100 * MS, delta=400 * MS)
        for rank in job["ranks"]:
            self.assertEqual(rank["own_ns"] + rank["waiting_ns"] + rank["transit_ns"],
                             rank["last_ns"] - rank["first_ns"])
        for rank in others:
            self.assertAlmostEqual(rank["own_ns"], 80 * MS, delta=8 * MS)
            self.assertLess(rank["caused_ns"], 20 * MS)

    def test_since_when_and_until_when(self) -> None:
        self.launch(4, ring(4))
        self.steps(90, ring(4), lambda rank, step: 40 if rank == 1 and 30 <= step < 60 else 20, 3)
        self.expect(r"warning straggler: rank 1 .*each of 30 steps.*slow since 0\.6\d* s; before "
                    r"that it spent 20.* ms\. It recovered at 1\.8")

    def test_datagrams_of_the_setup_make_no_other_role(self) -> None:
        self.launch(4, ring(4))
        for rank, end in enumerate(self.ends):
            end.open_datagram(900, 1)
            for number in range(3 if rank == 2 else 12):
                end.send(number, qp_num=900, send_flags=0)
        self.times = [self.now] * 4
        self.steps(20, ring(4), lambda rank, step: 100 if rank == 2 else 0)
        self.expect("warning straggler: rank 2 ")

    def test_resending_is_waiting(self) -> None:
        self.launch(3, ring(3))
        self.steps(10, ring(3), lambda rank, step: 1)
        self.now = began = max(self.times)
        end = self.ends[0]
        end.open_datagram(900, 1)
        for number in range(12):
            self.wait(300 * MS)
            end("progress", dev="", empty_polls=1000 * (number + 1), counted_ns=self.now - began,
                still_ns=self.now - began, next_ms=300)
            end.send(number, qp_num=900, send_flags=0)
        first = next(time for time in self.report()["job"]["ranks"] if time["rank"] == 0)
        self.assertGreater(first["waiting_ns"], 3 * SECOND)

    def test_two_of_many(self) -> None:
        self.launch(8, ring(8))
        self.steps(20, ring(8), lambda rank, step: {3: 44, 6: 40}.get(rank, 20), rounds=7)
        self.expect("warning straggler: rank [36] .*1 of the others is about as slow")

    def test_culprit_is_not_in_the_trace(self) -> None:
        for work, patterns in (40, ["warning straggler likely: rank 3 kept the others"]), (20, []):
            self.launch(5, everyone(5))
            self.steps(20, everyone(5), lambda rank, step: work if rank == 3 else 20)
            self.lines = [line for line in self.lines if line["host"] != "node3"]
            self.expect(*patterns)

    def test_what_is_no_straggler(self) -> None:
        works: dict[str, Callable[[int, int], float]] = {
            "a shared pause": lambda rank, step: 3000 if step == 10 else 20,
            "a slow start": lambda rank, step: 3000 if (rank, step) == (1, 0) else 20,
            "a few pauses": lambda rank, step: 500 if rank == 1 and step % 8 == 1 else 20,
            "each in turn": lambda rank, step: 60 if rank == step % 4 else 20,
            "all turn slow": lambda rank, step: 60 if step > 20 else 20,
            "lost time slices": lambda rank, step: 5 if rank == 1 else 1,
        }
        for name, work in works.items():
            with self.subTest(name):
                self.launch(4, ring(4))
                self.steps(40, ring(4), work, rounds=3)
                self.expect()

    def test_a_server_is_set_only_against_its_past(self) -> None:
        star = [pair for pair in everyone(5) if 0 in pair]
        self.launch(5, star)
        self.steps(40, star, lambda rank, step: 20 if rank else 50)
        self.expect()
        self.launch(5, star)
        self.steps(40, star, lambda rank, step: 20 if rank or step < 20 else 50)
        self.expect("warning straggler: rank 0 .*slow since")

    def test_ranks_beyond_a_power_of_two(self) -> None:
        """In an allreduce of five, rank 1 stands in for rank 0, and so each has traffic of its own."""
        rounds = [[(0, 1)], [(1, 2), (2, 1), (3, 4), (4, 3)], [(1, 3), (3, 1), (2, 4), (4, 2)], [(1, 0)]]
        for culprit, likely in (0, " likely"), (1, " likely"), (2, ""):
            self.launch(5, sum(rounds, []))
            for _ in range(20):
                self.steps(1, [], lambda rank, step: 100 if rank == culprit else 1)
                for pairs in rounds:
                    self.exchange(pairs)
            self.expect(f"warning straggler{likely}: rank {culprit} ")

    def test_the_middle_of_three_ranks(self) -> None:
        """Working after the others, as a master does, is its job."""
        rounds = [[(0, 1)], [(1, 2), (2, 1)], [(1, 0)]]
        for beside, after, patterns in (100, 0, ["warning straggler likely: rank 1 "]), (0, 100, []):
            self.launch(3, sum(rounds, []))
            for _ in range(20):
                self.steps(1, [], lambda rank, step: beside if rank == 1 else 5)
                self.exchange(rounds[0])
                self.times[1] += after * MS
                for pairs in rounds[1:]:
                    self.exchange(pairs)
            self.expect(*patterns)

    def test_a_root_among_equals_is_set_against_its_traffic(self) -> None:
        for extra, patterns in (2, ["warning straggler likely: rank 0 .*out of proportion"]), (12, []):
            self.launch(5, everyone(5))
            for _ in range(20):
                self.steps(1, everyone(5), lambda rank, step: 10 if rank else 45)
                for _ in range(extra):
                    self.exchange([pair for pair in everyone(5) if 0 in pair])
            self.expect(*patterns)

    def test_servers_with_far_more_to_do(self) -> None:
        one = [pair for pair in everyone(6) if 0 in pair]
        two = [pair for pair in everyone(6) if min(pair) < 2 <= max(pair)]
        for pairs in one, two + 2 * [pair for pair in two if 1 in pair]:
            self.launch(6, pairs)
            self.steps(20, pairs, lambda rank, step: 1 if rank else 100)
            self.expect()

    def test_the_root_of_a_tree_works_after_the_others(self) -> None:
        levels = [[(3, 1)], [(1, 0), (2, 0)]]
        down = [[(parent, child) for child, parent in level] for level in reversed(levels)]
        for beside, after, patterns in (0, 50, []), (50, 0, ["warning straggler: rank 0 "]):
            self.launch(4, sum(levels + down, []))
            for _ in range(20):
                self.steps(1, [], lambda rank, step: 5 if rank else beside)
                for pairs in levels:
                    self.exchange(pairs)
                self.times[0] += after * MS
                for pairs in down:
                    self.exchange(pairs)
            self.expect(*patterns)

    def use_datagrams(self, count: int) -> None:
        self.launch(count, [])
        for rank, end in enumerate(self.ends):
            end.open_datagram(900 + rank, 1)
            for peer in range(count):
                end("create_ah", ah=1 + peer, dlid=1 + peer)
                self.qps[rank, peer] = 900 + rank
                end.recv(0, length=104)
        self.times = [self.now] * count
        self.datagrams = True

    def test_a_root_that_reduces_and_broadcasts(self) -> None:
        """Ranks 2 and 3 also talk to each other, which closes a loop."""
        up = [[(7, 3)], [(3, 1), (5, 1), (6, 2)], [(1, 0), (2, 0), (4, 0)]]
        down = [[(parent, child) for child, parent in level] for level in reversed(up)] + [[(2, 3), (3, 2)]]
        for datagrams, work in (True, 5), (True, 0), (False, 5):
            for slow, patterns in (0, []), (4, ["warning straggler.*: rank 4 "]):
                if datagrams:
                    self.use_datagrams(8)
                else:
                    self.launch(8, sum(up + down, []))
                for _ in range(20):
                    self.steps(1, [], lambda rank, step: 50 if rank and rank == slow else work)
                    for pairs in up:
                        self.exchange(pairs)
                    self.times[0] += 0 if slow else 50 * MS
                    for pairs in down:
                        self.exchange(pairs)
                with self.subTest(datagrams=datagrams, work=work, slow=slow):
                    self.expect(*patterns)

    def test_neighbours_in_a_line_have_no_root(self) -> None:
        line = [pair for pair in everyone(4) if abs(pair[0] - pair[1]) == 1]
        self.launch(4, line)
        self.steps(20, line, lambda rank, step: 100 if rank == 2 else 0)
        self.expect("warning straggler: rank 2 ")

    def test_stages_with_different_work(self) -> None:
        chain = ring(5)[:-1]
        self.launch(5, chain, ahead=40)
        self.steps(40, chain, lambda rank, step: (5, 12, 40, 8, 20)[rank])
        self.expect()


class Paths(Job):
    def run_with(self, slow: Callable[[int, int], bool], opcode: str = "SEND") -> None:
        self.launch(5, everyone(5))
        self.transit = lambda sender, receiver: 20 * MS if slow(sender, receiver) else 50 * US
        self.steps(30, everyone(5), lambda rank, step: 10, opcode=opcode)

    def slow_paths(self) -> list[str]:
        return [" ".join([finding["summary"], *finding["evidence"]])
                for finding in self.report()["findings"] if finding["rule"] == "slow-path"]

    def test_pair(self) -> None:
        self.run_with(lambda *pair: pair == (1, 3))
        self.expect(r"warning slow-path: the path from rank 1 \(node1 pid 101\) to rank 3 .* 30 sends "
                    r"of 64 B .* took 20 ms each")
        self.blames(101)
        self.run_with(lambda *pair: set(pair) == {1, 3})
        self.expect("warning slow-path: the path between rank [13] .* and rank [13] ")

    def test_port(self) -> None:
        for slow in (lambda *pair: 2 in pair), (lambda *pair: pair[0] == 2), (lambda *pair: pair[1] == 2):
            self.run_with(slow)
            self.expect(r"warning slow-path: mlx5_0 port 1 of rank 2 \(node2 pid 102\) is \d+ times")
            self.blames(102)

    def test_port_in_a_ring_of_three(self) -> None:
        self.launch(3, ring(3))
        self.transit = lambda *pair: 20 * MS if 2 in pair else 50 * US
        self.steps(30, ring(3), lambda rank, step: 10, rounds=2)
        self.expect("warning slow-path: mlx5_0 port 1 of rank 2 ")

    def test_all_are_slow(self) -> None:
        self.run_with(lambda *pair: True)
        self.expect()

    def test_writes_complete_at_one_end_only(self) -> None:
        self.run_with(lambda *pair: pair == (1, 3), "RDMA_WRITE")
        self.assertRegex(self.slow_paths()[0], "^the path from rank 1 .*likely, not certain")
        self.run_with(lambda *pair: pair[0] == 1, "RDMA_WRITE")
        self.assertEqual(self.slow_paths(), [])


class Unsignalled(Job):
    def loop(self) -> None:
        self.launch(2, everyone(2))
        self.signalled = False
        self.steps(200, everyone(2), lambda rank, step: 20)

    def test_a_steady_loop_is_plotted_as_one(self) -> None:
        self.loop()
        self.signalled = True
        self.exchange(everyone(2))
        series = self.expect()["series"]
        for name in "sends", "delivered":
            self.assertEqual(sum(series[name]), 402)
            self.assertLessEqual(max(series[name]), 8)

    def test_delivered_but_never_completed(self) -> None:
        self.loop()
        self.act(0, 1, "send", 999, send_flags=0)
        report = self.expect()
        sends = report["totals"]["sends"]
        self.assertEqual([sends[name] for name in ("posted", "completed", "bytes", "delivered", "delivered_bytes")],
                         [401, 0, 0, 400, 400 * 64])
        self.assertEqual((sum(report["series"]["sends"]), sum(report["series"]["delivered"])), (0, 400))


class LongJobs(Job):
    RATES = 0, 50, -50, 20

    def test_drift_is_followed(self) -> None:
        for pack in [], ["--pack"]:
            self.launch(4, ring(4))
            self.steps(100, ring(4), lambda rank, step: 2000, rounds=3)
            self.skew(self.RATES)
            report = self.report(*pack)
            self.assertEqual(report["findings"], [])
            hosts = {host["host"]: host for host in report["hosts"]}
            for rank, rate in enumerate(self.RATES):
                host = hosts[f"node{rank}"]
                self.assertAlmostEqual(host["clock_drift_ppb"] - hosts["node0"]["clock_drift_ppb"],
                                       -1000 * rate, delta=1000)
                self.assertLess(host["clock_error_ns"], 500 * US)
            for time in report["job"]["ranks"]:
                self.assertLess(time["transit_ns"], 300 * 200 * US)

    def test_findings_hold_when_clocks_drift(self) -> None:
        self.launch(4, ring(4))
        self.steps(40, ring(4), lambda rank, step: 2000 if rank == 3 else 1000, rounds=3)
        self.skew(self.RATES)
        self.expect("warning straggler: rank 3 ")

    def test_a_peer_among_thousands_with_its_number(self) -> None:
        ends = [End(self, "a", 1 + i, 1 + i) for i in range(4400)]
        for end in ends:
            end.create(17)
        ends[0].connect(ends[-1])
        for end in ends[1:-1]:
            end.connect(ends[1], dlid=9999)
        ends[-1].connect(ends[0])
        report = self.report()
        self.assertEqual([qp["peer"]["pid"] for qp in report["qps"] if qp["peer"]], [4400, 1])
        self.assertEqual(report["unsearched_qps"], 0)


def print_example() -> None:
    """A ring with a straggler, as input for mktrace."""
    job = Job()
    job.launch(6, ring(6))
    job.steps(20, ring(6), lambda rank, step: 50 if rank == 2 else 20, rounds=5)
    for line in sorted(job.lines, key=lambda line: int(line["elapsed_ns"])):
        print(json.dumps(line))


if __name__ == "__main__":
    unittest.main()
