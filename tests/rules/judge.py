#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Checks what `ibvtrace report` makes of recordings of faults.c, against faults.md.

    judge.py shm|rxe CHECK,... CLIENTS TRACE...

Each line of the file CLIENTS is a scenario and its client's PID. The checks are the functions
check_* below. Most rewrite the recording first, as another recording of the same run would be.
"""
import copy
import json
import random
import re
import subprocess
import sys
import tempfile
from typing import Any, Callable, Iterable, Iterator

import digests
from mktrace import write_trace

Json = dict[str, Any]

# The first finding of each scenario, and what it must name.
EXPECTED = {
    "healthy": ("", ""),
    "rkey-stale": ("bad-rkey", r"was deregistered by the peer .*\d [nmu]?s .*MR 2 \(4096 bytes"),
    "rkey-access": ("bad-rkey", r"MR 2 .* lacks IBV_ACCESS_REMOTE_WRITE"),
    "rkey-range": ("bad-rkey", r" 8 bytes past the end .*MR 2 "),
    "atomic-access": ("bad-rkey", r"MR 2 .* lacks IBV_ACCESS_REMOTE_ATOMIC"),
    "lkey-wrong-pd": ("bad-lkey", r"in PD 2, but the QP is in PD 1"),
    "lkey-range": ("bad-lkey", r" 8 bytes past the end .*MR 1 "),
    "recv-too-small": ("recv-too-small", r"of 512 bytes .*receive of 256 bytes"),
    "ud-recv-too-small": ("recv-too-small", r"of 256 \+ 40 bytes.*receive of 256 bytes"),
    "rnr-exhausted": ("rnr-exhausted", r"no receive posted"),
    "rnr-stall": ("rnr-stall", r"491\.52 ms"),
    "psn-mismatch": ("psn-mismatch", r"sq_psn 66536 .*rq_psn 65536 "),
    "psn-behind": ("psn-mismatch", r"sq_psn 64536 .*rq_psn 65536 "),
    "wrong-dest-qpn": ("address-mismatch", r"sends to QP \d+ .* is QP \d+"),
    "mtu-mismatch": ("mtu-mismatch", r"is 4096, .* is 1024"),
    "mtu-mismatch-write": ("mtu-mismatch", r"is 4096, .* is 1024"),
    "peer-not-ready": ("not-ready", r"The peer, .* was in INIT"),
    "peer-gone": ("peer-gone", r"(ended|exited with status 0) \d[\d.]* [nmu]?s (before|after) this"),
    "sq-full": ("sq-full", r"Nothing was signalled"),
    "sq-unsignalled": ("sq-full", r"granted 16 .*Nothing was signalled"),
    "inline-too-big": ("wr-over-cap", r"has 65 bytes .*granted 64"),
    "post-before-rts": ("not-ready", r"This QP was in RTR"),
    "cq-overrun": ("cq-overrun", r"7 signalled .* holds 4 "),
    "memlock": ("memlock", r"8 MiB.*64 KiB"),
    "rd-atomic": ("rd-atomic", r"of 17, but the device allows 16 "),
    "rd-atomic-zero": ("rd-atomic", r"RDMA_READ.*depth of 0"),
    "wrong-gid": ("address-mismatch", r"to LID 65, .* has LID 1\."),
}
# Who is at fault. It is the client in all the others.
SERVER_AT_FAULT = {"rkey-stale", "rkey-access", "atomic-access", "recv-too-small",
                   "ud-recv-too-small", "rnr-exhausted", "rnr-stall", "peer-not-ready", "peer-gone"}
EITHER_AT_FAULT = {"psn-mismatch", "psn-behind", "mtu-mismatch", "mtu-mismatch-write"}
WARNINGS = {"rnr-stall"}
ON_RXE = {
    "cq-overrun": ("cq-overrun", r"10 signalled .* holds 7 "),
    "rd-atomic": ("rd-atomic", r"of 129, but the device allows 128 "),
    "wrong-gid": ("address-mismatch", r"GID ::ffff:192\.0\.2\.65, .* GID ::ffff:192\.0\.2\.1 "),
}
WARNINGS_ON_RXE = {"mtu-mismatch", "sq-unsignalled"}

# Rules that say only what the status says, and so accuse nothing.
VAGUE = {"completion-error", "never-reached", "connection-lost", "stuck", "call-rejected"}
ABOUT_THE_TRACE = {"lost-events", "unseen-data-path"}
REQUESTS = {"post_send", "post_recv", "post_sge", "completion", "req_notify_cq", "cq_event"}
SHM_ONLY = {"rnr_nak", "retry", "packet_dropped", "request_rejected"}
# Without requests on record, these leave no sign.
SILENT = {"healthy", "rnr-stall", "rd-atomic-zero"}
SILENT_ON_RXE = {"sq-unsignalled"}

failures: list[str] = []


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def text_of(finding: Json) -> str:
    return " ".join([finding["summary"], *finding["evidence"], finding["advice"]])


def report_of(*traces: str) -> Json:
    result: Json = json.loads(output("ibvtrace", "report", "--json", *traces))
    digests.check(result, *traces)
    return result


def report_on(events: Iterable[Json], *mktrace_options: str) -> Json:
    ordered = sorted(events, key=lambda event: int(event["elapsed_ns"]))
    with tempfile.TemporaryDirectory() as folder:
        trace = folder + "/trace"
        write_trace(trace, ordered, *mktrace_options)
        return report_of(trace)


class Run:
    """Some recorded scenarios."""

    def __init__(self, clients: str, traces: list[str]) -> None:
        self.traces = traces
        lines = output("ibvtrace", "export", "--format", "jsonl", "-o", "-", *traces)
        self.events: list[Json] = [json.loads(line) for line in lines.splitlines()]
        with open(clients, encoding="utf-8") as file:
            self.clients = {int(pid): name for name, pid in map(str.split, file)}
        self.servers = {
            event["pid"]: event["fields"]["ppid"]
            for event in self.events
            if event["event"] == "state_process" and event["fields"]["ppid"] in self.clients
        }
        assert self.clients and len(self.servers) == len(self.clients), "some did not run"

    def copy(self, keep: Callable[[Json], bool] = lambda event: True) -> list[Json]:
        return [copy.deepcopy(event) for event in self.events if keep(event)]

    def report(self, events: Iterable[Json] | None = None, *options: str) -> Json:
        return report_of(*self.traces) if events is None else report_on(events, *options)

    def findings(self, report: Json) -> Iterator[tuple[str, list[Json]]]:
        for client, scenario in self.clients.items():
            yield scenario, [
                finding
                for finding in report["findings"]
                if self.servers.get(finding["pid"], finding["pid"]) == client
                and finding["rule"] not in ABOUT_THE_TRACE
            ]


def owner_of(event: Json) -> int:
    return int(event["fields"]["process"] if event["event"] == "process_end" else event["pid"])


def expect(holds: object, check: str, scenario: str, findings: list[Json]) -> None:
    if not holds:
        found = "".join(f"\n  {f['severity']} {f['rule']}: {text_of(f)}" for f in findings)
        failures.append(f"{check}: {scenario}:{found or ' no finding'}")


def is_hedged(finding: Json) -> bool:
    return bool(finding["likely"]) and "likely" in text_of(finding)


def expect_cause(run: Run, report: Json, check: str, may_hedge: bool = False) -> None:
    """The first finding is the one of faults.md, and it is the only error."""
    for scenario, findings in run.findings(report):
        rule, names = EXPECTED[scenario]
        if not rule or not findings:
            expect(not rule and not findings, check, scenario, findings)
            continue
        first = findings[0]
        named = re.search(names, text_of(first))
        expect(
            first["rule"] == rule
            and first["severity"] == ("warning" if scenario in WARNINGS else "error")
            and ((named or is_hedged(first)) if may_hedge else (named and not first["likely"]))
            and all(other["severity"] != "error" for other in findings[1:]),
            check, scenario, findings,
        )


def expect_no_false_charge(run: Run, report: Json, check: str) -> None:
    """Whatever is not the true cause is hedged or vague; a healthy run has no error."""
    for scenario, findings in run.findings(report):
        rule = EXPECTED[scenario][0]
        for finding in findings:
            if finding["severity"] == "info":
                continue
            if not rule or scenario in WARNINGS:
                fair = finding["severity"] != "error" and finding["rule"] in {rule, "stuck"}
            else:
                fair = finding["rule"] in VAGUE | {rule} or is_hedged(finding)
            expect(fair, check, scenario, [finding])


def expect_culprit(run: Run, report: Json) -> None:
    for scenario, findings in run.findings(report):
        for first in findings[:1]:
            pid = first["culprit"] and first["culprit"]["pid"]
            if scenario in EITHER_AT_FAULT:
                right = pid is None
            else:
                client = run.servers.get(pid) if scenario in SERVER_AT_FAULT else pid
                right = run.clients.get(client) == scenario
            expect(right, f"culprit {pid}", scenario, [first])


def check_plain(run: Run) -> None:
    report = run.report()
    expect_cause(run, report, "as recorded")
    expect_culprit(run, report)


def check_late(run: Run) -> None:
    expect_cause(run, run.report(), "started late", may_hedge=True)


def check_control(run: Run) -> None:
    report = run.report()
    expect_no_false_charge(run, report, "control")
    for scenario, findings in run.findings(report):
        fair = VAGUE | {EXPECTED[scenario][0]}
        expect(scenario in SILENT or findings and findings[0]["rule"] in fair,
               "control", scenario, findings)
    for qp in report["qps"]:
        assert qp["sends"]["posted"] is None and qp["recvs"]["completed"] is None, qp
        assert qp["sends"]["errors"] is not None, qp


def check_packed(run: Run) -> None:
    def essence(report: Json) -> object:
        counts = [(qp["pid"], qp["peer"], qp["sends"], qp["recvs"]) for qp in report["qps"]]
        return counts, [(f["rule"], f["pid"], f["summary"]) for f in report["findings"]]

    assert essence(run.report(run.events, "--pack")) == essence(run.report()), "packed differs"


def with_zero_ids(events: list[Json]) -> list[Json]:
    for event in events:
        if "wr_id" in event["fields"]:
            event["fields"]["wr_id"] = 0
    return events


def check_zero_ids(run: Run) -> None:
    expect_cause(run, run.report(with_zero_ids(run.copy())), "wr_ids 0")


def skewed(run: Run, events: list[Json], skew: int) -> list[Json]:
    """Each process gets a host of its own, so that only its own connection ties its clock."""
    for event in events:
        owner = owner_of(event)
        event["host"] = f"node{owner}"
        event["elapsed_ns"] += abs(skew) + (skew if owner in run.servers else 0)
    return events


def check_clocks(run: Run) -> None:
    for skew in 5 * 10**9, -5 * 10**9:
        report = run.report(skewed(run, run.copy(lambda e: e["event"] not in SHM_ONLY), skew))
        expect_cause(run, report, f"clocks {skew} apart")
        hosts = {host["host"]: host for host in report["hosts"]}
        for server, client in run.servers.items():
            ends = hosts[f"node{client}"], hosts[f"node{server}"]
            if all(end["clock_error_ns"] is not None for end in ends):
                miss = ends[0]["clock_offset_ns"] - ends[1]["clock_offset_ns"] - skew
                assert abs(miss) <= sum(end["clock_error_ns"] for end in ends), ends
            else:
                assert run.clients[client] == "peer-not-ready", ends


def check_one_end(run: Run) -> None:
    clients = run.report(run.copy(lambda event: owner_of(event) in run.clients))
    expect_no_false_charge(run, clients, "the client alone")
    for scenario, findings in run.findings(clients):
        if scenario not in WARNINGS | {"healthy", "ud-recv-too-small"}:
            expect(findings and findings[0]["severity"] == "error",
                   "the client alone", scenario, findings)
    servers = run.report(run.copy(lambda event: owner_of(event) in run.servers))
    expect_no_false_charge(run, servers, "the server alone")


def check_lost(run: Run) -> None:
    """Each process loses a run of its events: first only requests, then any."""
    for seed in range(6):
        chance, data_only = random.Random(seed), seed < 3
        events = run.copy()
        if seed % 2:
            with_zero_ids(events)
        for pid in [*run.clients, *run.servers]:
            own = [
                event for event in events
                if event["pid"] == pid and event["event"] != "state_process"
                and (event["event"] in REQUESTS or not data_only)
            ][1:]
            start = chance.randrange(len(own) or 1)
            lost = own[start:start + chance.randint(1, 8)]
            if not lost or chance.random() < 0.2:
                continue
            gap = {key: lost[0][key]
                   for key in ("host", "pid", "pid_ns", "provider", "dev", "elapsed_ns")}
            gap.update(event="gap", count=len(lost), data_only=data_only,
                       duration_ns=lost[-1]["elapsed_ns"] - lost[0]["elapsed_ns"])
            gone = set(map(id, lost))
            events = [event for event in events if id(event) not in gone] + [gap]
        report = run.report(events)
        expect_no_false_charge(run, report, f"lost events, seed {seed}")
        assert report["lost_events"] == 0 or any(
            finding["rule"] == "lost-events" for finding in report["findings"])


def check_late_and_more(run: Run) -> None:
    """For a recording that began late."""
    expect_cause(run, run.report(with_zero_ids(run.copy())), "late, wr_ids 0", may_hedge=True)
    for skew in 5 * 10**9, -5 * 10**9:
        report = run.report(skewed(run, run.copy(), skew))
        expect_no_false_charge(run, report, f"late, clocks {skew} apart")


def check_dump_last(run: Run) -> None:
    """For a recording that began late: a snapshot may hold its dump only after the failure."""
    events = run.copy()
    for pid in [*run.clients, *run.servers]:
        own = [event for event in events if event["pid"] == pid]
        calls = [e for e in own if "duration_ns" in e["fields"] or e["event"] == "process_exit"]
        for event in own:
            if calls and event["event"].startswith(("state_", "port", "gid")):
                event["elapsed_ns"] = calls[0]["elapsed_ns"] - calls[0]["fields"].get(
                    "duration_ns", 1) - 1
    expect_cause(run, run.report(events), "dump last", may_hedge=True)


def main(device: str, checks: str, clients: str, *traces: str) -> None:
    if device == "rxe":
        EXPECTED.update(ON_RXE)
        WARNINGS.update(WARNINGS_ON_RXE)
        SILENT.update(SILENT_ON_RXE)
    run = Run(clients, list(traces))
    for check in checks.split(","):
        globals()["check_" + check](run)
    if failures:
        sys.exit("FAIL: " + "\nFAIL: ".join(failures))


if __name__ == "__main__":
    main(*sys.argv[1:])
