#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Checks that digests give the report that their traces give.

    digests.py TRACE

The judges call check() with each report. It does nothing unless DIGESTS is set:

    DIGESTS=one     one digest of all the traces, thinned however short they are
    DIGESTS=each    a digest for each process, both thinned and by default
    DIGESTS=mpirun  the same, with mpirun starting `ibvtrace digest`

A recording that has no folder for each rank is cut into one trace for each process.
With DIGEST_LOG=FOLDER a difference is no failure. Each check is noted in FOLDER/log, and traces
that differ are copied there.
"""
import glob
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from mktrace import write_trace

Json = dict[str, Any]

# The least that a digest can keep, so that nearly everything must come from checkpoints.
NOTHING_WHOLE = "--keep=0"
MOST_RANKS = 64
COMPLETENESS = ("events", "lost_events", "lost_events_is_lower_bound", "missing_events", "complete",
                "verified")


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), f"{' '.join(command)}: {done.returncode}: {done.stderr}"
    return done.stdout


def report_of(*inputs: str) -> Json:
    result: Json = json.loads(run("ibvtrace", "report", "--json", *inputs))
    return result


class Times(dict[str, Any]):
    """Latencies. A digest's are on its host's own clock, which the other traces may correct a little."""

    def __init__(self, row: Json) -> None:
        super().__init__({key: row["latency_ns"][key] or 0 for key in ("count", "mean", "max")})

    def __eq__(self, other: Any) -> bool:
        return bool(self["count"] == other["count"]
                    and all(math.isclose(self[key], other[key], rel_tol=0.01, abs_tol=1) for key in self))


def verdict(finding: Json) -> list[Any]:
    return [finding[key] for key in ("severity", "rule", "likely", "culprit")]


def essence(report: Json) -> Json:
    """What must be the same, by a name for each part."""
    parts = {key: report[key] for key in COMPLETENESS}
    parts["first finding"] = [verdict(first) for first in report["findings"][:1]]
    parts["rules"] = sorted({f["rule"] for f in report["findings"] if f["severity"] != "info"})
    parts["totals"] = [report["totals"][key] for key in ("processes", "qps", "sends", "recvs", "registration")]
    parts["opcodes"] = [(row["opcode"], row["bytes"], row["size_bytes"], Times(row)) for row in report["opcodes"]]
    parts["bottlenecks"] = [(found["kind"], found["pid"], found["place"]) for found in report["bottlenecks"]]
    parts["calls"] = sorted((call["name"], call["count"], call["failed"]) for call in report["calls"])
    for finding in report["findings"]:
        # Each process's first, as a recording may hold many scenarios.
        if finding["severity"] == "error":
            parts.setdefault(f"first error of {finding['pid']}", verdict(finding))
        if finding["rule"] == "leak":
            parts.setdefault(f"leaks of {finding['pid']}", []).append(finding["summary"])
    for qp in report["qps"]:
        parts.setdefault(f"QP {qp['qp_num']} of {qp['host']} {qp['pid']}", []).append(
            [qp["sends"], qp["recvs"], qp["opcodes"], Times(qp), (qp["peer"] or {}).get("pid")])
    return parts


def differences(report: Json, traces: tuple[str, ...], keep: list[str], launcher: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        run(*launcher, "ibvtrace", "digest", *keep, "-o", folder, *traces)
        wanted, got = essence(report), essence(report_of(folder))
    return [f"{name} {keep}:\n  traces:  {wanted.get(name)}\n  digests: {got.get(name)}"
            for name in {**wanted, **got} if wanted.get(name) != got.get(name)][:8]


def cut_apart(report: Json, traces: tuple[str, ...], folder: str) -> int:
    """Writes a trace for each process as FOLDER/rank-N, and returns how many."""
    parts: dict[tuple[str, int], list[Json]] = {}
    clocks = {host["host"]: (host["clock_offset_ns"] or 0, host["clock_drift_ppb"] or 0) for host in report["hosts"]}
    base = 10**9 + max(offset for offset, _ in clocks.values())
    for line in run("ibvtrace", "export", "--format", "jsonl", "-o", "-", *traces).splitlines():
        event = json.loads(line)
        owner = event.get("fields", {}).get("process", event["pid"])
        # The export has corrected the clocks, and the digests must do without that.
        offset, drift = clocks.get(event["host"], (0, 0))
        event["elapsed_ns"] += base - offset - event["elapsed_ns"] * drift // 10**9
        parts.setdefault((event["host"], owner), []).append(event)
    if len(parts) > MOST_RANKS:
        return 0
    os.mkdir(folder)
    for rank, events in enumerate(parts.values()):
        write_trace(f"{folder}/rank-{rank}", events)
    return len(parts)


def judge(report: Json, traces: tuple[str, ...], keeps: list[list[str]], launcher: list[str]) -> None:
    found = "\n".join(line for keep in keeps for line in differences(report, traces, keep, launcher))
    log = os.environ.get("DIGEST_LOG")
    if not log:
        assert not found, "the digests differ from the traces in\n" + found
        return
    outcome = "same"
    if found:
        copy = tempfile.mkdtemp(dir=log)
        for trace in traces:
            shutil.copytree(trace, f"{copy}/{os.path.basename(trace)}")
        outcome = f"DIFFERENT {copy}\n{found}"
    with open(log + "/log", "a", encoding="utf-8") as file:
        file.write(outcome + "\n")


def check(report: Json, *traces: str) -> None:
    mode = os.environ.get("DIGESTS")
    if not mode or not report["events"]:
        return
    ranks = len(glob.glob(traces[0] + "/rank-*"))
    if mode == "one" or not ranks:
        judge(report, traces, [[NOTHING_WHOLE]], [])
    if mode == "one":
        return
    with tempfile.TemporaryDirectory() as folder:
        if not ranks:
            ranks = cut_apart(report, traces, folder + "/apart")
            traces = (folder + "/apart",)
            report = report_of(*traces) if ranks else report
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
        if ranks:
            judge(report, traces, [[NOTHING_WHOLE], []], launcher if mode == "mpirun" else [])


if __name__ == "__main__":
    os.environ.setdefault("DIGESTS", "each")
    check(report_of(sys.argv[1]), sys.argv[1])
