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
from tables import figure, table, target, verdict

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
# Where its memory happens to lie can make a process a third slower. So times are taken in several.
PROCESSES = 5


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

    def events(self) -> bytes:
        """What its recording holds, as babeltrace2 prints it."""
        lttng("snapshot", "record", "-s", self.session)
        return subprocess.check_output(["babeltrace2", self.session])

    def close(self) -> None:
        if self.process.returncode is None:
            self.process.communicate()
        if self.session:
            lttng("destroy", self.session)


def start(counted: bool) -> tuple[dict[str, Subject], Subject]:
    states = {
        name: Subject("overhead-workload", events, name != BASE, counted)
        for name, events in STATES.items()
    }
    return states, Subject("overhead-reference", "bench:reference", False, counted)


def table_of_states(corner: str, rows: dict[str, dict[str, float]], digits: int,
                    reference: float | None = None) -> None:
    states = list(next(iter(rows.values())))
    cells = [[name, *(figure(value, digits if value < 1000 else 0) for value in row.values())]
             for name, row in rows.items()]
    if reference is not None:
        cells.append(["The reference event, alone", *[""] * (len(states) - 1), figure(reference, 0)])
    table([corner, *map(str.capitalize, states)], cells)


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
        "`ibv_post_recv`": (0, 1, 1, BATCH),
        "`ibv_post_send`": (0, 1, 2, BATCH),
        "`ibv_wr_*`: start, send, set_sge, complete": (1, 1, 2, BATCH),
        "`ibv_wr_*`: a request in a batch of 2": (1, 1, 2, BATCH),
        "`ibv_wr_*`: a request in a batch of 16": (1, 1, 2, BATCH),
        "`ibv_poll_cq`, empty": (0, 1, 4, BATCH),
        "`ibv_poll_cq`, 1 completion": (0, 1, 3, 2 * BATCH),
        "`ibv_poll_cq`, 16 completions": (0, 16, 3, 2),
        "Extended poll, empty": (1, 1, 4, BATCH),
        "Extended poll, 1 completion": (1, 1, 3, 2 * BATCH),
    }
    states, reference = start(counted=True)
    rows = {}
    for name, (extended, size, phase, each) in calls.items():
        together = name.split()[-1] if "in a batch of" in name else 1
        line = f"{rounds} 1 {extended} {size} {phase} {together}"
        for subject in states.values():
            subject.count(line)  # binds symbols and makes the ring
        rows[name] = extras({s: states[s].count(line) / rounds / each for s in states})
    table_of_states("Call", rows, 0, reference.count("10000") / 10000)
    for subject in [*states.values(), reference]:
        subject.close()
    assert all(row["control"] > 0 for row in rows.values()), "a call was not recorded"

    def most(pattern: str, *among: str) -> float:
        return max(abs(row[s]) for name, row in rows.items() if re.search(pattern, name)
                   for s in among)

    first = most("poll_cq`, 1 completion", "control")
    table(["Instructions added", "Measured", "Target"], [
        target("Idle, or other events", most("", "idle", "other events"), 0),
        target("`control`: to `ibv_post_send`, `ibv_post_recv` or a poll of one completion",
               most("ibv_post|1 completion", "control"), 30),
        target("`control`: to a request of `ibv_wr_*`, alone or in a batch",
               most("ibv_wr", "control"), 80),
        target("`control`: for each further completion of a poll of 16",
               (most("16 completions", "control") - first) / 15, 6, 1),
        target("The same, if each is another QP's", (poll_of_many_qps() - first) / 15, 6, 1),
        target("Any level: to an empty poll", most("empty", "control", "packed", "full"), 16),
    ])


def timing() -> None:
    # name: (threads, extended, poll size)
    loads = {
        "`ibv_post_send`, polling for 1": (1, 0, 1),
        "`ibv_post_send`, polling for 16": (1, 0, 16),
        "`ibv_wr_*`, extended poll for 1": (1, 1, 1),
        "`ibv_post_send`, polling for 1, on each of two threads": (2, 0, 1),
    }
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    events = []
    for _ in range(PROCESSES):
        states, reference = start(counted=False)
        for _ in range(7):
            for load, (threads, extended, size) in loads.items():
                events.append(reference.ask("50000"))
                for state, subject in states.items():
                    samples[load, state].append(subject.ask(f"2000 {threads} {extended} {size} 0"))
        assert b":batch:" in states["packed"].events(), "nothing was packed"
        assert b":post_send:" in states["full"].events(), "no request was recorded"
        for subject in [*states.values(), reference]:
            subject.close()

    event = median(events)
    rows = {load: extras({s: median(samples[load, s]) for s in STATES}) for load in loads}
    table_of_states("Load", rows, 1, event)
    one, sixteen, built, two = rows.values()
    table(["Time added", "Measured", "Target"], [
        target("`packed`, with `ibv_post_send`, in reference events",
               max(one["packed"], sixteen["packed"]) / event, 0.11, 3),
        target("`packed`, with `ibv_wr_*` and extended polls", built["packed"] / event, 0.2, 3),
        target("`full`", max(row["full"] for row in (one, sixteen, built)) / event, 1.7, 2),
        *(target(f"`{state}`: on two threads, against one", two[state] / one[state], 1.1, 2)
          for state in ("packed", "full")),
    ])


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
        "`ib_send_lat -s 8`, typical, µs": (["ib_send_lat", "-s", "8", "-n", "50000"], 4),
        "`ib_write_bw -s 64`, million messages/s": (
            ["ib_write_bw", "-s", "64", "-n", "500000"], 4),
        "`ib_write_bw -s 65536`, MiB/s": (["ib_write_bw", "-s", "65536", "-n", "10000"], 3),
    }
    states = [state for state in STATES if state != "other events"]
    rows: dict[str, dict[str, float]] = {}
    for name, (program, column) in programs.items():
        runs = [[perftest_once(state, program, column) for state in states] for _ in range(3)]
        rows[name] = {state: median(run[i] for run in runs) for i, state in enumerate(states)}
    table_of_states("Test", rows, 2)


def main() -> int:
    parts = {"instructions": instructions, "time": timing, "perftest": perftest,
             "syscalls": syscalls.measure}
    for name in sys.argv[1:] or parts:
        parts[name]()
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
