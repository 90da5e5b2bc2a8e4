"""A headless Chromium that tests click and type in, through the DevTools protocol."""

import base64
import itertools
import json
import os
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support import require

FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server", "--remote-debugging-port=0"]
FLAGS += ["--disable-background-networking", "--disable-component-update", *["--no-sandbox"] * (os.geteuid() == 0)]
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
const one = (selector, text = "") => all(selector).find((each) => each.textContent.includes(text));
"""
SETTLED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def open_page(profile):
    command = [require("chromium"), *FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            process.stderr.close()
            with connect(address, max_size=None, proxy=None, ping_interval=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()


class Page:
    """A script's error or a fetch fails the call that meets it."""

    def __init__(self, socket):
        self._socket, self._numbers, self._session, self._events = socket, itertools.count(), {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **self._session}))
        while (message := self._receive()).get("id") != number:
            pass
        return message["result"]

    def _receive(self):
        message = json.loads(self._socket.recv(timeout=120))
        self._events.append(event := message.get("method"))
        assert event not in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"), message
        assert event != "Network.requestWillBeSent" or message["params"]["type"] == "Document", message
        return message

    def open(self, path, fragment="", width=1400, scheme="light"):
        self.resize(width)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for url in ("about:blank", path.as_uri() + fragment):
            self._events.clear()
            self.send("Page.navigate", url=url)
            while "Page.loadEventFired" not in self._events:
                self._receive()
        return self

    def resize(self, width, height=800):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def value(self, expression):
        """It may use `all` and `one`, which find what is visible."""
        script = f"{SETTLED}.then(() => {{ {HELPERS} return {expression}; }})"
        answer = self.send("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.value(f"all({json.dumps(selector)}).map((e) => e.innerText)")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def click(self, selector, text=""):
        found = f"one({json.dumps(selector)}, {json.dumps(text)})"
        self.value(f"{found}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{found}.getClientRects()[0].toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key)

    def filter(self, text):
        self.value("(one('#filter').focus(), one('#filter').select())")
        self.send("Input.insertText", text=text)

    def screenshot(self, path):
        self.value("0")
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
