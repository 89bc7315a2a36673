# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Made-up runs whose pace, settings and waits for a CPU are known."""
import itertools
from collections.abc import Callable
from typing import Any

from mktrace import write_trace
from story import MS, SECOND, End, Json, Story

US = 1000
folders = itertools.count()


class Run(Story):
    """Its PIDs, QP numbers and start differ from those of every other."""

    def __init__(self, host: str = "a") -> None:
        super().__init__()
        self.setUp()
        self.serial, self.host = next(folders), host
        self.now += self.serial * 100 * SECOND
        self.pids = itertools.count(100 + 37 * self.serial)

    def process(self, name: str = "bench", rank: int = -1, **device: Any) -> End:
        first, pid = len(self.lines), next(self.pids)
        end = End(self, self.host, pid, 1, **device)
        self.lines[first].update(comm=name, rank=rank)
        return end

    def join(self, a: End, b: End, depth: int = 16, **path: Any) -> None:
        for end in a, b:
            end.create(8 * end.pid + end.serial, max_send_wr=depth)
        a.connect(b, **path)
        b.connect(a, **path)
        self.wait(MS)

    def pair(self, names: tuple[str, str] = ("bench", "bench"), ranks: tuple[int, int] = (-1, -1),
             **how: Any) -> tuple[End, End]:
        a, b = self.process(names[0], ranks[0]), self.process(names[1], ranks[1])
        self.join(a, b, **how)
        return a, b

    def writes(self, end: End, gap: int | Callable[[int], int] = MS, count: int = 100, size: int = 4096,
               latency: int = 10 * US, queued: float | None = None, peer: End | None = None,
               asleep: float = 0) -> None:
        """They begin now, and leave the clock alone. For the share `queued` it waits for a CPU."""
        start = time = self.now
        for i in range(count):
            end.send(i, "RDMA_WRITE", length=size, elapsed_ns=time)
            end.done(i, "RDMA_WRITE", elapsed_ns=time + latency)
            if i % 10 == 0 or i == count - 1:
                end("progress", dev="", sends=i + 1, completions=i + 1, counted_ns=time - start,
                    next_ms=1000, elapsed_ns=time + latency)
                for one, share in ((end, queued), (peer, 0)) if queued is not None and peer else ():
                    self.sample("process_cpu", process=one.pid, elapsed_ns=time + latency,
                                queued_ns=int(share * (time - start)),
                                running_ns=int((1 - share - asleep) * (time - start)))
            time += gap(i) if callable(gap) else gap
        self.now = start

    def finish(self) -> None:
        self.now = max(line["elapsed_ns"] for line in self.lines)

    def write(self, *options: str, keep: Callable[[Json], bool] = bool) -> str:
        folder = f"run{next(folders)}"
        lines = sorted(filter(keep, self.lines), key=lambda line: line["elapsed_ns"])
        write_trace(folder, lines, *options)
        return folder


def stream(*options: str, path: Json | None = None, **how: Any) -> str:
    """One process writes to another."""
    run = Run()
    a, b = run.pair(**path or {})
    run.writes(a, peer=b, **how)
    return run.write(*options)


def job(gaps: list[int], host: str = "a", **path: Any) -> str:
    """Each rank writes to the next, at a pace of its own."""
    run = Run(host)
    ranks = [run.process(rank=rank) for rank in range(len(gaps))]
    own = []
    for a, b in zip(ranks, ranks[1:] + ranks[:1]):
        run.join(a, b, **path)
        own.append(a.qp_num)
    for end, qp_num, gap in zip(ranks, own, gaps):
        end.qp_num = qp_num
        run.writes(end, gap, count=40)
    return run.write()
