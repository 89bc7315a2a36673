# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Checks what `ibvtrace report` makes of the scenarios of tests/cases/reports.

    judge_reports.py shm|rxe FOLDER...

record-reports.sh makes the folders. Each run is cut out of its recording and judged alone. With
FIXED=1 it must have no error. With its mistake it must fit its section in tests/cases/reports/*.ini:

    [cm-unacked]
    first = error cm-rejected    the first finding; `error a|b` allows either, and `none` none
    says = listens               regular expressions, one to a line, that its text must hold
    culprit = 1                  the rank at fault, or `none`; optional
    likely = yes                 it is hedged, or `either`; by default it must be certain
    then = error blocked-call    a later finding; there may be no other error
    then_says = rdma_destroy_id

A key such as `rxe.says` or `shm.first` holds on that device only. SHOW=1 prints every finding.
"""
import configparser
import json
import os
import re
import sys
from pathlib import Path

from judge import ABOUT_THE_TRACE, Json, expect, failures, output, owner_of, report_on, text_of


def expectations(device: str) -> dict[str, dict[str, str]]:
    tables = configparser.ConfigParser(interpolation=None, delimiters=["="])
    tables.read(sorted((Path(__file__).parent.parent / "cases/reports").glob("*.ini")))
    return {
        name: {**section, **{key.removeprefix(device + "."): text for key, text in section.items()
                             if key.startswith(device + ".")}}
        for name, section in tables.items()
    }


def events_under(launcher: int, events: list[Json]) -> list[Json]:
    family = {launcher}
    for event in events:
        if event["fields"].get("ppid") in family:
            family.add(owner_of(event))
    return [event for event in events if owner_of(event) in family]


def fits(finding: Json, kind: str, says: str) -> bool:
    severity, rules = kind.split()
    return (finding["severity"] == severity and finding["rule"] in rules.split("|")
            and all(re.search(pattern, text_of(finding)) for pattern in says.splitlines()))


def as_expected(findings: list[Json], wanted: dict[str, str]) -> bool:
    if wanted["first"] == "none" or not findings:
        return wanted["first"] == "none" and all(f["severity"] == "info" for f in findings)
    first, *rest = findings
    culprit = str(first["culprit"]["rank"]) if first["culprit"] else "none"
    later = [f for f in rest
             if "then" in wanted and fits(f, wanted["then"], wanted.get("then_says", ""))]
    return (fits(first, wanted["first"], wanted.get("says", ""))
            and wanted.get("likely", "no") in {"either", "yes" if first["likely"] else "no"}
            and wanted.get("culprit", culprit) == culprit
            and bool(later) == ("then" in wanted)
            and all(f in later or f["severity"] != "error" for f in rest))


def judge_run(log: Path, events: list[Json], wanted: dict[str, str]) -> None:
    printed = log.read_text()
    own = events_under(int(printed.split()[1]), events)
    if not own or "VOID" in printed:
        failures.append(f"{log.stem} did not get going:\n{printed}")
        return
    findings = [f for f in report_on(own)["findings"]
                if f["rule"] not in ABOUT_THE_TRACE | {"unconfirmed-events"}]
    if os.environ.get("SHOW"):
        print(f"== {log.stem}\n{printed}", end="")
        for finding in findings:
            print(f"  {finding['severity']} {finding['rule']}: {text_of(finding)}")
    if log.stem.endswith(".fixed"):
        holds = "hangs" not in printed and all(f["severity"] != "error" for f in findings)
    else:
        holds = as_expected(findings, wanted)
    expect(holds, log.stem, " / ".join(printed.splitlines()), findings)


def main(device: str, *folders: str) -> None:
    wanted = expectations(device)
    runs = 0
    for folder in map(Path, folders):
        logs = sorted(folder.glob("*.txt"))
        if not logs:
            continue
        lines = output("ibvtrace", "export", "--format", "jsonl", "-o", "-", str(folder / "trace"))
        events = [json.loads(line) for line in lines.splitlines()]
        for log in logs:
            judge_run(log, events, wanted.get(log.name.split(".")[0], {"first": "none"}))
        runs += len(logs)
    if failures or not runs:
        sys.exit("FAIL: " + ("\nFAIL: ".join(failures) or "nothing ran"))


if __name__ == "__main__":
    main(*sys.argv[1:])
