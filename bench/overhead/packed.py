# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a packed record costs in time and in bytes, for each shape of shapes.c. Run by run.sh."""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from overhead import PROCESSES, STATES, Subject
from tables import at_most, checked, figure, table, verdict

PROGRAM = "overhead-shapes"
CPU = min(os.sched_getaffinity(0))
CPUS = os.sysconf("SC_NPROCESSORS_CONF")
# name: (shape, phase, the most that it may cost in reference events)
COSTS = {
    "Single posts, and polls of 1": ("single", "all", 0.11),
    "Of those, `ibv_post_send`": ("single", "send", 0.11),
    "Of those, `ibv_post_recv`": ("single", "recv", 0.11),
    "Of those, the polls": ("single", "poll", None),
    "NCCL's chains of two, with their receives and polls of 4": ("nccl", "all", 0.09),
    "Of those, the chains": ("nccl", "send", 0.09),
    "Of those, the receives, which have no SGE": ("nccl", "recv", None),
    "Polls of 16": ("polls", "poll", None),
    "`ibv_wr_*`": ("wr", "send", None),
    "UD sends": ("ud", "send", None),
    "Receives on an SRQ": ("srq", "recv", None),
    "Writes round a ring of buffers": ("ring", "send", None),
    "Writes to 64 QPs in turn": ("64-qps", "send", None),
    "Writes to 1,024 QPs in turn": ("1024-qps", "send", None),
    "Writes with random addresses and `wr_id`s": ("random", "send", None),
}
# name: (shape, rounds, the most bytes for a record)
SIZES = {
    "Single posts": ("single", 600, 16),
    "perftest's writes, 1 in 64 signalled": ("perftest", 600, 16),
    "Writes round a ring of buffers": ("ring", 600, 16),
    "NCCL's chains of two": ("nccl", 600, 16),
    "UD": ("ud", 600, 16),
    "An SRQ": ("srq", 600, 16),
    "Writes to 64 QPs in turn": ("64-qps", 600, 16),
    "Writes to 1,024 QPs in turn": ("1024-qps", 600, 16),
    "Writes with random addresses and `wr_id`s": ("random", 600, 32),
    "The same, 1 in 64 signalled": ("random-posts", 600, 32),
    "One message at a time, on 4 connections in turn": ("interleaved", 600, 16),
    "The same, with pauses of 0.1 ms": ("paused", 20, 16),
    "The same, with pauses of 1 ms": ("sparse", 4, 16),
}
MADE = "single 0 made"


def batches_in(events: bytes, made: float) -> list[range]:
    """The numbers of the records in each of one thread's batches, which must reach its last."""
    batches = [range(int(first), int(first) + int(count)) for first, count in
               re.findall(rb":batch: .*? first = (\d+),.*? count = (\d+), nesting", events)]
    assert batches and batches[-1].stop == made, f"the last of {made:.0f} records is missing"
    return batches


def take_samples(samples: dict[str, list[tuple[float, float, float]]]) -> float:
    """Adds to them from new processes. Returns what the tracer's threads take for a record."""
    bare, packed = Subject(PROGRAM, "", False, False), Subject(PROGRAM, STATES["packed"], True, False)
    reference = Subject("overhead-reference", "bench:reference", False, False)
    # One CPU for all, and short turns, so that each ratio is of times under the same conditions.
    for subject in bare, packed, reference:
        os.sched_setaffinity(subject.process.pid, {CPU})
    for _ in range(13):
        for name, (shape, phase, _) in COSTS.items():
            line = f"{shape} 40 {phase}"
            event, before = reference.ask("3000"), bare.ask(line)
            extra = packed.ask(line) - before
            samples[name].append((before, extra, extra / event))
    others, made = packed.ask("single 1000 others"), packed.ask(MADE)
    packed.process.communicate()  # its exit sends the last batch
    batches_in(packed.events(), made)
    for subject in bare, packed, reference:
        subject.close()
    return others


def costs() -> None:
    samples: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    others = median(take_samples(samples) for _ in range(PROCESSES))
    rows = []
    for name, (shape, phase, limit) in COSTS.items():
        before, extra, events = (median(column) for column in zip(*samples[name]))
        rows.append([name, figure(before, 1), figure(extra, 1),
                     checked(f"time: {shape}, {phase}", events, limit, 3), at_most(limit)])
    table(["Traffic", "No package, ns", "Added, ns", "In reference events", "Target"], rows)
    print(f"\nThe tracer's own threads add {others:.1f} ns for each record at full speed.")


def bytes_each(shape: str, rounds: int, option: str, size: str) -> float:
    """All that the data channel's files take, padding included, for each record in them."""
    # The program exits with 1, so that a flight recorder writes a snapshot.
    run = subprocess.run(
        ["ibvtrace", "record", "-q", "-o", "sized", "--detail", "packed", option, size, "--",
         "taskset", "-c", str(CPU), PROGRAM, "1"],
        input=f"{shape} {rounds} all\n{MADE}\n", capture_output=True, text=True, check=False)
    assert run.returncode == 1, run.stderr
    events = subprocess.check_output(["babeltrace2", "sized"])
    batches = batches_in(events, float(run.stdout.split()[-1]))
    records = sum(map(len, batches))
    first = batches[0].start if option == "--ring" else 0
    assert records == batches[-1].stop - first, f"{shape}: records were lost"
    total = sum(path.stat().st_size for path in Path("sized").rglob("data_*") if not path.suffix)
    shutil.rmtree("sized")
    return total / records


def sizes() -> None:
    places = ("--buffers", f"{9 * CPUS}M"), ("--ring", f"{CPUS}M")
    table(["Traffic", "On disk", "In a ring", "Target"], (
        [name,
         *(checked(f"bytes: {shape}, {place[0]}", bytes_each(shape, rounds, *place), limit, 1)
           for place in places),
         at_most(limit)]
        for name, (shape, rounds, limit) in SIZES.items()
    ))


def main() -> int:
    {"shapes": costs, "bytes": sizes}[sys.argv[1]]()
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
