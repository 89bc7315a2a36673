# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Drives headless Chromium over its DevTools pipe, with the network off.

As a command: browser.py PAGE PNG [WIDTH HEIGHT [SCRIPT]] takes a screenshot.
"""

import base64
import json
import os
import pathlib
import subprocess
import sys
import tempfile

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--hide-scrollbars",
         "--incognito", "--disable-software-rasterizer", "--num-raster-threads=1", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
CTRL, SHIFT = 2, 8

# Whether a node is wholly in the window, and neither scrolled out of its box nor covered.
IN_SIGHT = """node => {
    const box = node.getBoundingClientRect(), passive = getComputedStyle(node).pointerEvents === "none";
    const own = passive || node.ownerSVGElement ? node.closest("#extent, svg") : node;
    return box.width > 0 && box.left >= 0 && box.right <= innerWidth &&
        [box.top + 2, box.bottom - 2].every(y => own.contains(document.elementFromPoint((box.left + box.right) / 2, y)));
}"""


class Browser:
    def __init__(self, width=1280, height=720):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium takes commands on descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS,
             "--user-data-dir=" + self.profile.name, "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.serial, self.session, self.events = b"", 0, None, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(domain + ".enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.url = None
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, fragment=""):
        url = pathlib.Path(path).resolve().as_uri()
        # Going to another fragment of the same page would not load it again.
        if fragment and url == self.url:
            self.load("Page.navigate", url="about:blank")
        self.url = url
        self.load("Page.navigate", url=url + fragment)
        self.settle()

    def reload(self):
        self.load("Page.reload")
        self.settle()

    def load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not any(event["name"] == "load" and event["loaderId"] == frame["frame"]["loaderId"]
                      for frame in self.seen("Page.frameNavigated") for event in self.seen("Page.lifecycleEvent")):
            self.receive()

    def resize(self, width=1280, height=720):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def set_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def eval(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def settle(self):
        """Waits until the page has drawn, and fails if it threw, complained or fetched anything."""
        self.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        for method in "Runtime.exceptionThrown", "Page.javascriptDialogOpening":
            assert not self.seen(method), self.seen(method)
        errors = [event for event in self.seen("Log.entryAdded") if event["entry"]["level"] == "error"]
        assert not errors, errors
        urls = {event["request"]["url"] for event in self.seen("Network.requestWillBeSent")}
        assert urls == {self.url}, urls

    def wait_for(self, condition):
        while not self.eval(condition):
            self.settle()

    def press(self, *keys, modifiers=0):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0), "modifiers": modifiers}
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)
        self.settle()

    def drag(self, x, y, to_x, modifiers=0):
        held = {"button": "left", "modifiers": modifiers}
        self.call("Input.dispatchMouseEvent", type="mousePressed", x=x, y=y, clickCount=1, **held)
        if to_x != x:
            self.mouse("mouseMoved", to_x, y, **held)
        self.mouse("mouseReleased", to_x, y, clickCount=1, **held)

    def box(self, selector, text=""):
        """Of the first match that has this text, once it is scrolled into the window."""
        return self.eval(f"""(node => (node.scrollIntoView({{block: "nearest"}}), node.getBoundingClientRect().toJSON()))(
            [...document.querySelectorAll({json.dumps(selector)})].find(n => n.textContent.includes({json.dumps(text)})))""")

    def click(self, selector, text=""):
        box = self.box(selector, text)
        x = box["x"] + box["width"] / 2
        self.drag(x, box["y"] + box["height"] / 2, x)

    def on_screen(self, selector):
        """The text and the box of each match that a person can see without scrolling."""
        return self.eval(f"""[...document.querySelectorAll({json.dumps(selector)})].filter({IN_SIGHT})
            .map(node => ({{text: node.innerText ?? node.textContent, ...node.getBoundingClientRect().toJSON()}}))""")

    def reads(self, selector):
        return [" ".join(node["text"].split()) for node in self.on_screen(selector)]

    def texts(self, selector):
        return self.eval(f"[...document.querySelectorAll({json.dumps(selector)})].map(n => n.textContent)")

    def screenshot(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


if __name__ == "__main__":
    with Browser(*map(int, sys.argv[3:5])) as browser:
        browser.open(sys.argv[1])
        for step in sys.argv[5:]:
            print(browser.eval(step))
            browser.settle()
        browser.screenshot(sys.argv[2])
