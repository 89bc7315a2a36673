# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Count the system calls that an idle tracer adds, with strace. It is a part of overhead.py."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

OBJECTS = 1000  # in each part of tests/hook/idle-objects.c
CALL = re.compile(r"(\d+) +(\w+)\((.*)")
# How often MPI waits differs from run to run. An idle tracer makes none of these calls.
BY_CHANCE = {"clock_nanosleep", "poll", "epoll_wait", "sched_yield"}
SHM = ["ibvtrace", "run", "--shm", "--"]
# name: (what starts the program, the program). Each opens the device, and then ends by itself.
STARTS: dict[str, tuple[list[str], list[str]]] = {
    "a small program, on libmlx5": ([], ["idle-objects", "open"]),
    "ibv_devinfo, on shm0": (SHM, ["ibv_devinfo"]),
    "ib_write_bw, on shm0": (SHM, ["ib_write_bw", "-d", "shm0", "-i", "9"]),
    "rping's first CM command, on shm0": (SHM, ["rping", "-c", "-a", "127.0.0.1", "-C", "1"]),
    "Open MPI with UCX, on shm0": ([*SHM, "mpirun-shm", "ucx-rc", "1"], ["mpi-job", "ok"]),
}


def trace_calls(launcher: list[str], program: list[str], idle: bool) -> Iterator[re.Match[str]]:
    """Each call of every thread, as (thread, name, arguments)."""
    # The launcher may have put libraries of its own into LD_PRELOAD.
    script = 'exec strace -f -o calls -E "LD_PRELOAD=$0 $LD_PRELOAD" "$@"'
    Path("calls").unlink(missing_ok=True)
    subprocess.run([*launcher, "sh", "-c", script, os.environ["LOADER"] if idle else "", *program],
                   check=False, capture_output=True, timeout=120)
    log = Path("calls").read_text()
    assert ("liblttng-ust" in log) == idle, f"{program[0]} has not run as it should"
    return (call for call in map(CALL.match, log.splitlines()) if call)


def calls_by_part(idle: bool) -> dict[str, int]:
    """Those of the program's own thread."""
    counts: dict[str, int] = {}
    part, own = "", ""
    for call in trace_calls([], ["idle-objects", "parts"], idle):
        thread, name, arguments = call.groups()
        if name == "write" and arguments.startswith("-1,"):
            part, own = arguments.split('"')[1], thread
            counts[part] = 0
        elif thread == own and name != "brk":
            counts[part] += 1
    return counts


def measure(target: Callable[[str, float, float], None]) -> None:
    print("\nSystem calls added while idle")
    untraced, idle = calls_by_part(False), calls_by_part(True)
    for part, what in (("mr", "ibv_reg_mr and ibv_dereg_mr"), ("ah", "an AH's life")):
        target(f"idle: {what}", (idle[part] - untraced[part]) / OBJECTS, 0)
    print(f"       idle: {OBJECTS} MRs and {OBJECTS} AHs that live at once, in all: "
          f"{idle['many'] - untraced['many']}")
    for what, (launcher, program) in STARTS.items():
        before, after = (
            sum(call[2] not in BY_CHANCE for call in trace_calls(launcher, program, state))
            for state in (False, True)
        )
        target(f"idle: start-up and first open of {what}", after - before, 1000)
