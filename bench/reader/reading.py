#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Times and weighs the readers of the traces that run.sh has made in the current folder."""
import json
import sys
from pathlib import Path
from typing import NamedTuple

from costs import Cost, cost
from tables import checked, checked_least, table, verdict

ROUNDS = 3
DECODE, REPORT = ("babeltrace2", "-o", "dummy"), ("ibvtrace", "report")


class Reading(NamedTuple):
    name: str
    command: tuple[str, ...]
    trace: str
    least: float = 0  # times the speed of the latest reading that has none, by CPU time


READINGS = [
    Reading("babeltrace2, one pair of QPs, ordinary events", DECODE, "full"),
    Reading("`report`, the same trace", REPORT, "full", 0.7),
    Reading("`report`, the same traffic packed", REPORT, "packed", 15),
    Reading("babeltrace2, a job of 512 QPs, ordinary events", DECODE, "job-full"),
    Reading("`report`, the same traffic packed", REPORT, "job", 15),
    Reading("`report`, the same packed on two hosts", REPORT, "hosts", 15),
]


class Report(NamedTuple):
    memory: float
    events: int
    qps: int


def weigh(trace: str) -> Report:
    memory = cost(*REPORT, "--json", trace, output="report.json", weigh=True).memory
    report = json.loads(Path("report.json").read_text())
    if report["lost_events"]:
        sys.exit(f"the recording {trace} has lost events")
    return Report(memory, report["events"], len(report["qps"]))


def speeds(reports: dict[str, Report]) -> None:
    rounds = [[cost(*reading.command, reading.trace) for reading in READINGS] for _ in range(ROUNDS)]
    rows, base = [], Cost(0, 0)
    for reading, costs in zip(READINGS, zip(*rounds)):
        events = reports[reading.trace].events
        each = Cost(min(c.wall for c in costs) / events, min(c.cpu for c in costs) / events)
        row = [reading.name, f"{events / 1e6:.1f} M", f"{each.cpu * 1e9:.0f} ns"]
        if reading.least:
            rows.append([*row, f"{base.wall / each.wall:.1f}",
                         checked_least(reading.trace, base.cpu / each.cpu, reading.least, 1),
                         f"at least {reading.least:g}"])
        else:
            base = each
            rows.append([*row, "", "", ""])
    table(["Reading", "Events", "CPU for each", "Ratio by the clock", "Ratio by CPU time", "Target"], rows)


def memories(reports: dict[str, Report]) -> None:
    rows = []
    for name, what in ("full", "ordinary events"), ("packed", "packed records"):
        long, short = reports[name].memory, reports[f"{name}-short"].memory
        rows.append([f"For ten times the {what}",
                     f"{checked(what, long / short, 1.2, 2)} times as much ({long:.0f} MiB)", "at most 1.2"])
    many = reports["qps"]
    if many.qps != 100_000:
        sys.exit(f"the report has {many.qps} QPs")
    rows.append(["For 100,000 QPs", f"{checked('100,000 QPs', many.memory, 1024, 0)} MiB", "at most 1024 MiB"])
    table(["Memory", "Measured", "Target"], rows)


def main() -> int:
    traces = {"full-short", "packed-short", "qps", *(reading.trace for reading in READINGS)}
    reports = {name: weigh(name) for name in traces}
    speeds(reports)
    memories(reports)
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
