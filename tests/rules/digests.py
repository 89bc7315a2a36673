#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Checks that digests give the report that their traces give.

    digests.py REPORT.json TRACE...     makes the digests
    digests.py --compare REPORT.json DIGEST...

The judges call check() with each report. It does nothing unless DIGESTS or FULL is set:

    DIGESTS=one     one digest of all the traces, thinned however short they are
    DIGESTS=each    also the traces cut into one for each process, and a digest of each; as FULL=1
    DIGESTS=mpirun  the same, with mpirun starting `ibvtrace digest`

A process's digest does not depend on the others in its trace, so the first tests nearly all.
"""
import json
import os
import subprocess
import sys
import tempfile
from typing import Any

Json = dict[str, Any]

# Windows of four requests, so that nearly everything must come from checkpoints.
THIN = "--keep=128"
NOTHING_WHOLE = "--keep=0"
MOST_RANKS = 64


def run(*command: str, lines: str | None = None) -> str:
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), f"{' '.join(command)}: {done.returncode}: {done.stderr}"
    return done.stdout


def report_of(*inputs: str) -> Json:
    result: Json = json.loads(run("ibvtrace", "report", "--json", *inputs))
    return result


def essence(report: Json) -> Json:
    """What must be the same, by a name for each part."""
    parts = {key: report[key] for key in ("events", "lost_events", "complete")}
    for first in report["findings"][:1]:
        culprit = first["culprit"] or {}
        parts["first finding"] = first["severity"], first["rule"], culprit.get("pid"), culprit.get("rank")
    parts["bottlenecks"] = [bottleneck["kind"] for bottleneck in report["bottlenecks"]]
    parts["calls"] = sorted((call["name"], call["count"], call["failed"]) for call in report["calls"])
    # Each process's first finding, as a recording may hold many scenarios.
    for finding in report["findings"]:
        if finding["severity"] == "error":
            parts.setdefault(f"first error of {finding['pid']}",
                             (finding["rule"], (finding["culprit"] or {}).get("pid")))
    for qp in report["qps"]:
        parts.setdefault(f"QP {qp['qp_num']} of {qp['host']} {qp['pid']}", []).append(
            [qp[key] for key in ("sends", "recvs", "latency_ns", "opcodes")] + [(qp["peer"] or {}).get("pid")])
    return parts


def compare(expected: Json, *digests: str) -> None:
    wanted, got = essence(expected), essence(report_of(*digests))
    differences = [f"{name}:\n  traces:  {wanted.get(name)}\n  digests: {got.get(name)}"
                   for name in sorted({*wanted, *got}) if wanted.get(name) != got.get(name)]
    assert not differences, "the digests differ from the traces in\n" + "\n".join(differences[:8])


def cut_apart(traces: tuple[str, ...], folder: str) -> int:
    """Writes a trace for each process as FOLDER/rank-N, and returns how many."""
    parts: dict[tuple[str, int], list[str]] = {}
    for line in run("ibvtrace", "export", "--format", "jsonl", "-o", "-", *traces).splitlines():
        event = json.loads(line)
        owner = event.get("fields", {}).get("process", event["pid"])
        parts.setdefault((event["host"], owner), []).append(line + "\n")
    if len(parts) > MOST_RANKS:
        return 0
    os.mkdir(folder)
    for rank, lines in enumerate(parts.values()):
        run("mktrace", f"{folder}/rank-{rank}", lines="".join(lines))
    return len(parts)


def check(report: Json, *traces: str) -> None:
    mode = os.environ.get("DIGESTS") or ("each" if os.environ.get("FULL") else "")
    if not mode or not report["events"]:
        return
    with tempfile.TemporaryDirectory() as folder:
        run("ibvtrace", "digest", NOTHING_WHOLE, "-o", folder + "/all.digest", *traces)
        compare(report, folder + "/all.digest")
        ranks = cut_apart(traces, folder + "/apart") if mode != "one" else 0
        if not ranks:
            return
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if mode == "mpirun" else []
        apart = report_of(folder + "/apart")
        for keep in [THIN], []:
            run(*launcher, "ibvtrace", "digest", *keep, "-o", folder + "/each/", folder + "/apart")
            assert len(os.listdir(folder + "/each")) <= ranks
            compare(apart, folder + "/each")


def main(arguments: list[str]) -> None:
    only_compare = arguments[0] == "--compare"
    with open(arguments[only_compare], encoding="utf-8") as file:
        report = json.load(file)
    (compare if only_compare else check)(report, *arguments[1 + only_compare:])


if __name__ == "__main__":
    main(sys.argv[1:])
