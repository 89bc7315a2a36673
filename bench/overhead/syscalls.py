# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Count the system calls that an idle tracer adds, with strace. It is a part of overhead.py."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tables import table, target

OBJECTS = 1000  # in each part of tests/hook/idle-objects.c
CALL = re.compile(r"(\d+) +(\w+)\((.*)")
# How often MPI waits differs from run to run. An idle tracer makes none of these calls.
BY_CHANCE = {"clock_nanosleep", "poll", "epoll_wait", "sched_yield"}
SHM = ["ibvtrace", "run", "--shm", "--"]
# name: (what starts the program, the program). Each opens the device, and then ends by itself.
STARTS: dict[str, tuple[list[str], list[str]]] = {
    "Start-up and first open of a small program, on libmlx5": ([], ["idle-objects", "open"]),
    "The same for `ibv_devinfo`, on shm0": (SHM, ["ibv_devinfo"]),
    "The same for `ib_write_bw`": (SHM, ["ib_write_bw", "-d", "shm0", "-i", "9"]),
    "The same for `rping`, up to its first rdma_cm command":
        (SHM, ["rping", "-c", "-a", "127.0.0.1", "-C", "1"]),
    "The same for a rank of Open MPI with UCX, to its end":
        ([*SHM, "mpirun-shm", "ucx-rc", "1"], ["mpi-job", "ok"]),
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


def measure() -> None:
    untraced, idle = calls_by_part(False), calls_by_part(True)
    added = {part: idle[part] - untraced[part] for part in idle}
    rows = [
        target("An `ibv_reg_mr` and its `ibv_dereg_mr`", added["mr"] / OBJECTS, 0),
        target("An `ibv_create_ah` and its `ibv_destroy_ah`", added["ah"] / OBJECTS, 0),
        target(f"{OBJECTS:,} MRs and {OBJECTS:,} AHs that live at once, in all", added["many"], None),
    ]
    for what, (launcher, program) in STARTS.items():
        before, after = (
            sum(call[2] not in BY_CHANCE for call in trace_calls(launcher, program, state))
            for state in (False, True)
        )
        rows.append(target(what, after - before, 1000))
    table(["Added to", "Measured", "Target"], rows)
