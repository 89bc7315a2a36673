# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Uses the pages that page.sh made as a person would, with the mouse and the keyboard.

Arguments name the tests to run.
"""

import os
import sys

from browser import CTRL, SHIFT, Browser
from filters_page import tells_the_truth_under_filters
from screen import cells, column, marks, pixels, point_at, striking
from tasks import TASKS


def view(browser):
    return browser.eval("[view.begin, view.end - view.begin]")


def shows_everything(browser):
    browser.open("small.html")
    assert browser.texts(".tile b")[:5] == ["1 error", "4", "140", "100", "342 KiB"]
    assert browser.texts(".finding code")[0] == "bad-rkey"
    assert len(browser.texts("#map .node")) == 2
    assert sorted(browser.texts("#map .edge text")) == ["342 KiB, 1 error", "no sends"]
    assert browser.eval("plots.map(plot => plot.title)") == [
        "Bandwidth", "Requests", "Send latency", "Send queue depth", "PortXmitWait"]
    for ink in "send", "write", "recv", "stage", "error":
        assert pixels(browser, "lanes", ink) > 10, ink
    assert pixels(browser, "plots", "other") > 10, "the counter"
    assert browser.eval("moments.at(-1).label") == "link rate"
    assert "took 30 µs" in point_at(browser, "item.name === 'parse'")
    browser.eval("setView(0, 200e3)")
    assert "reg_mr 1 MiB | node1 pid 71 rank 0 | lkey 0x7, rkey 0x7" in point_at(browser, "item.name === 'reg_mr'")

    browser.click("#qps th", "Sends")
    assert column(browser, "qps", "Sends") == ["100", "40", "0", "0"]


def zooms_and_pans(browser):
    browser.open("small.html")
    box = browser.box("#plots")
    x, y = box["x"] + 700, box["y"] + 80
    _, span = view(browser)
    under_mouse = browser.eval("timeAt(700)")
    browser.mouse("mouseWheel", x, y, deltaX=0, deltaY=-100, modifiers=CTRL)
    while view(browser)[1] == span:
        browser.settle()
    begin, narrower = view(browser)
    assert narrower < span * 0.7 and abs(browser.eval("timeAt(700)") - under_mouse) < span / 500
    browser.drag(x, y, x - 100)
    assert view(browser)[0] > begin and abs(view(browser)[1] - narrower) < 1
    browser.drag(x, y, x + 50, SHIFT)
    span = view(browser)[1]
    assert span < narrower / 10
    browser.call("Input.dispatchKeyEvent", type="keyDown", key="-")
    assert abs(view(browser)[1] - 2 * span) < 1
    browser.click("#zoom-all")
    assert view(browser)[1] >= 24e6


def keeps_what_matters_of_a_long_trace(browser):
    assert os.path.getsize("long.html") < 4 << 20
    browser.open("long.html")
    assert "kept singly" in browser.texts("#coverage")[0]
    # A sample must not pass for the traffic: from afar there is only shading.
    assert pixels(browser, "lanes", "write", right=500) == 0
    box = browser.box("#axis")
    for kind in "mousePressed", "mouseReleased":
        browser.mouse(kind, box["x"] + 400, box["y"] + 33, button="left", clickCount=2)
    assert pixels(browser, "lanes", "write", right=500) > 200 and view(browser)[1] < 10e6
    browser.click(".finding button")
    assert point_at(browser, "item.ink === 'error'").startswith("RDMA_WRITE 64 B: REM_ACCESS_ERR | node1 pid 71 QP 19")

    # As for a QP beyond those whose shading a page holds.
    assert browser.eval("""(({ lane }) => {
        const row = { lane, members: [lane.process], children: lane.process.qps.map(qp => qp.lane) }, whole = summaryOf(row);
        Object.assign(lane.process.qps[1], { activity: null, sends: 1 });
        return [whole, summaryOf(row)].map(({ steps, span }) => [!!steps, !!span]);
    })(qps.find(qp => qp.number === 17).process)""") == [[True, False], [True, True]]

    browser.open("stretch.html")
    # 10,000 complete in the stretch, and one is in flight at its end.
    assert browser.texts("#coverage") == [""] and browser.eval("items.length") == 10001


def copes_with_thousands_of_qps(browser):
    browser.open("wide.html")
    assert len(cells(browser)) == 32 * 32 and len(browser.texts("#map .cell.error + .cross")) == 1
    assert browser.texts("#qps td")[:2] == ["node3 pid 1063 rank 63", "mlx5_0 4194 RC"]
    assert browser.texts("#qps > button") == ["Show 200 more of 4,032"]
    browser.click(".finding button")
    assert "QP 4194" in marks(browser)[-1][1]


def shows_what_is_unknown_as_unknown(browser):
    browser.open("control.html")
    assert browser.texts(".tile b")[2:] == ["–"] * 4
    assert sorted(browser.texts("#map .edge text")) == ["2 QPs", "2 QPs, 1 error"]
    assert browser.eval("plots.map(plot => plot.title)") == ["PortXmitWait"] and view(browser)[1] >= 24e6
    assert "posted" not in browser.texts("#tiles")[0]

    # The few requests that a digest keeps must not pass for the traffic.
    browser.open("digest.html")
    browser.box("#timeline")
    assert "a gap need not be a pause" in browser.texts("#coverage")[0]
    steps, (first, last) = browser.eval("(({ summary }) => [summary.steps, summary.span])(rowOf(qps.find(qp => qp.number === 17).lane))")
    assert steps is None and first < 2e6 and last > 1100e6

    browser.open("odd.html")
    assert browser.texts(".note") == ["7 events lost: counts are lower bounds."]
    assert (len(browser.texts("#map .node")), len(browser.texts("#map .absent"))) == (6, 1)
    browser.click("#zoom-all")
    browser.click("#find-lanes")
    browser.press(*"QP 40")
    assert "SEND 8 B: outstanding" in point_at(browser, "item.qp != null && item.status === PENDING")

    browser.open("ports.html")
    assert browser.eval("plots.map(plot => plot.title)") == ["PortXmitWait"]


def shows_who_waited_for_whom(browser):
    browser.open("job.html")
    assert len(browser.texts("#rank-times .rank")) == 6
    assert browser.texts("#rank-times .blamed text")[0] == "rank 2"
    assert [peer for _, peer in striking(browser, "#waits")] == ["2"] * 5, "all wait because of one"
    browser.click("#waits button", "Direct")
    assert len({peer for _, peer in striking(browser, "#waits")}) == 5, "each waits for its neighbour"
    browser.open("control.html")
    assert browser.eval("$('job').hidden")


def keeps_names_as_text(browser):
    browser.open("hostile.html")
    point_at(browser, "item.kind === STAGE")
    assert browser.eval("[document.images.length, document.scripts.length]") == [0, 2]
    text = browser.texts("main")[0]
    for letter in "hcdsw":
        assert letter + "</script><img src=x onerror=alert(1)>\"'&\\\\x1b[2J\\x0a" in text, letter
    assert not {"\x1b", "\x9b", "\u202e"} & set(text)

    # A long name pushes no number out of sight.
    browser.open("lengthy.html")
    assert browser.eval("document.documentElement.scrollWidth") == 1280 and "rank 0" in browser.texts("#map .node text")
    browser.box("#timeline")
    assert any(label.startswith("QP 19 RC ddd") for label in browser.texts(".label"))


with Browser() as chromium:
    for test in (shows_everything, zooms_and_pans, keeps_what_matters_of_a_long_trace,
                 copes_with_thousands_of_qps, shows_what_is_unknown_as_unknown,
                 shows_who_waited_for_whom, keeps_names_as_text, tells_the_truth_under_filters, *TASKS):
        if test.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(test.__name__, flush=True)
            test(chromium)
