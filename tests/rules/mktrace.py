# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Runs the test program of this name."""
import json
import subprocess
from typing import Any, Iterable


def write_trace(folder: str, events: Iterable[dict[str, Any]], *options: str) -> None:
    lines = "".join(json.dumps(event) + "\n" for event in events)
    subprocess.run(["mktrace", *options, folder], input=lines, text=True, check=True)
