# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up traces for the bottlenecks: each kind, and the healthy runs that look like it."""
import subprocess
import tempfile
import unittest
from typing import Any

from mktrace import write_trace
from story import BUFFER, MS, SECOND, End, Json, Story

US = 1000
KIB, MIB = 2**10, 2**20
# 4X EDR, which is 100 Gbit/s.
PORT = {"port": 1, "state": "IBV_PORT_ACTIVE", "active_width": 2, "active_speed": 32,
        "active_mtu": "IBV_MTU_4096", "max_mtu": "IBV_MTU_4096"}


def write(end: End, wr_id: int, length: int, **fields: Any) -> None:
    end.send(wr_id, "RDMA_WRITE", length=length, **fields)


def written(end: End, wr_id: int) -> None:
    end.done(wr_id, "RDMA_WRITE")


class Run(Story):
    def pair(self, number: int = 0, host: str = "a", room: int = 64, port: Json | None = None,
             **path: Any) -> tuple[End, End]:
        """A sender on `host`, and its peer on a host of its own."""
        a = End(self, host, 100 + number, 10 + number)
        b = End(self, f"peer{number}", 200 + number, 50 + number)
        for end, qp_num in (a, 17 + 2 * number), (b, 18 + 2 * number):
            end("port", **{**PORT, "lid": end.lid, **(port or {})})
            end.create(qp_num, max_send_wr=room, asked_max_send_wr=room)
        path = {"path_mtu": "IBV_MTU_4096", "active_mtu": "IBV_MTU_4096", **path}
        a.connect(b, **path)
        b.connect(a, **path)
        a("progress")
        return a, b

    def bottlenecks(self, *patterns: str) -> list[Json]:
        """They are exactly these, each matched as "KIND: TEXT"."""
        found: list[Json] = self.report()["bottlenecks"]
        texts = [f"{b['kind']}: " + " ".join([b["summary"], *b["evidence"], b["advice"]])
                 for b in found]
        self.assertEqual(len(texts), len(patterns), "\n".join(texts))
        for text, pattern in zip(texts, patterns):
            self.assertRegex(text, "^" + pattern)
        return found

    def costs(self, found: Json, ns: float) -> None:
        self.assertAlmostEqual(found["cost_ns"] / ns, 1, delta=0.03)


class Registration(Run):
    def churn(self, end: End, duration: int, pause: int = 0, step: int = 0) -> None:
        for i in range(100):
            self.wait(duration)
            end.register(2 + i, 0x200, addr=BUFFER + i * step, duration_ns=duration)
            self.wait(pause)
            end("dereg_mr", mr=2 + i)

    def test_one_buffer(self) -> None:
        self.churn(self.pair()[0], MS, MS)
        self.costs(self.bottlenecks("registration: .*100 were for a buffer .* once")[0], 100 * MS)

    def test_new_buffers(self) -> None:
        self.churn(self.pair()[0], MS, step=MIB)
        self.bottlenecks("registration: .*from a pool")

    def test_small_share(self) -> None:
        self.churn(self.pair()[0], MS, 20 * MS)
        self.bottlenecks()

    def test_calls_that_waited_for_a_cpu(self) -> None:
        a, _ = self.pair()
        a("cpu_time", running_ns=1)
        self.churn(a, MS)
        for i in range(2000):
            self.wait(40 * US)
            a("alloc_pd", pd=2 + i)
        a("cpu_time", running_ns=85 * MS, queued_ns=99 * MS)
        self.bottlenecks()

    def test_measured_amid_calls_that_waited_for_a_cpu(self) -> None:
        a, _ = self.pair()
        a("cpu_time", running_ns=1)
        for i in range(1, 5):
            self.wait(490 * MS)
            a("cpu_time", running_ns=i * 10 * MS, queued_ns=(i * 490 - 10) * MS)
            self.wait(10 * MS)
            a.register(1 + i, 0x200, duration_ns=500 * MS)
        a("cpu_time", running_ns=40 * MS, queued_ns=1960 * MS)
        self.bottlenecks()

    def test_pool_at_the_start(self) -> None:
        a, _ = self.pair()
        self.wait(SECOND)
        a.register(2, 0x200, length=2**35, duration_ns=SECOND)
        self.bottlenecks("registration: .*huge pages")
        self.wait(60 * SECOND)
        a("process_exit")
        self.bottlenecks()

    def test_folded_sorted_and_filtered(self) -> None:
        for number in range(6):
            self.churn(self.pair(number)[0], (1 + number) * MS)
        found = self.bottlenecks("registration: .*also costs 5 other processes 100 ms or more")
        self.assertEqual((found[0]["pid"], found[0]["similar"]), (105, 5))
        with tempfile.TemporaryDirectory() as folder:
            write_trace(folder + "/t", self.lines)

            def report(*options: str) -> str:
                return subprocess.check_output(["ibvtrace", "report", "--check", *options,
                                                folder + "/t"], text=True)

            self.assertRegex(report("--pid", "102"), "bottleneck  registration  a pid 102, .*300 ms")
            self.assertRegex(report("--to", "50ms"), "bottleneck  registration  a pid 100, .* 49 ms")
            self.assertNotIn("bottleneck", report("--qp", "17"))


class ConnectionSetup(Run):
    def connect_many(self, a: End, destroy: bool) -> None:
        for i in range(100):
            self.wait(2 * MS)
            a.create(1000 + i, duration_ns=2 * MS)
            if destroy:
                a.destroy()

    def test_short_job_and_long_job(self) -> None:
        a, _ = self.pair()
        self.connect_many(a, False)
        self.costs(self.bottlenecks("connection-setup: .*101 QPs.*only to the peers")[0], 200 * MS)
        self.wait(10 * SECOND)
        a("process_exit")
        self.bottlenecks()

    def test_reconnecting(self) -> None:
        self.connect_many(self.pair()[0], True)
        self.bottlenecks("connection-setup: .*reuse them")

    def test_waits_for_rdma_cm(self) -> None:
        a, _ = self.pair()
        for i in range(20):
            a.create(1000 + i)
            a("cm_connect", provider="rdmacm", dev="", cm_id=1 + i)
            self.wait(10 * MS)
            a("cm_event", provider="rdmacm", dev="", cm_id=1 + i,
              event_type="RDMA_CM_EVENT_ESTABLISHED")
        self.costs(self.bottlenecks("connection-setup: ")[0], 200 * MS)


class LatePolling(Run):
    def rounds(self, length: int = KIB, empty: int = 0, arm: bool = False,
               **cpu: int) -> None:
        """20 times, it takes the completions of 4 writes after 10 ms."""
        a, _ = self.pair()
        a("cpu_time", running_ns=1)
        for i in range(20):
            for wr_id in range(4):
                write(a, wr_id, length)
            if arm:
                a("req_notify_cq", cq=1)
            self.wait(10 * MS)
            for wr_id in range(4):
                written(a, wr_id)
        a("progress", empty_polls=empty)
        a("cpu_time", **{"running_ns": MS, **cpu})

    def test_asleep(self) -> None:
        self.rounds()
        found = self.bottlenecks("late-polling: .*19 polls .*10 ms.*own time cannot be told")
        self.costs(found[0], 190 * MS)
        self.assertEqual((found[0]["qp_num"], found[0]["cost_is_upper_bound"]), (17, True))

    def test_measured_amid_the_waits_of_a_busy_machine(self) -> None:
        for running, found in (0, 1), (2 * MS, 0):
            self.setUp()
            a, _ = self.pair()
            a("cpu_time", running_ns=1)
            for i in range(1, 41):
                write(a, i, KIB)
                self.wait(9 * MS)
                a("cpu_time", running_ns=1 + i * running, queued_ns=i * 8 * MS)
                self.wait(MS)
                written(a, i)
            a("progress")
            a("cpu_time", running_ns=1 + 40 * running, queued_ns=320 * MS)
            for bottleneck in self.bottlenecks(*["late-polling: "] * found):
                self.costs(bottleneck, 80 * MS)

    def test_a_thread_for_each_qp(self) -> None:
        a, b = self.pair()
        a.create(19)
        b.create(20)
        a.connect(b)
        b.connect(a)
        a("cpu_time", running_ns=1)
        flying = {17: 0, 19: 0}
        for i in range(22):
            a.qp_num = 17 + i % 2 * 2
            for wr_id in range(flying[a.qp_num]):
                written(a, wr_id)
            flying[a.qp_num] = 1 + i % 3
            for wr_id in range(flying[a.qp_num]):
                write(a, wr_id, KIB)
            self.wait(10 * MS)
        a("progress")
        a("cpu_time", running_ns=MS)
        self.costs(self.bottlenecks("late-polling: .*20 polls")[0], 200 * MS)

    def test_what_is_not_late(self) -> None:
        cases: list[Json] = [{"running_ns": 200 * MS}, {"queued_ns": 199 * MS}, {"arm": True},
                             {"ended_ns": 10 * MS}, {"empty": 400}, {"length": 29 * MIB}]
        for case in cases:
            with self.subTest(case):
                self.setUp()
                self.rounds(**case)
                self.bottlenecks()

    def test_no_cpu_times(self) -> None:
        self.rounds()
        self.lines = [line for line in self.lines if line["event"] != "cpu_time"]
        self.bottlenecks()

    def test_send_completion_that_nothing_needed(self) -> None:
        a, b = self.pair()
        a("cpu_time", running_ns=1)
        for i in range(20):
            a.recv(i)
            write(a, i, KIB)
            self.wait(10 * MS)
            b.send(i)
            written(a, i)
            a.done(i, "RECV")
            b.done(i)
        a("progress")
        a("cpu_time", running_ns=MS)
        self.bottlenecks()

    def test_receiver(self) -> None:
        for answers, early in (True, True), (False, True), (True, False):
            self.setUp()
            a, b = self.pair()
            a("cpu_time", running_ns=1)
            for i in range(40):
                a.recv(i)
            for i in range(20):
                self.wait(0 if early else 10 * MS)
                b.send(i)
                b.done(i)
                self.wait(10 * MS if early else 0)
                a.done(i, "RECV")
                if answers:
                    write(a, i, 8, send_flags=0)
            a("progress")
            a("cpu_time", running_ns=MS)
            self.bottlenecks(*["late-polling: "] * (answers and early))


class ShallowQueue(Run):
    def one_by_one(self, opcode: str = "RDMA_WRITE", length: int = 8 * KIB, room: int = 64,
                   answered: bool = False, empty: int = 10**6, provider: str = "mlx5") -> None:
        a, b = self.pair(room=room)
        for i in range(200):
            a.send(i, opcode, length=length)
            self.wait(10 * US + length * 8 // 100)
            a.done(i, opcode)
            if answered:
                write(b, i, length)
                written(b, i)
        a("progress", empty_polls=empty)
        for line in self.lines:
            line["provider"] = provider

    def test_writes_and_reads(self) -> None:
        for opcode in "RDMA_WRITE", "RDMA_READ":
            self.setUp()
            self.one_by_one(opcode)
            found = self.bottlenecks("shallow-queue: .*100 Gbit/s.*room for 64")
            self.costs(found[0], 199 * 11.6 * US)

    def test_by_design_or_at_no_cost(self) -> None:
        cases: list[Json] = [{"answered": True}, {"opcode": "RDMA_READ", "room": 1},
                             {"opcode": "RDMA_READ", "length": 8}, {"length": 4 * MIB},
                             {"empty": 0}, {"provider": "shm"}]
        for case in cases:
            with self.subTest(case):
                self.setUp()
                self.one_by_one(**case)
                self.bottlenecks()


class SmallMessages(Run):
    def stream(self, length: int = 16, pause: int = 0) -> None:
        a, _ = self.pair()
        for _ in range(40):
            for i in range(32):
                write(a, i, length)
            for i in range(32):
                written(a, i)
            self.wait(pause)

    def test_stream(self) -> None:
        self.stream()
        self.bottlenecks("small-messages: sending 16 B at a time")

    def test_larger_or_rare(self) -> None:
        self.stream(length=4 * KIB)
        self.bottlenecks()
        self.setUp()
        self.stream(pause=MS)
        self.bottlenecks()

    def test_ping_pong_of_unsignalled_writes(self) -> None:
        ends = self.pair()
        for i in range(1, 1281):
            for end in ends:
                write(end, i, 8, send_flags=0 if i % 32 else 2)
                if i % 32 == 0:
                    written(end, i)
        self.bottlenecks()


class Bulk(Run):
    def stream(self, *ends: End, each: int = 90 * US) -> None:
        """1 MiB needs 84 us on the link."""
        for i in range(102):
            for end in ends:
                if i >= 2:
                    written(end, i - 2)
                if i < 100:
                    write(end, i, MIB)
            self.wait(each)


class SmallMtu(Bulk):
    def test_path(self) -> None:
        self.stream(self.pair(path_mtu="IBV_MTU_256")[0])
        found = self.bottlenecks("small-mtu: a path MTU of 256 .*Set path_mtu to 4096")
        self.costs(found[0], 100 * (4096 - 256) * 26 * 8 / 100)

    def test_interface(self) -> None:
        port = {"link_layer": "IBV_LINK_LAYER_ETHERNET", "active_mtu": "IBV_MTU_1024"}
        self.stream(self.pair(port=port, path_mtu="IBV_MTU_1024", active_mtu="IBV_MTU_1024")[0])
        self.bottlenecks("small-mtu: .*82 bytes each.*both network interfaces")

    def test_idle_link_or_best_mtu(self) -> None:
        self.stream(self.pair(path_mtu="IBV_MTU_256")[0], each=MS)
        self.bottlenecks()
        self.setUp()
        self.stream(self.pair(path_mtu="IBV_MTU_256", active_mtu="IBV_MTU_256")[0])
        self.bottlenecks()


class UnevenDevices(Bulk):
    def beside(self, each: int = 90 * US, **port: Any) -> None:
        a, _ = self.pair()
        a("port", **{**PORT, "dev": "mlx5_1", "lid": 99, **port})
        self.stream(a, each=each)

    def test_one_of_two(self) -> None:
        self.beside()
        found = self.bottlenecks("uneven-devices: .*mlx5_0 carried 100%.*1 other active port")
        self.costs(found[0], 100 * MIB * 8 / 100 / 2)

    def test_no_use_for_the_other(self) -> None:
        cases: list[Json] = [{"each": MS}, {"state": "IBV_PORT_DOWN"}, {"sm_lid": 7},
                             {"link_layer": "IBV_LINK_LAYER_ETHERNET"}]
        for case in cases:
            with self.subTest(case):
                self.setUp()
                self.beside(**case)
                self.bottlenecks()

    def test_spread(self) -> None:
        ends = self.pair(0)[0], self.pair(1)[0]
        self.stream(*ends)
        for line in self.lines:
            if line["pid"] == ends[1].pid and line["dev"]:
                line["dev"] = "mlx5_1"
        self.bottlenecks()


class FarDevice(Bulk):
    def ranks(self, *places: tuple[int, int]) -> None:
        """Each has its CPUs' nodes, and its time for a request. All devices are on node 0."""
        for number, (nodes, each) in enumerate(places):
            a, _ = self.pair(number, f"h{number}")
            self.add(a.host, 999, "placement", provider="host", dev="", process=a.pid,
                     device="mlx5_0", device_node=0, cpu_nodes=nodes)
            self.stream(a, each=each)

    def test_far_and_slower(self) -> None:
        self.ranks((1, 100 * US), (2, 200 * US))
        found = self.bottlenecks("far-device: .*node 0, .* only on node 1.*--cpunodebind=0")
        self.assertEqual(found[0]["pid"], 101)
        self.costs(found[0], 10 * MS)

    def test_no_cost_shown(self) -> None:
        for first, second in ((1, 100), (2, 105)), ((2, 100), (2, 200)), ((1, 100), (3, 200)):
            self.setUp()
            self.ranks(*[(nodes, each * US) for nodes, each in (first, second)])
            self.bottlenecks()


if __name__ == "__main__":
    unittest.main()
