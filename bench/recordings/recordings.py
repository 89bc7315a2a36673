#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Measures `report` on the jobs that run.sh has made in the current folder."""
import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from costs import cost
from tables import checked, checked_least, table, verdict

RECORDINGS = FILES = 1024
# The share of the cores' time that counts as using them all.
BUSY = 0.8
# The memory that the decoders may take has room for no more.
CORES = min(len(os.sched_getaffinity(0)), 16)
# Each job's folder, and the pattern of its recordings in that.
JOBS = {"Tiny, packed": ("tiny", "*/*"), "Ordinary events": ("ordinary", "*/*"),
        "One job, packed": ("connected", "*")}
# Each with a job in which it takes long enough to get a bar.
STAGES = {"Opening": "tiny", "Decoding": "tiny", "Aligning clocks": "connected", "Reading": "connected"}


def scale(name: str, job: str, pattern: str) -> list[str]:
    ours = cost("ibvtrace", "report", "--json", job, output="report.json", weigh=True)
    report = json.loads(Path("report.json").read_text())
    recordings = sorted(Path(job).glob(pattern))
    if not len(recordings) == len(report["processes"]) == RECORDINGS:
        sys.exit(f"{job} has {len(recordings)} recordings and {len(report['processes'])} processes")
    theirs = sum(cost("babeltrace2", "-o", "dummy", str(recording)).wall for recording in recordings)
    return [name, f"{report['events'] / 1e6:.1f} M",
            f"{checked(f'{job}, MiB', ours.memory, 512, 0)} MiB",
            checked_least(f"{job}, cores busy", ours.cpu / ours.wall, BUSY * CORES, 2),
            f"{ours.wall:.1f} s", f"{theirs:.1f} s", checked(f"{job}, time", ours.wall / theirs, 1, 2)]


def interrupt(stage: str, job: str) -> list[str]:
    """Presses Ctrl-C when the stage's bar appears. The terminal closes with its last process."""
    temporary = Path(stage).resolve()
    temporary.mkdir()
    ours, theirs = os.openpty()
    environment = {**os.environ, "TMPDIR": str(temporary), "TERM": "xterm", "NO_COLOR": ""}
    # Each decoder keeps this one open.
    process = subprocess.Popen(["ibvtrace", "report", job], stdout=subprocess.DEVNULL, stderr=theirs,
                               pass_fds=[theirs], env=environment, start_new_session=True)
    os.close(theirs)
    screen, pressed = b"", 0.0
    with contextlib.suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
            if not pressed and f"{stage} [".encode() in screen:
                pressed = time.monotonic()
                os.killpg(process.pid, signal.SIGINT)
    took = time.monotonic() - pressed
    os.close(ours)
    if process.wait() != -signal.SIGINT:
        sys.exit(f"{stage} had no bar, or Ctrl-C did not end it")
    return [stage, f"{checked(f'Ctrl-C in {stage}, ms', took * 1000, 1000, 0)} ms",
            checked(f"files left by {stage}", len(list(temporary.iterdir())), 0, 0)]


def main() -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))
    table(["Recordings", "Events", "Memory", "Cores busy", "Time", "babeltrace2", "Ratio"],
          [*(scale(name, *job) for name, job in JOBS.items()),
           ["Target", "", "at most 512 MiB", f"at least {BUSY * CORES:g}", "", "", "at most 1"]])
    table(["Ctrl-C during", "Ends it in", "Files left"],
          [*(interrupt(stage, job) for stage, job in STAGES.items()), ["Target", "at most 1000 ms", "0"]])
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
