# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Measure each state of tracing side by side, and check the targets. Run by run.sh."""

import os
import re
import socket
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import syscalls

BATCH = 16
FAULTS = ",".join(f"ibv_mlx5:{name}" for name in (
    "completion_error", "post_failed", "*_qp", "state_*", "*progress"))
# The events that each state's own recording has on.
STATES = {
    "no package": "",
    "idle": "",
    "other events": "lttng_ust_tracef:*",
    "control": FAULTS,
    "packed": FAULTS + ",ibvpack_*",
    "full": "ibv_*",
}
BASE = "no package"
missed: list[str] = []


def lttng(*words: str) -> str:
    return subprocess.run(["lttng", *words], check=True, capture_output=True, text=True).stdout


class Subject:
    """A waiting program, with a recording that holds it alone."""

    def __init__(self, program: str, events: str, traced: bool, counted: bool) -> None:
        command = [program]
        if counted:
            command = ["valgrind", "-q", "--tool=callgrind", "--collect-atstart=no", program]
        environment = {**os.environ, "LD_PRELOAD": os.environ["LOADER"] if traced else ""}
        # The shell waits, so that its PID is tracked before the program begins.
        self.process = subprocess.Popen(
            ["sh", "-c", 'read -r _; exec "$@"', "sh", *command],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment,
        )
        self.dumps = 0
        self.session = f"bench{self.process.pid}" if events else ""
        if events:
            # A ring that overwrites never drops an event, which would make it look cheap.
            lttng("create", self.session, "--snapshot", "-o", self.session)
            lttng("enable-channel", "-u", "--subbuf-size=1M", "--num-subbuf=4", "ring")
            lttng("enable-event", "-u", "-c", "ring", events)
            lttng("track", "-u", f"--vpid={self.process.pid}")
            lttng("start")
        self.ask("go")

    def ask(self, line: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def count(self, line: str) -> int:
        self.ask(line)
        self.dumps += 1
        text = Path(f"callgrind.out.{self.process.pid}.{self.dumps}").read_text()
        return int(re.findall(r"^totals: (\d+)", text, re.MULTILINE)[0])

    def close(self) -> None:
        self.process.communicate()
        if self.session:
            lttng("destroy", self.session)


def start(counted: bool) -> tuple[dict[str, Subject], Subject]:
    states = {
        name: Subject("overhead-workload", events, name != BASE, counted)
        for name, events in STATES.items()
    }
    return states, Subject("overhead-reference", "bench:reference", False, counted)


def table(title: str, rows: dict[str, dict[str, float]], digits: int) -> None:
    print(f"\n{title:<44}" + "".join(f"{name:>13}" for name in next(iter(rows.values()))))
    for name, row in rows.items():
        print(f"  {name:<42}" + "".join(f"{value:13.{digits}f}" for value in row.values()))


def target(what: str, value: float, limit: float) -> None:
    print(f"{'met   ' if value <= limit else 'MISSED'} {what}: {value:.3g}, at most {limit:g}")
    if value > limit:
        missed.append(what)


def extras(totals: dict[str, float]) -> dict[str, float]:
    """The untraced figure, and what each other state adds to it."""
    return {name: value - (0 if name == BASE else totals[BASE]) for name, value in totals.items()}


def poll_of_many_qps() -> float:
    """What `control` adds to a poll of 16 completions, of which no two are one QP's."""
    rounds, polls, totals = 20, 16, []
    for state in (BASE, "control"):
        subject = Subject("overhead-shapes", STATES[state], state != BASE, True)
        subject.count("64-qps 1 poll")
        totals.append(subject.count(f"64-qps {rounds} poll"))
        subject.close()
    return (totals[1] - totals[0]) / rounds / polls


def instructions() -> None:
    rounds = 200
    # name: (extended, poll size, phase, how many of them a round has)
    calls = {
        "ibv_post_recv": (0, 1, 1, BATCH),
        "ibv_post_send": (0, 1, 2, BATCH),
        "ibv_wr_* (start, send, set_sge, complete)": (1, 1, 2, BATCH),
        "ibv_wr_*, in batches of 2": (1, 1, 2, BATCH),
        "ibv_wr_*, in batches of 16": (1, 1, 2, BATCH),
        "ibv_poll_cq, empty": (0, 1, 4, BATCH),
        "ibv_poll_cq, 1 completion": (0, 1, 3, 2 * BATCH),
        "ibv_poll_cq, 16 completions": (0, 16, 3, 2),
        "extended poll, empty": (1, 1, 4, BATCH),
        "extended poll, 1 completion": (1, 1, 3, 2 * BATCH),
    }
    together = {"ibv_wr_*, in batches of 2": 2, "ibv_wr_*, in batches of 16": 16}
    states, reference = start(counted=True)
    rows = {}
    for name, (extended, size, phase, each) in calls.items():
        line = f"{rounds} 1 {extended} {size} {phase} {together.get(name, 1)}"
        for subject in states.values():
            subject.count(line)  # binds symbols and makes the ring
        rows[name] = extras({s: states[s].count(line) / rounds / each for s in states})
    table("Instructions a call, and extra", rows, 1)
    print(f"  The reference event: {reference.count('10000') / 10000:.0f}\n")
    for subject in [*states.values(), reference]:
        subject.close()

    quiet = max(abs(row[s]) for row in rows.values() for s in ("idle", "other events"))
    target("idle, or other events: extra instructions", quiet, 0)
    for name in ("ibv_post_recv", "ibv_post_send", "ibv_poll_cq, 1 completion",
                 "extended poll, 1 completion"):
        target(f"control: {name}", rows[name]["control"], 30)
    for name in rows:
        if name.startswith("ibv_wr_*"):
            target(f"control: {name}", rows[name]["control"], 80)
    further = rows["ibv_poll_cq, 16 completions"]["control"]
    target("control: each further completion",
           (further - rows["ibv_poll_cq, 1 completion"]["control"]) / 15, 6)
    target("control: each further completion, of 64 QPs in turn",
           (poll_of_many_qps() - rows["ibv_poll_cq, 1 completion"]["control"]) / 15, 6)
    for name, limit in (("ibv_poll_cq, empty", 16), ("extended poll, empty", 16)):
        target(f"any level: {name}", max(rows[name][s] for s in STATES if s != BASE), limit)


def timing() -> None:
    # name: (threads, extended, poll size)
    loads = {
        "post_send, poll_cq for 1": (1, 0, 1),
        "post_send, poll_cq for 16": (1, 0, 16),
        "ibv_wr_*, extended poll for 1": (1, 1, 1),
        "post_send, poll_cq for 1; two threads": (2, 0, 1),
    }
    states, reference = start(counted=False)
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    events = []
    for _ in range(31):
        for load, (threads, extended, size) in loads.items():
            events.append(reference.ask("50000"))
            for state, subject in states.items():
                samples[load, state].append(subject.ask(f"2000 {threads} {extended} {size} 0"))
    for subject in [*states.values(), reference]:
        subject.close()

    event = median(events)
    rows = {load: extras({s: median(samples[load, s]) for s in STATES}) for load in loads}
    table("ns a request or completion, and extra", rows, 1)
    print(f"  The reference event: {event:.1f}\n")
    one, *_, two = loads
    for state, limit in (("packed", 0.2), ("full", 1.7)):
        for load in list(loads)[:-1]:
            most = 0.11 if state == "packed" and load.startswith("post_send") else limit
            target(f"{state}, in reference events: {load}", rows[load][state] / event, most)
        target(f"{state}: two threads against one", rows[two][state] / rows[one][state], 1.1)


def perftest_once(state: str, program: list[str], column: int) -> float:
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = str(spare.getsockname()[1])
    launch = ["ibvtrace", "run", "--shm", "--"]
    if state == "idle":
        launch = ["env", f"LD_PRELOAD={os.environ['LOADER']}", *launch]
    elif state != BASE:
        launch = ["ibvtrace", "record", "-q", "--shm", "--ring", "8M", "--detail", state, "--"]
    command = [*launch, *program, "-d", "shm0", "-F", "-p", port]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        while not subprocess.check_output(["ss", "-Hltn", f"sport = :{port}"]):
            assert server.poll() is None, "the server did not start"
            time.sleep(0.02)
        output = subprocess.run([*command, "127.0.0.1"], check=True, capture_output=True, text=True)
    return float(re.findall(r"^ *\d+ +\d+ .*", output.stdout, re.MULTILINE)[0].split()[column])


def perftest() -> None:
    programs = {
        "ib_send_lat -s 8, typical us": (["ib_send_lat", "-s", "8", "-n", "50000"], 4),
        "ib_write_bw -s 64, M messages/s": (["ib_write_bw", "-s", "64", "-n", "500000"], 4),
        "ib_write_bw -s 65536, MB/s": (["ib_write_bw", "-s", "65536", "-n", "10000"], 3),
    }
    states = [state for state in STATES if state != "other events"]
    rows: dict[str, dict[str, float]] = {}
    for name, (program, column) in programs.items():
        runs = [[perftest_once(state, program, column) for state in states] for _ in range(3)]
        rows[name] = {state: median(run[i] for run in runs) for i, state in enumerate(states)}
    table("perftest on shm0, both ends traced", rows, 2)


def system_calls() -> None:
    syscalls.measure(target)


def main() -> int:
    parts = {"instructions": instructions, "time": timing, "perftest": perftest,
             "syscalls": system_calls}
    for name in sys.argv[1:] or parts:
        parts[name]()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
