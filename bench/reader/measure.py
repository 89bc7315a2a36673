#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Times and weighs the readers of the traces that run.sh has made in the current folder."""
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
MIB = 1 << 20


class Cost(NamedTuple):
    wall: float
    cpu: float


def cost(*command: str) -> Cost:
    before, start = os.times(), time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.monotonic() - start, os.times()
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]))


def peak_of(pid: int) -> int:
    """The sum of the peak resident sizes of a process and its children."""
    try:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return (int(found[1]) * 1024 if found else 0) + sum(peak_of(int(child)) for child in children)


class Report(NamedTuple):
    memory: int
    events: int
    qps: int


def weigh(trace: str) -> Report:
    peak = 0
    with open("report.json", "w") as out:
        process = subprocess.Popen(["ibvtrace", "report", "--json", trace], stdout=out)
        while process.poll() is None:
            peak = max(peak, peak_of(process.pid))
            time.sleep(0.002)
    if process.returncode:
        sys.exit(f"report failed on {trace}")
    report = json.loads(Path("report.json").read_text())
    return Report(peak, report["events"], len(report["qps"]))


def judge(figure: str, target: str, met: bool) -> bool:
    print(f"{figure}; target {target}: {'met' if met else 'MISSED'}")
    return met


def speeds(reports: dict[str, Report]) -> list[bool]:
    commands = {
        "babeltrace2": ("babeltrace2", "-o", "dummy", "full"),
        "full": ("ibvtrace", "report", "full"),
        "packed": ("ibvtrace", "report", "packed"),
    }
    rounds = [{name: cost(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    rates = {}
    for name, command in commands.items():
        events = reports[command[-1]].events
        rates[name] = Cost(*(events / min(each[name][i] for each in rounds) for i in range(2)))
        print(f"{' '.join(command)}: {events} events, {rates[name].wall / 1e6:.2f} M a second")
    verdicts = []
    for name, least in (("full", 0.7), ("packed", 10)):
        wall, cpu = (rates[name][i] / rates["babeltrace2"][i] for i in range(2))
        figure = f"{name}: {wall:.2f} times babeltrace2's speed ({cpu:.2f} by CPU time)"
        verdicts.append(judge(figure, f"at least {least}", wall >= least))
    return verdicts


def memories(reports: dict[str, Report]) -> list[bool]:
    verdicts = []
    for name in ("full", "packed"):
        short, long = reports[f"{name}-short"], reports[name]
        ratio = long.memory / short.memory
        figure = (
            f"{name}: {long.events / short.events:.1f} times the events take {ratio:.2f} times "
            f"the memory ({short.memory / MIB:.0f} and {long.memory / MIB:.0f} MiB)"
        )
        verdicts.append(judge(figure, "at most 1.2", ratio <= 1.2))
    many = reports["qps"]
    figure = f"{many.qps} QPs take {many.memory / MIB:.0f} MiB"
    met = many.qps == 100_000 and many.memory <= 1024 * MIB
    return verdicts + [judge(figure, "100000 in 1024 MiB", met)]


def main() -> int:
    reports = {name: weigh(name) for name in ("full-short", "full", "packed-short", "packed", "qps")}
    return 0 if all(speeds(reports) + memories(reports)) else 1


if __name__ == "__main__":
    sys.exit(main())
