#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Times and weighs the readers of the traces that run.sh has made in the current folder."""
import json
import re
import resource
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
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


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


def peak_memory(*command: str) -> int:
    """Its output goes to report.json."""
    peak = 0
    with open("report.json", "w") as out:
        process = subprocess.Popen(command, stdout=out)
        while process.poll() is None:
            peak = max(peak, peak_of(process.pid))
            time.sleep(0.002)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return peak


def weigh(trace: str) -> Report:
    peak = peak_memory("ibvtrace", "report", "--json", trace)
    report = json.loads(Path("report.json").read_text())
    return Report(peak, report["events"], len(report["qps"]))


def judge(figure: str, target: str, met: bool) -> bool:
    print(f"{figure}; target {target}: {'met' if met else 'MISSED'}")
    return met


def rates(reports: dict[str, Report], commands: dict[str, tuple[str, ...]]) -> dict[str, Cost]:
    """Events in a second, and in a second of CPU time. Each command ends with its trace."""
    rounds = [{name: cost(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    found = {}
    for name, command in commands.items():
        events = reports[command[-1]].events
        found[name] = Cost(*(events / min(each[name][i] for each in rounds) for i in range(2)))
        print(f"{' '.join(command)}: {events} events, {found[name].wall / 1e6:.2f} M a second, "
              f"{1e9 / found[name].cpu:.0f} ns of CPU each")
    return found


def speeds(reports: dict[str, Report]) -> list[bool]:
    decode, report = ("babeltrace2", "-o", "dummy"), ("ibvtrace", "report")
    pair = rates(reports, {"babeltrace2": (*decode, "full"), "full": (*report, "full"),
                           "packed": (*report, "packed")})
    job = rates(reports, {"babeltrace2": (*decode, "job-full"), "packed": (*report, "job")})
    verdicts = []
    for name, least in (("full", 0.7), ("packed", 10)):
        wall, cpu = (pair[name][i] / pair["babeltrace2"][i] for i in range(2))
        figure = f"{name}: {wall:.2f} times babeltrace2's speed ({cpu:.2f} by CPU time)"
        verdicts.append(judge(figure, f"at least {least}", wall >= least))
    for shape, found in (("one pair of QPs", pair), ("a job of 512 QPs", job)):
        cpu = found["packed"].cpu / found["babeltrace2"].cpu
        figure = f"packed, {shape}: {cpu:.2f} times babeltrace2's speed by CPU time"
        verdicts.append(judge(figure, "at least 15", cpu >= 15))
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
    traces = "full-short", "full", "packed-short", "packed", "job-full", "job", "qps"
    reports = {name: weigh(name) for name in traces}
    return 0 if all(speeds(reports) + memories(reports)) else 1


if __name__ == "__main__":
    sys.exit(main())
