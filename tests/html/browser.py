"""Headless Chromium, driven through its DevTools pipe. It opens only files."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

PATIENCE = 120  # seconds
NAMES = ("chromium-headless-shell", "chromium", "google-chrome")
# The sandbox does not start as root or in a chroot. No host name resolves.
FLAGS = (
    "--headless --remote-debugging-pipe --no-sandbox --no-zygote --disable-gpu --hide-scrollbars "
    "--disable-dev-shm-usage --disable-background-networking --no-first-run"
).split() + ["--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    def __init__(self, folder):
        program = next(filter(None, map(shutil.which, NAMES)), None)
        assert program, "Chromium is needed (Debian: chromium-headless-shell)"
        with open(Path(folder, "chromium.log"), "wb") as log:
            # It reads commands from descriptor 3, and answers on 4.
            shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
            self.process = subprocess.Popen(
                [*shell, program, *FLAGS, f"--user-data-dir={folder}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )
        self.unread, self.events, self.last_id, self.session = bytearray(), [], 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended; chromium.log may say why"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def send(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1280, height=900, scheme="light"):
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.prefer(scheme)
        self.events.clear()
        self.send("Page.navigate", url=Path(path).resolve().as_uri())
        while not self._seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def prefer(self, scheme, media=""):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.send("Emulation.setEmulatedMedia", media=media, features=[feature])

    def complaints(self):
        """All that the console has had since the page was opened."""
        self.evaluate("0")
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        return [one["request"]["url"] for one in self._seen("Network.requestWillBeSent")]

    def evaluate(self, code):
        reply = self.send("Runtime.evaluate", expression=code, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, code):
        """The value of `code` for each `node` that matches."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, (node) => {code})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def place(self, selector, text=None, x=0.5, y=0.5):
        """Scrolls to the first match, and gives the point at those shares of its size."""
        index = 0 if text is None else self.texts(selector).index(text)
        node = f"document.querySelectorAll({json.dumps(selector)})[{index}]"
        self.evaluate(f"{node}.scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"{node}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}

    def point(self, place):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", **place)

    def drag(self, start, end, **options):
        steps = [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]
        for kind, place in steps if start != end else steps[::2]:
            event = {"type": kind, "button": "left", "clickCount": 1, **place, **options}
            self.send("Input.dispatchMouseEvent", **event)

    def click(self, selector, text=None):
        place = self.place(selector, text)
        self.drag(place, place)

    def press(self, *keys):
        for key in keys:
            code = {"Enter": 13, "Tab": 9, "Backspace": 8}.get(key, 0)
            event = {"key": key, "windowsVirtualKeyCode": code}
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self, path, **options):
        picture = self.send("Page.captureScreenshot", **options)
        Path(path).write_bytes(base64.b64decode(picture["data"]))
