#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""digests.py RANKS: makes digests of mkjob's jobs in the current folder, and measures `report` on them."""
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from costs import MIB, Cost, cost
from tables import checked, checked_least, table, verdict

QPS = 64
SENDS_PER_STEP = 3
ROUNDS = 3
FULL_RANKS, MOST_MIB = 16384, 2048
# For four times the ranks. The CPU's caches hold less of a larger job.
MOST_MEMORY_GROWTH, MOST_TIME_GROWTH = 4.2, 6
LEAST_SPEEDUP = 20


class Job(NamedTuple):
    """It hangs in the end, so that all its QPs are alive and the rules have work to do."""

    ranks: int
    per_host: int = 16
    # A digest already leaves out the requests of a rank that has so many.
    steps: int = 8

    @property
    def digests(self) -> str:
        return f"digests-{self.ranks}-{self.per_host}-{self.steps}"

    @property
    def traces(self) -> str:
        return f"{self.digests}-traces"


def make(job: Job, keep_traces: bool = False) -> None:
    def make_host(host: int) -> None:
        trace = Path(job.traces, str(host))
        trace.mkdir(parents=True)
        options = {"-r": job.ranks, "-p": job.per_host, "-q": QPS, "-s": job.steps, "-f": "hung", "-h": host}
        subprocess.run(["mkjob", *(str(word) for pair in options.items() for word in pair), trace], check=True)
        subprocess.run(["ibvtrace", "digest", "-o", f"{job.digests}/", trace], check=True)
        if not keep_traces:
            shutil.rmtree(trace)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(make_host, range(job.ranks // job.per_host)))


def size_of(folder: str) -> str:
    return f"{sum(file.stat().st_size for file in Path(folder).rglob('*') if file.is_file()) / MIB:.1f} MiB"


def conclusion() -> tuple[object, ...]:
    """Of report.json, which is too large to load. Its totals are one line, as is each finding."""
    first = None
    with open("report.json") as report:
        for line in report:
            text = line.strip().rstrip(",")
            if text.startswith('{"rule":') and not first:
                finding = json.loads(text)
                first = finding["rule"], (finding["culprit"] or {}).get("rank")
            if text.startswith('"totals":'):
                totals = json.loads("{" + text + "}")["totals"]
                return first, totals["qps"], totals["sends"]["completed"]
    return ()


def report_on(job: Job) -> Cost:
    """With its largest outputs. It must name the culprit, and count every send."""
    found = cost("ibvtrace", "report", "--json", "--html", "report.html", job.digests,
                 output="report.json", weigh=True)
    expected = (("hang", job.ranks // 2), job.ranks * QPS, job.ranks * QPS * job.steps * SENDS_PER_STEP)
    if conclusion() != expected:
        sys.exit(f"the report on {job.digests} says {conclusion()}, not {expected}")
    return found


def growth(ranks: int) -> None:
    small, large = Job(ranks // 4), Job(ranks)
    costs, rows = {}, []
    for job in Job(ranks // 16, per_host=1), Job(ranks // 16), small, large:
        make(job)
        found = costs[job] = report_on(job)
        most = MOST_MIB if job.ranks == FULL_RANKS else None
        rows.append([f"{job.ranks:,}", f"{job.ranks // job.per_host:,}", size_of(job.digests),
                     f"{checked('MiB of memory', found.memory, most, 0)} MiB", f"{found.cpu:.1f} s"])
    rows += [["The last row against the one before", "", "",
              checked("growth of memory", costs[large].memory / costs[small].memory, MOST_MEMORY_GROWTH, 2),
              checked("growth of CPU time", costs[large].cpu / costs[small].cpu, MOST_TIME_GROWTH, 2)],
             ["Target", "", "", f"at most {MOST_MIB} MiB for {FULL_RANKS:,}, and {MOST_MEMORY_GROWTH} times",
              f"at most {MOST_TIME_GROWTH} times"]]
    table(["Ranks", "Digests", "Their size", "Memory", "CPU time"], rows)


def speedup(job: Job, is_judged: bool) -> list[str]:
    make(job, keep_traces=True)
    report_on(job)
    traces = cost("ibvtrace", "report", job.traces).cpu
    digests = min(cost("ibvtrace", "report", job.digests).cpu for _ in range(ROUNDS))
    return [f"{job.steps * SENDS_PER_STEP:,}", size_of(job.traces), size_of(job.digests), f"{traces:.2f} s",
            f"{digests:.2f} s", checked_least("speed-up", traces / digests, LEAST_SPEEDUP * is_judged, 1),
            f"at least {LEAST_SPEEDUP}" if is_judged else ""]


def main() -> int:
    ranks = int(sys.argv[1])
    few = max(ranks // 128, 32)
    table([f"Sends on each QP of {few} ranks", "Traces", "Digests", "CPU for the traces", "For the digests",
           "Times as fast", "Target"],
          [speedup(Job(few, steps=steps), steps == 600) for steps in (10, 100, 600)])
    growth(ranks)
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
