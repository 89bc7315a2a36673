# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the page says under a filter is true. The traces are those that page.sh made."""

import subprocess

from screen import column, point_at


def show(browser, *words):
    subprocess.run(["ibvtrace", "report", "--html", "filtered.html", *words], check=True, stdout=subprocess.DEVNULL)
    browser.open("filtered.html")
    return browser.eval("document.querySelector('main').innerText")


def tells_the_truth_under_filters(browser):
    for options in ["--to", "20ms"], ["--rank", "1"], ["--qp", "17"], ["--host", "node2"]:
        text = show(browser, *options, "small")
        assert "No rule found" not in text and "No errors" not in text, (options, text)
        assert any(note.startswith("The filter hides 1 error") for note in browser.reads("#notes .note")), options
        assert "not recorded" not in text, (options, text)
    assert "The filter hides every finding." in browser.texts("#findings")[0]
    assert "outside the filter" in browser.texts("#map")[0]

    assert "not recorded" not in show(browser, "--rank", "3", "job")

    # Send 99 is in flight from 20.8 ms to 20.9 ms.
    text = show(browser, "--from", "20.82ms", "--to", "20.83ms", "small")
    assert "1 throughout" in text and "0 posted in this period" in text, text
    assert column(browser, "slowest", "wr_id") == ["0x63"]
    assert "0x63" in point_at(browser, "isRequest(item)")
    assert "unusually slow" not in browser.texts("#legend")[0], "nothing in the period says what is usual"

    assert "They include 2 unsignalled sends, which may have been done" in show(browser, "--from", "10ms", "tail")
    assert "live MRs" in show(browser, "--from", "2s", "leak"), "the leak goes on in the period"
