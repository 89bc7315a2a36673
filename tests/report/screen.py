# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Reads the page as a person sees it."""

import re

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


def nanoseconds(text):
    """The first time in a text."""
    number, unit = re.search(r"([\d.]+) (ns|µs|ms|s)\b", text).groups()
    return float(number) * UNITS[unit]


def span(browser):
    """How much time the timeline says that it shows."""
    return nanoseconds(browser.texts("#range")[0])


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


def tip(browser):
    return " | ".join(browser.texts("#tip:not([hidden]) div"))


def place_of(browser, condition):
    """Where in the window an item of the timeline is, once its lane is scrolled there."""
    browser.box("#timeline")
    place = browser.eval(f"""(item => {{
        const row = rows.find(row => row.lane === item.lane), [x, y, width, height] = itemBox(item);
        scrollToRows(row);
        const extent = $("extent").getBoundingClientRect();
        return [extent.x + x + width / 2, extent.y + row.top + y + height / 2];
    }})(items.find(item => isShown(item) && ({condition})))""")
    browser.settle()
    return place


def point_at(browser, condition):
    """Moves the mouse onto an item of the timeline, and returns the tip that appears."""
    browser.mouse("mouseMoved", *place_of(browser, condition))
    return tip(browser)


def marks(browser):
    """For each frame in sight, its label, the label of its lane, and its box. The axis must be in sight too."""
    assert browser.on_screen("#axis") and browser.on_screen("#details")
    lanes, frames, flags = (browser.on_screen(selector) for selector in (".label", ".mark", ".flag"))
    assert len(frames) == len(flags), (frames, flags)
    found = []
    for frame, flag in zip(frames, flags):
        lane, = (lane for lane in lanes if lane["top"] <= frame["y"] + frame["height"] / 2 <= lane["bottom"])
        assert flag["left"] < frame["right"] + 20 and flag["right"] > frame["left"] - 20, (flag, frame)
        assert abs(flag["y"] - frame["y"]) < 25, (flag, frame)
        found.append((flag["text"], " ".join(lane["text"].split()), frame))
    return found


def cells(browser, within="#map"):
    """The cells of a matrix, by the labels of their row and column: each one's contrast with the card, and its middle."""
    browser.box(within + " .matrix")
    return {(row, column): rest for row, column, *rest in browser.eval(f"""(matrix => {{
        const middle = node => (box => [box.x + box.width / 2, box.y + box.height / 2])(node.getBoundingClientRect());
        const label = (kind, axis, cell) => [...matrix.querySelectorAll(kind)]
            .find(text => Math.abs(middle(text)[axis] - middle(cell)[axis]) < 4).textContent;
        const light = css => css.match(/\\d+/g).slice(0, 3).reduce((all, part, i) => all + part * [0.3, 0.59, 0.11][i], 0);
        const card = light(getComputedStyle(matrix.closest("section")).backgroundColor);
        return [...matrix.querySelectorAll(".cell")].map(cell => [label(".row", 1, cell), label(".col", 0, cell),
            Math.abs(light(getComputedStyle(cell).fill) - card), ...middle(cell)]);
    }})(document.querySelector("{within} .matrix"))""")}


def striking(browser, within="#map"):
    """The cells that differ from the card by more than half the way from black to white."""
    return sorted(labels for labels, (contrast, _, _) in cells(browser, within).items() if contrast > 128)


def click_cell(browser, row, column):
    _, x, y = cells(browser)[row, column]
    browser.drag(x, y, x)


def column(browser, table, title):
    """The text of a table's column."""
    index = browser.texts(f"#{table} th").index(title)
    return browser.texts(f"#{table} td:nth-child({index + 1})")


def focused(browser):
    """The text, or else the ID, of what has the focus. It must be in the window, with an outline."""
    name, outline, top, bottom = browser.eval("""(node => [node.matches("button, a, summary") ? node.textContent : node.id,
        getComputedStyle(node).outlineStyle, node.getBoundingClientRect().top, node.getBoundingClientRect().bottom])(
        document.activeElement)""")
    assert outline != "none" and 0 <= top and bottom <= 720, (name, outline, top, bottom)
    return name


def tab_to(browser, name, modifiers=0):
    for _ in range(80):
        browser.press("Tab", modifiers=modifiers)
        if focused(browser) == name:
            return
    raise AssertionError(f"Tab never reaches {name}")
