#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""terminal.py RECORDINGS: each stage has a progress bar, and a signal leaves nothing behind."""
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable

TEMPORARY = Path("temporary").resolve()
OUTPUT = Path("output")
# A killed process may leave events missing.
FINISHED = 0, 3


def start(*arguments: str, stderr: int | None = None) -> subprocess.Popen[bytes]:
    environment = {**os.environ, "TMPDIR": str(TEMPORARY), "TERM": "xterm", "NO_COLOR": ""}
    return subprocess.Popen(["ibvtrace", *arguments, sys.argv[1]], env=environment, stderr=stderr,
                            stdout=subprocess.PIPE, start_new_session=True)


def wait_for(process: subprocess.Popen[bytes], condition: Callable[[], object]) -> None:
    while process.poll() is None and not condition():
        time.sleep(0.002)


def proc(process: subprocess.Popen[bytes], name: str) -> str:
    return Path(f"/proc/{process.pid}/{name}").read_text()


def expect_clean_end(process: subprocess.Popen[bytes], number: int) -> None:
    """Only the command gets the signal. It may have finished first."""
    process.send_signal(number)
    finished = process.wait() in FINISHED
    assert finished or process.returncode == -number, process.returncode
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, 0)
        sys.exit("a decoder is left")
    left = [*TEMPORARY.iterdir(), *OUTPUT.iterdir()]
    assert left == [OUTPUT / "out"] * finished, left
    for path in left:
        path.rename(f"finished-{number}")


def signals() -> None:
    for number, form in (signal.SIGINT, "csv"), (signal.SIGTERM, "ctf"):
        process = start("export", "--jobs", "2", "--format", form, "-o", str(OUTPUT / "out"))
        wait_for(process, lambda: any(OUTPUT.iterdir()) if form == "ctf" else
                 proc(process, f"task/{process.pid}/children"))
        expect_clean_end(process, number)
    # Its lock is the first thing that it puts into the folder.
    process = start("digest", "-o", str(OUTPUT))
    wait_for(process, lambda: any(OUTPUT.iterdir()))
    process.send_signal(signal.SIGTERM)
    process.wait()
    assert all(path.suffix == ".digest" for path in OUTPUT.iterdir()), list(OUTPUT.iterdir())


def is_held_up(process: subprocess.Popen[bytes]) -> bool:
    """It sleeps, and has begun to open the traces, before which it catches no SIGHUP."""
    status = dict(line.split(":", 1) for line in proc(process, "status").splitlines())
    return "sleeping" in status["State"] and int(status["SigCgt"], 16) & 1 == 1


def bars() -> None:
    """No bar is drawn at first. A FIFO holds the command up until that time has passed."""
    os.mkfifo("fifo")
    ours, theirs = os.openpty()
    process = start("export", "--format", "perfetto", "-o", "fifo", stderr=theirs)
    os.close(theirs)
    wait_for(process, lambda: is_held_up(process))
    time.sleep(0.25)
    reader = subprocess.Popen(["cat", "fifo"], stdout=subprocess.DEVNULL)
    screen = b""
    with contextlib.suppress(OSError):
        while more := os.read(ours, 4096):
            screen += more
    assert process.wait() in FINISHED and reader.wait() == 0, screen
    stages = list(dict.fromkeys(re.findall(r"\r([A-Za-z ]+) \[[= ]{30}\] +\d+%", screen.decode())))
    assert stages[-4:] == ["Decoding", "Aligning clocks", "Reading", "Analysing"], screen
    assert screen.endswith(b"\r\033[K"), screen


if __name__ == "__main__":
    # A shell starts background jobs with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    TEMPORARY.mkdir()
    OUTPUT.mkdir()
    signals()
    bars()
