#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Makes digests of mkjob's jobs in the current folder, and times and weighs `report` on them."""
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measure import MIB, ROUNDS, cost, judge, peak_memory

QPS = 64
RANKS_PER_HOST = 16
FULL_RANKS = 16384
# A digest leaves out the requests of a rank that has so many, so more would only take longer.
STEPS = 8
LONG_RANKS, LONG_STEPS = 64, 600


def make(name: str, ranks: int, steps: int, keep_traces: bool = False) -> None:
    """A job that hangs in the end, so that all its QPs are alive and the rules have work to do."""

    def make_host(host: int) -> None:
        trace = Path(f"{name}-traces/{host}")
        trace.mkdir(parents=True)
        options = {"-r": ranks, "-p": RANKS_PER_HOST, "-q": QPS, "-s": steps, "-f": "hung", "-h": host}
        subprocess.run(["mkjob", *(str(word) for pair in options.items() for word in pair), trace],
                       check=True)
        subprocess.run(["ibvtrace", "digest", "-o", f"{name}/", trace], check=True)
        if not keep_traces:
            shutil.rmtree(trace)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(make_host, range(ranks // RANKS_PER_HOST)))


def conclusion() -> tuple[Any, ...]:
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


def weigh(name: str, ranks: int, steps: int) -> int:
    memory = peak_memory("ibvtrace", "report", "--json", "--html", "report.html", name)
    expected = (("hang", ranks // 2), ranks * QPS, ranks * QPS * steps * 3)
    if conclusion() != expected:
        sys.exit(f"the report on {name} says {conclusion()}, not {expected}")
    return memory


def growth(large: int) -> list[bool]:
    small = large // 4
    memory, cpu = {}, {}
    for ranks in small, large:
        name = f"ranks-{ranks}"
        make(name, ranks, STEPS)
        size = sum(file.stat().st_size for file in Path(name).iterdir())
        memory[ranks] = weigh(name, ranks, STEPS)
        cpu[ranks] = cost("ibvtrace", "report", name).cpu
        print(f"{ranks} ranks of {QPS} QPs: digests of {size / MIB:.0f} MiB, "
              f"{memory[ranks] / MIB:.0f} MiB of memory, {cpu[ranks]:.1f} s of CPU", flush=True)
    slope = (memory[large] - memory[small]) / (large - small)
    full = memory[large] + slope * (FULL_RANKS - large)
    how = "" if large == FULL_RANKS else ", by extending the line through those two"
    verdicts = [judge(f"{FULL_RANKS} ranks take {full / MIB:.0f} MiB{how}", "at most 2048 MiB",
                      full <= 2048 * MIB)]
    for what, ratio, most in (("memory", memory[large] / memory[small], 4.2),
                              ("CPU time", cpu[large] / cpu[small], 6)):
        verdicts.append(judge(f"4 times the ranks take {ratio:.2f} times the {what}",
                              f"linear, at most {most}", ratio <= most))
    return verdicts


def speed() -> list[bool]:
    make("long", LONG_RANKS, LONG_STEPS, keep_traces=True)
    weigh("long", LONG_RANKS, LONG_STEPS)
    traces = cost("ibvtrace", "report", "long-traces").cpu
    digests = min(cost("ibvtrace", "report", "long").cpu for _ in range(ROUNDS))
    figure = (f"{LONG_RANKS} ranks with {3 * LONG_STEPS} sends on each QP: digests take "
              f"{digests:.2f} s of CPU and traces {traces:.2f} s, {traces / digests:.0f} times as much")
    return [judge(figure, "at least 20", traces >= 20 * digests)]


if __name__ == "__main__":
    sys.exit(0 if all(speed() + growth(int(sys.argv[1]))) else 1)
