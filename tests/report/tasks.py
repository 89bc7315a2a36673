# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What people come to the page to do, step by step, in a window of 1280x720. page.py runs these."""

import json
import os
import pathlib
import shutil
import urllib.parse

from browser import SHIFT
from screen import (cells, click_cell, column, focused, marks, nanoseconds, pixels, place_of, point_at, span,
                    striking, tab_to, tip)


def finds_the_slowest_send(browser):
    browser.open("queues.html")
    browser.click("#slowest tbody tr")
    (label, lane, frame), = marks(browser)
    assert label == "RDMA_WRITE 64 KiB, 13.2 ms" and "QP 311" in lane and frame["width"] > 400
    details, = browser.reads("#facts")
    assert all(fact in details for fact in ("the slowest send", "QP 311", "wr_id 0x63", "latency 13.2 ms"))
    # The details stay while the mouse asks about another request, which was retired 23 ms after its post.
    browser.click("#zoom-traffic")
    unsignalled = point_at(browser, "item.qp?.number === 311 && item.wrId === '32'")
    assert unsignalled.endswith("wr_id 0x32 | posted at 0.031011 s; unsignalled, so it has no latency"), unsignalled
    assert browser.reads("#facts") == [details]
    x, y = place_of(browser, "item.qp?.number === 310 && item.wrId === '31'")
    browser.drag(x, y, x)
    assert [label for label, _, _ in marks(browser)] == ["RDMA_WRITE 64 KiB, 2.01 ms"]

    browser.open("long.html")
    assert pixels(browser, "lanes", "notice") > 200, "it shows before any zoom"
    assert "latency 50 ms" in point_at(browser, "item.wrId === '50'")
    browser.click("#slowest tbody tr")
    (label, _, frame), = marks(browser)
    assert label == "RDMA_WRITE 4 KiB, 50 ms" and frame["width"] > 400

    browser.open("lone.html")
    browser.click("nav a", "Timeline")
    browser.mouse("mouseWheel", 600, 400, deltaX=0, deltaY=1000)
    browser.wait_for("$('scroller').scrollTop > 0")
    row, = (label for label in browser.on_screen(".label") if label["text"].split()[:3] == ["▸", "rank", "11"])
    assert pixels(browser, "lanes", "notice") > 20, "though its lane is folded, and it is narrower than a pixel"
    x = row["x"] + browser.eval("xOf(3.002e9)")
    browser.drag(x, row["y"] + 10, x)
    (label, lane, _), = marks(browser)
    assert label == "RDMA_WRITE 64 B, 2 ms" and "QP 111" in lane


def gives_unsignalled_sends_no_length(browser):
    browser.open("tail.html")
    browser.click("#zoom-all")
    assert point_at(browser, "item.wrId === '3'").endswith("unsignalled, and no later completion shows whether it was done")
    assert pixels(browser, "lanes", "pending") == 0 and "outstanding" not in browser.texts("#legend")[0]
    assert browser.texts("#coverage") == [""], "what idle QPs flushed is not missed"
    x, y = place_of(browser, "item.wrId === '3'")
    browser.drag(x, y, x)
    (label, _, frame), = marks(browser)
    assert label == "RDMA_WRITE 64 B, unsignalled" and frame["width"] < 20


def finds_the_slowest_send_of_ib_write_bw(browser):
    if not os.path.exists("perftest.html"):
        return
    slowest = json.loads(pathlib.Path("perftest.json").read_text())["slowest"][0]
    browser.open("perftest.html")
    browser.click("#slowest tbody tr")
    (label, lane, _), = marks(browser)
    assert f"QP {slowest['qp_num']} " in lane and abs(nanoseconds(label) / slowest["latency_ns"] - 1) < 0.01
    assert f"wr_id {slowest['wr_id']} " in browser.reads("#facts")[0]


def shows_a_failure_and_its_cause(browser):
    browser.open("stale.html")
    assert "At fault: node4 pid 1033 rank 33" in browser.reads(".finding p")
    assert not browser.eval("items.some(item => item.wrId === 'bad00000bad' && item.name === 'dereg_mr')"), "churn"
    browser.click(".finding button")
    cause, failure = marks(browser)
    assert cause[0] == "cause: dereg_mr, lkey 0xbad, rkey 0xbad" and "rank 33 at fault" in cause[1]
    assert failure[0] == "bad-rkey: RDMA_WRITE wr_id 0x2a: remote access error" and "QP 17" in failure[1]
    assert failure[2]["x"] - cause[2]["x"] > 400 and "5.02 ms earlier" in browser.reads("#facts")[0]

    browser.open("stall.html")
    browser.click(".finding button")
    cause, (label, lane, frame) = marks(browser)
    assert cause[0] == "cause: the post of the receive" and "QP 18" in cause[1]
    assert label.endswith("held up for 494 ms") and "QP 17" in lane
    assert 494e6 < span(browser) < 2 * 494e6 and frame["width"] > 500

    browser.open("hang.html")
    browser.click(".finding button")
    (label, lane, frame), = marks(browser)
    assert label.startswith("hang: rank 5") and "rank 5 at fault" in lane and frame["width"] > 500
    assert sum("→ rank" in label for label in browser.reads(".label")) == 2, "its QPs, and no others"

    browser.open("leak.html")
    browser.click(".finding button")
    (label, _, frame), = marks(browser)
    assert label.startswith("leak: live MRs") and frame["width"] > 500
    assert "from 0.001006 s to 3.961006 s" in browser.reads("#facts")[0]


def fits_a_narrow_window(browser):
    browser.resize(420, 720)
    browser.open("stale.html")
    assert browser.eval("document.documentElement.scrollWidth") == 420 and len(browser.reads("nav a")) == len(
        browser.texts("nav a:not([hidden])"))
    browser.click(".finding button")
    cause, failure = marks(browser)
    assert failure[2]["x"] - cause[2]["x"] > 100
    browser.resize()


def finds_the_slow_pair(browser):
    for scheme in "dark", "light":
        browser.set_scheme(scheme)
        browser.open("16.html")
        assert browser.reads("#map .col") == [str(rank) for rank in range(16)]
        assert len(cells(browser)) == 240 and striking(browser) == [("rank 5", "9")]
        assert browser.reads("#map .ramp") == ["Median send latency: 10.1 µs 700 µs"]
    browser.click("#metrics button", "Bytes")
    assert striking(browser) == [("rank 3", "4")]
    browser.click("#metrics button", "Latency")
    click_cell(browser, "rank 5", "9")
    assert browser.reads("#widen") == ["Only rank 5 ↔ rank 9 ✕"] and "latency 700 µs" in browser.reads("#pair-facts")[0]
    lanes = browser.reads(".label")
    assert len(lanes) == 4 and "→ rank 9" in lanes[1] and "→ rank 5" in lanes[3], lanes
    assert column(browser, "qps", "Process") == ["node0 pid 1005 rank 5", "node1 pid 1009 rank 9"]
    assert len(column(browser, "processes", "Process")) == 2
    browser.click("#widen")
    assert len(column(browser, "qps", "Process")) == 12 and not browser.reads("#widen")

    browser.open("job.html")
    browser.click("#metrics button", "Waiting")
    assert browser.reads("#map .ramp")[0].startswith("The receiver waited for the sender")
    assert "rank 3 for rank 2" in browser.reads("#standouts")[0]


def folds_and_filters_the_lanes(browser):
    def lanes():
        return browser.eval("rows.length")

    browser.open("16.html")
    browser.click("nav a", "Timeline")
    assert lanes() == 16 and all(label.startswith("▸ rank") for label in browser.reads(".label"))
    browser.click("#fold-all", "Unfold")
    assert lanes() == 256
    browser.click(".label", "rank 0")
    assert lanes() == 241 and browser.reads(".label")[1].startswith("▾ rank 1 ")
    browser.click("#fold-all", "Fold all")
    assert lanes() == 16
    browser.click("#find-lanes")
    browser.press(*"rank 1")
    assert lanes() == 16 and browser.reads(".label")[0].startswith("▾ rank 1 "), "not 10 to 15"
    browser.press(*" QP 100305")
    assert lanes() == 2 and "→ rank 5" in browser.reads(".label")[1]

    browser.click("#qps input")
    browser.press(*"rank 5")
    assert set(column(browser, "qps", "Process")) == {"node0 pid 1005 rank 5"}
    assert "15 of 240" in browser.reads("#qps .bar")[0]


def drills_into_large_jobs(browser):
    browser.open("130.html")
    assert browser.reads("#map .row")[-1] == "ranks 128–129"
    _, x, y = cells(browser)["ranks 128–129", "0–7"]
    browser.mouse("mouseMoved", x, y)
    assert tip(browser).startswith("ranks 128–129 → ranks 0–7 | 12 KiB in 3 sends on 1 QP")
    click_cell(browser, "ranks 128–129", "128–129")
    assert sorted(cells(browser)) == [("rank 128", "129"), ("rank 129", "128")]

    browser.click("#map-up")
    assert striking(browser) == [("ranks 0–7", "8–15")]
    browser.click("#qps input")
    browser.press(*"rank 129")
    browser.click("#qps tbody tr")
    assert "→ rank" in browser.reads(".label.current")[0]
    assert any(label.startswith("▾ rank 129") for label in browser.reads(".label"))
    browser.press("Home")
    browser.wait_for("!address.waiting")
    browser.reload()
    assert "ranks 0–15" in browser.reads(".label.current")[0]


def serves_the_largest_jobs(browser):
    """Only with FULL=1. The second has more links than a page holds."""
    for page, steps in (("16384.html", [("ranks 0–511", "0–511"), ("ranks 0–15", "0–15"), ("rank 5", "9")]),
                        ("256.html", [("ranks 0–7", "8–15"), ("rank 5", "9")])):
        browser.open(page)
        for labels in steps:
            assert striking(browser) == [labels]
            click_cell(browser, *labels)
        assert browser.reads("#widen") == ["Only rank 5 ↔ rank 9 ✕"] and len(browser.reads(".label")) == 4
    browser.click("#map-up")
    assert len(cells(browser)) == 32 * 32
    _, x, y = cells(browser)["ranks 248–255", "128–135"]
    browser.mouse("mouseMoved", x, y)
    assert "256 KiB in 64 sends on 64 QPs of 64 pairs" in tip(browser)


def works_with_the_keyboard_alone(browser):
    browser.open("16.html")
    tab_to(browser, "matrix")
    assert "rank 5 → node1 pid 1009 rank 9" in tip(browser) and browser.on_screen("#matrix .cursor")
    browser.press("ArrowDown", "ArrowLeft", "Enter")
    assert browser.reads("#widen") == ["Only rank 6 ↔ rank 8 ✕"] and focused(browser) == "stage"
    browser.press("ArrowDown", "ArrowDown", "Enter", "n", "n", "p")
    (label, lane, _), = marks(browser)
    assert label == "RECV 4 KiB" and "→ rank 8" in lane and browser.reads(".label.current") == [lane]
    browser.press("Escape", "Escape")
    assert not browser.reads("#widen") and focused(browser) == "matrix"

    tab_to(browser, "Latency")
    browser.press("Enter", "Enter")
    assert column(browser, "slowest", "Latency")[-3:] == ["700 µs"] * 3
    browser.press("Enter", "Tab")
    row = focused(browser)
    browser.press("Enter")
    assert marks(browser)[0][0] == "SEND 4 KiB, 700 µs"
    browser.press("Escape")
    assert focused(browser) == row and row.startswith("node0 pid 1005 rank 5")

    browser.open("small.html")
    tab_to(browser, "Show on the timeline")
    browser.press("Enter")
    assert marks(browser)[-1][0].startswith("bad-rkey")
    tab_to(browser, "edge-0", SHIFT)
    browser.press("Enter")
    assert browser.reads("#widen") == ["Only rank 0 ↔ rank 1 ✕"]


def picture(browser):
    browser.wait_for("!address.waiting")
    parts = "#range, #widen, #facts, .label, .mark, .flag, #map .row, [aria-pressed=true]"
    return browser.on_screen(parts), browser.texts("#qps td, #map .row, [aria-pressed=true]"), browser.eval("$('lanes').toDataURL()")


def go_to(browser, script):
    browser.wait_for("!address.waiting")
    browser.eval(f"new Promise(done => {{ addEventListener('hashchange', () => done()); {script}; }})")
    browser.settle()


def keeps_the_view_in_the_link(browser):
    browser.open("130.html")
    browser.click("#metrics button", "Bytes")
    click_cell(browser, "ranks 0–7", "8–15")
    click_cell(browser, "rank 5", "9")
    narrowed = picture(browser)
    browser.click("#slowest tbody tr")
    browser.click("#qps th", "Process")
    browser.click("#qps th", "Process")
    axis = browser.box("#axis")
    browser.drag(axis["x"] + 600, axis["y"] + 10, axis["x"] + 900, SHIFT)
    zoomed, fragment = picture(browser), browser.eval("location.hash")
    assert span(browser) < 400e3 and marks(browser)
    browser.reload()
    assert picture(browser) == zoomed
    go_to(browser, "history.back()")
    assert browser.texts("#widen") == ["Only rank 5 ↔ rank 9 ✕"] and span(browser) > 2e6 and picture(browser)[1] == narrowed[1]
    shutil.copy("130.html", "sent.html")
    browser.open("sent.html", fragment)
    assert picture(browser) == zoomed

    browser.open("16.html", fragment)
    assert browser.reads(".note") == ["This link was made for another report, so the page opens as usual."]
    assert not browser.reads("#widen")
    keys = "t pair pin map block lane open shut y at sort-qps".split()
    for value in "__proto__", "NaN,1e999", "999999999999999999,-5,77", "item-99999999", "<img src=x onerror=alert(1)>%":
        go_to(browser, f"location.hash = '{urllib.parse.urlencode(dict.fromkeys(keys, value))}'")
        assert span(browser) > 2e6 and browser.texts("#map .cell") and not browser.reads("#widen"), value
    go_to(browser, f"location.hash = '{urllib.parse.urlencode({'lanes': value, 'find-qps': value})}'")
    assert browser.eval("[document.images.length, $('find-lanes').value]") == [0, value]


def shows_a_bottleneck(browser):
    browser.open("churn.html")
    assert browser.reads(".tile b")[0] == "1 bottleneck"
    summary, = browser.reads("#bottlenecks summary")
    assert summary.startswith("costs 100 msregistrationnode1 pid 71 ")
    assert browser.reads("#bottlenecks p")[0].startswith("What to change: ")
    browser.click("#bottlenecks button")
    assert "pid 71" in browser.reads(".label.current")[0] and pixels(browser, "lanes", "call") > 1000


def reads_plainly(browser):
    browser.open("queues.html")
    browser.click("nav a", "Timeline")
    assert browser.reads(".label")[0].startswith("▾ pid 71 client"), "the busiest comes first"
    titles = browser.texts("#qps th")
    assert len(set(titles)) == len(titles) and {"Bytes sent", "Bytes received", "Latency p99"} <= set(titles)
    for first in "13.2 ms", "5 µs":
        browser.click("#qps th", "Latency max")
        assert column(browser, "qps", "Latency max")[0] == first, "what is unknown comes last"


TASKS = (finds_the_slowest_send, gives_unsignalled_sends_no_length, finds_the_slowest_send_of_ib_write_bw,
         shows_a_failure_and_its_cause, fits_a_narrow_window, finds_the_slow_pair, folds_and_filters_the_lanes,
         drills_into_large_jobs, works_with_the_keyboard_alone,
         keeps_the_view_in_the_link, shows_a_bottleneck, reads_plainly,
         *[serves_the_largest_jobs] * bool(os.environ.get("FULL")))
