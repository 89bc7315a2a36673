#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""measure.py JOB...: measures `report` on the jobs that run.sh has made in the current folder."""
import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

MIB = 1 << 20
FILES = 1024
# The share of the cores' time that counts as using them all.
BUSY = 0.8
# The memory that the decoders may take has room for no more.
MOST_CORES = 16
STAGES = {"Opening": "tiny", "Decoding": "tiny", "Aligning clocks": "busy", "Reading": "busy"}


def judge(figure: str, target: str, met: bool) -> bool:
    print(f"{figure}; target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def children_cpu() -> float:
    return sum(os.times()[2:4])


def resident(pid: int) -> int:
    """Of a process and its children. Pages that they share count in each."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return pages * resource.getpagesize() + sum(resident(int(child)) for child in children)


def scale(job: str) -> list[bool]:
    recordings = sorted(Path(job).glob("*/*"))
    cpu, start, peak = children_cpu(), time.monotonic(), 0
    with open("report.json", "w") as out:
        process = subprocess.Popen(["ibvtrace", "report", "--json", job], stdout=out)
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.02)
    wall, cpu = time.monotonic() - start, children_cpu() - cpu
    if process.returncode:
        return [judge(f"{job}: status {process.returncode} with {FILES} open files", "0", False)]
    report = json.loads(Path("report.json").read_text())

    their_cpu, start = children_cpu(), time.monotonic()
    for recording in recordings:
        subprocess.run(["babeltrace2", "-o", "dummy", recording], check=True)
    theirs, their_cpu = time.monotonic() - start, children_cpu() - their_cpu

    cores = min(len(os.sched_getaffinity(0)), MOST_CORES)
    return [
        judge(f"{job}: {len(report['processes'])} processes and {report['events']} events, read with "
              f"{FILES} open files", "1024 processes", len(report["processes"]) == 1024),
        judge(f"{job}: {peak / MIB:.0f} MiB in all processes", "at most 512", peak <= 512 * MIB),
        judge(f"{job}: {cpu / wall:.2f} of {cores} cores busy", f"at least {BUSY * cores:.1f}",
              cpu / wall >= BUSY * cores),
        judge(f"{job}: {wall:.1f} s, which is {wall / theirs:.2f} of the time of babeltrace2 on each in "
              f"turn ({cpu / their_cpu:.2f} by CPU time)", "at most 1", wall <= theirs),
    ]


def interrupt(stage: str, job: str) -> bool:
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
        return judge(f"{stage}: not interrupted", "a bar, and an end by Ctrl-C", False)
    left = len(list(temporary.iterdir()))
    return judge(f"Ctrl-C in {stage}: {took * 1000:.0f} ms, {left} files left",
                 "at most 1000 ms, and none", took <= 1 and not left)


def main() -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))
    verdicts = [verdict for job in sys.argv[1:] for verdict in scale(job)]
    verdicts += [interrupt(stage, job) for stage, job in STAGES.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
