# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Times the pages of the two traces that run.sh made, and holds them against the targets."""

import os
import subprocess
import sys
import time
from typing import Any, NamedTuple

from browser import Browser

# Zooms in by steps, and gives the median time of a frame in ms. Reading a pixel makes it draw.
FRAME = """(() => {
    const times = [];
    showAll();
    for (let i = 0; i < 21; i++) {
        const start = performance.now();
        zoom(0.6);
        redraw();
        $("lanes").getContext("2d").getImageData(0, 0, 1, 1);
        times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[10];
})()"""


class Figures(NamedTuple):
    text: float
    html: float
    size: int
    load: float
    frame: float


def cpu_seconds(*options: str) -> float:
    def once() -> float:
        before = os.times()
        subprocess.run(["ibvtrace", "report", *options], stdout=subprocess.DEVNULL, check=True)
        return sum(os.times()[2:4]) - sum(before[2:4])

    return min(once() for _ in range(3))


def measure(browser: Any, trace: str) -> Figures:
    page = trace + ".html"
    text, html = cpu_seconds(trace), cpu_seconds("--html", page, trace)
    loads = []
    for _ in range(3):
        start = time.monotonic()
        browser.open(page)
        loads.append(time.monotonic() - start)
    result = Figures(text, html, os.path.getsize(page), min(loads), browser.eval(FRAME))
    print(f"{browser.eval('report.events'):,} events: {text:.2f} s of CPU for the text, {html:.2f} s with the page;"
          f" {result.size / 2**20:.1f} MiB, opens in {result.load:.2f} s, {result.frame:.0f} ms a frame")
    return result


with Browser() as chromium:
    short, long = measure(chromium, "short"), measure(chromium, "long")
targets = [
    ("ten times the events, the page's size", long.size / short.size, 1.2),
    ("ten times the events, the time to open it", long.load / short.load, 1.5),
    ("report with the page against without", long.html / long.text, 1.5),
]
for what, ratio, most in targets:
    print(f"{'met' if ratio <= most else 'MISSED'}: {what}: {ratio:.2f} times, at most {most}")
sys.exit(any(ratio > most for _, ratio, most in targets))
