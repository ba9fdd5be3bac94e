"""Records scripts for scene.c, whose first comment describes them."""

import re
from urllib.parse import quote_from_bytes

from harness import Recording, gpuprof, program

SIGKILLED = -9

# Bytes, and the text that they are exported as.
HOSTILE_NAMES = {
    b'quote " comma , semicolon ; backslash \\': 'quote " comma , semicolon ; backslash \\',
    b"line\nfeed\r\nand\rreturn": "line\nfeed\r\nand\rreturn",
    b"control \x01\x1b[31m\x7f": "control \x01\x1b[31m\x7f",
    b" spaces ": " spaces ",
    b"%s %n": "%s %n",
    b'"},{"ph":"B': '"},{"ph":"B',
    "naïve 核 🚀".encode(): "naïve 核 🚀",
    b"no \xff UTF-8 \xed\xa0\x80 \xe6\xa0": r"no \xff UTF-8 \xed\xa0\x80 \xe6\xa0",
    b"long " + b"\xfe" * 16000: "long " + r"\xfe" * 16000,
}


def word(text):
    """Any bytes as one word of a script."""
    return quote_from_bytes(text, safe="")


def play(folder, script, options=(), **run_options):
    path = folder / "scene.gpuprof"
    command = ("record", "-q", "-o", path, *options, "--", program("scene"))
    return Recording(path, gpuprof(*command, input=script, **run_options))


def origin(recording):
    """What the script's first `origin` printed."""
    return int(re.search(r"origin (\d+)", recording.result.stdout)[1])


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
