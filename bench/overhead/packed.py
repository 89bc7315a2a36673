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

from overhead import STATES, Subject, missed, table, target

PROGRAM = "overhead-shapes"
CPU = min(os.sched_getaffinity(0))
CPUS = os.sysconf("SC_NPROCESSORS_CONF")
# name: (shape, phase, the most that it may cost in reference events)
COSTS = {
    "single posts, polls of 1: all": ("single", "all", 0.11),
    "  ibv_post_send": ("single", "send", 0.11),
    "  ibv_post_recv": ("single", "recv", 0.11),
    "  polls of 1": ("single", "poll", None),
    "NCCL's chains of two, polls of 4: all": ("nccl", "all", 0.09),
    "  the chains": ("nccl", "send", 0.09),
    "  zero-SGE receives": ("nccl", "recv", None),
    "polls of 16": ("polls", "poll", None),
    "ibv_wr_*": ("wr", "send", None),
    "UD sends": ("ud", "send", None),
    "SRQ receives": ("srq", "recv", None),
    "writes round a ring of buffers": ("ring", "send", None),
    "writes to 64 QPs in turn": ("64-qps", "send", None),
    "writes to 1,024 QPs in turn": ("1024-qps", "send", None),
    "writes with random addresses, wr_ids": ("random", "send", None),
}
# name: (shape, the most bytes for a record)
SIZES = {
    "single posts": ("single", 16),
    "perftest's writes, 1 in 64 signalled": ("perftest", 16),
    "writes round a ring of buffers": ("ring", 16),
    "NCCL's chains of two": ("nccl", 16),
    "posts interleaved with completions": ("interleaved", 16),
    "UD": ("ud", 16),
    "SRQ": ("srq", 16),
    "64 QPs in turn": ("64-qps", 16),
    "1,024 QPs in turn": ("1024-qps", 16),
    "random addresses and wr_ids": ("random", 32),
    "the same, 1 in 64 signalled": ("random-posts", 32),
}


def costs() -> None:
    bare, packed = Subject(PROGRAM, "", False, False), Subject(PROGRAM, STATES["packed"], True, False)
    reference = Subject("overhead-reference", "bench:reference", False, False)
    # One CPU for all, and short turns, so that each ratio is of times under the same conditions.
    for subject in bare, packed, reference:
        os.sched_setaffinity(subject.process.pid, {CPU})
    samples: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for _ in range(61):
        for name, (shape, phase, _) in COSTS.items():
            line = f"{shape} 40 {phase}"
            event, before = reference.ask("3000"), bare.ask(line)
            extra = packed.ask(line) - before
            samples[name].append((before, extra, extra / event))
    others = packed.ask("single 3000 others")
    for subject in bare, packed, reference:
        subject.close()

    columns = ("no package", "packed", "in events")
    rows = {name: dict(zip(columns, map(median, zip(*rounds)))) for name, rounds in samples.items()}
    table("ns a record, and extra", rows, 3)
    print(f"  The tracer's own threads, for each record at full speed: {others:.3f}\n")
    for name, (_, _, limit) in COSTS.items():
        if limit:
            target(f"packed, in reference events: {name.strip()}", rows[name]["in events"], limit)


def bytes_each(shape: str, *options: str) -> float:
    """All that the data channel's files take, padding included, for each record in them."""
    subprocess.run(
        ["ibvtrace", "record", "-q", "-o", "sized", "--detail", "packed", *options, "--",
         "taskset", "-c", str(CPU), PROGRAM, "1"],
        input=f"{shape} 600 all\n", capture_output=True, text=True, check=False)
    events = subprocess.run(["babeltrace2", "sized"], capture_output=True, check=True).stdout
    records = sum(map(int, re.findall(rb"count = (\d+), nesting", events)))
    size = sum(path.stat().st_size for path in Path("sized").rglob("data_*") if not path.suffix)
    shutil.rmtree("sized")
    return size / records


def sizes() -> None:
    rows = {
        name: {"on disk": bytes_each(shape, "--buffers", f"{9 * CPUS}M"),
               "in a ring": bytes_each(shape, "--ring", f"{CPUS}M")}
        for name, (shape, _) in SIZES.items()
    }
    table("Bytes a record", rows, 1)
    for name, (_, limit) in SIZES.items():
        target(f"bytes a record: {name}", max(rows[name].values()), limit)


def main() -> int:
    {"shapes": costs, "bytes": sizes}[sys.argv[1]]()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
