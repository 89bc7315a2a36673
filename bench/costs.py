# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What a command takes, together with its children."""
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float = 0  # in MiB


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_of(pid: int) -> int:
    """The sum of the peak resident sizes of a process and its children. Shared pages count in each."""
    try:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return (int(found[1]) * 1024 if found else 0) + sum(peak_of(int(child)) for child in children)


def cost(*command: str, output: str = os.devnull, weigh: bool = False) -> Cost:
    """Weighing takes a little CPU time from the command. Exits if the command fails."""
    cpu, start, peak = children_cpu(), time.monotonic(), 0
    with open(output, "w") as out:
        process = subprocess.Popen(command, stdout=out)
        while weigh and process.poll() is None:
            peak = max(peak, peak_of(process.pid))
            time.sleep(0.005)
    if process.wait():
        sys.exit(f"{' '.join(command)}: status {process.returncode}")
    return Cost(time.monotonic() - start, children_cpu() - cpu, peak / MIB)
