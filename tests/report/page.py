# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Uses the pages that page.sh made as a person would, with the mouse and the keyboard."""

import os

from browser import Browser

CTRL, SHIFT = 2, 8


def view(browser):
    return browser.eval("[view.begin, view.end - view.begin]")


def pixels(browser, canvas, ink, right="canvas.width"):
    """How many pixels of a canvas have one of the style sheet's colours."""
    return browser.eval(f"""(canvas => {{
        const bytes = canvas.getContext("2d").getImageData(0, 0, {right}, canvas.height).data;
        const wanted = colour.{ink}.match(/\\w\\w/g).map(hex => parseInt(hex, 16));
        let count = 0;
        for (let i = 0; i < bytes.length; i += 4)
            count += bytes[i + 3] > 180 && wanted.every((value, j) => Math.abs(bytes[i + j] - value) < 4);
        return count;
    }})(document.getElementById("{canvas}"))""")


def point_at(browser, condition):
    """Moves the mouse onto an item of the timeline, and returns the tip that appears."""
    canvas = browser.box("#lanes")
    x, y = browser.eval(f"""(wanted => {{
        const lane = lanes.find(lane => lane.items.some(wanted));
        const [x, y, width, height] = itemBox(lane, lane.items.find(wanted));
        return [x + width / 2, lane.top + y + height / 2 - $("scroller").scrollTop];
    }})(item => {condition})""")
    browser.mouse("mouseMoved", canvas["x"] + x, canvas["y"] + y)
    return " | ".join(browser.texts("#tip:not([hidden]) div"))


def shows_everything(browser):
    browser.open("small.html")
    assert browser.texts(".tile b")[:5] == ["1 error", "4", "140", "100", "342 KiB"]
    assert browser.texts(".finding code")[0] == "bad-rkey"
    assert len(browser.texts("#map .node")) == 2
    assert sorted(browser.texts("#map .edge text")) == ["342 KiB, 1 error", "no sends"]
    assert browser.eval("plots.map(plot => plot.title)") == [
        "Bandwidth", "Requests", "Latency", "Send queue depth", "PortXmitWait"]
    for ink in "send", "write", "recv", "stage", "error":
        assert pixels(browser, "lanes", ink) > 10, ink
    assert pixels(browser, "plots", "other") > 10, "the counter"
    assert browser.eval("moments.at(-1).label") == "link rate"
    assert "took 30 µs" in point_at(browser, "item.name === 'parse'")
    browser.eval("setView(0, 200e3)")
    assert "reg_mr | 1 MiB" in point_at(browser, "item.name === 'reg_mr'")

    browser.click("#qps th:nth-child(4)")
    assert browser.texts("#qps td:nth-child(4)") == ["100", "40", "0", "0"]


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
    box = browser.box("#plots")
    for kind in "mousePressed", "mouseReleased":
        browser.mouse(kind, box["x"] + 400, box["y"] + 33, button="left", clickCount=2)
    assert pixels(browser, "lanes", "write", right=500) > 200 and view(browser)[1] < 10e6
    browser.click(".finding button")
    assert point_at(browser, "item.ink === 'error'").startswith("RDMA_WRITE: REM_ACCESS_ERR | node1 pid 71 QP 19")
    browser.click("#slowest tbody tr")
    assert "wr_id 0x4321" in (tip := point_at(browser, "item.duration === 9000")) and "9 µs" in tip

    browser.open("stretch.html")
    assert browser.texts("#coverage") == [""] and browser.eval("items.length") == 10000


def copes_with_thousands_of_qps(browser):
    browser.open("wide.html")
    assert len(browser.texts("#map .cell")) == 64 * 63 and len(browser.texts("#map .cell.error")) == 1
    assert browser.texts("#qps td")[0] == "node3 pid 1063 QP 4194"
    assert "3,032 more" in browser.texts("#qps .bar")[0]
    browser.click(".finding button")
    assert "REM_ACCESS_ERR" in point_at(browser, "item.ink === 'error'")


def shows_what_is_unknown_as_unknown(browser):
    browser.open("control.html")
    assert browser.texts(".tile b")[2:] == ["–"] * 4
    assert sorted(browser.texts("#map .edge text")) == ["2 QPs", "2 QPs, 1 error"]

    browser.open("odd.html")
    assert browser.texts(".note") == ["7 events lost: counts are lower bounds."]
    assert (len(browser.texts("#map .node")), len(browser.texts("#map .absent"))) == (6, 1)
    browser.click("#zoom-all")
    assert "SEND: outstanding" in point_at(browser, "item.qp != null && item.status === PENDING")

    browser.open("ports.html")
    assert browser.eval("plots.map(plot => plot.title)") == ["PortXmitWait"]


def shows_who_waited_for_whom(browser):
    darkest = '''[...document.querySelectorAll("#waits .cell")]
        .filter(cell => cell.getAttribute("opacity") > 0.5).map(cell => cell.getAttribute("x"))'''
    browser.open("job.html")
    assert len(browser.texts("#rank-times .rank")) == 6
    assert browser.texts("#rank-times .blamed text")[0] == "rank 2"
    columns = browser.eval(darkest)
    assert (len(columns), len(set(columns))) == (5, 1), "all wait because of one"
    browser.click("#waits button:last-of-type")
    assert len(set(browser.eval(darkest))) == 5, "each waits for its neighbour"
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


with Browser() as chromium:
    for test in (shows_everything, zooms_and_pans, keeps_what_matters_of_a_long_trace,
                 copes_with_thousands_of_qps, shows_what_is_unknown_as_unknown,
                 shows_who_waited_for_whom, keeps_names_as_text):
        print(test.__name__, flush=True)
        test(chromium)
