"""Long work shows progress, on a terminal only."""

import os
import subprocess
import time

import pytest
from harness import GPUPROF, record
from live import HARDSHIPS


@pytest.mark.parametrize("make_channel", [os.openpty, os.pipe])
def test_progress(tmp_path, make_channel):
    recording = record(tmp_path, HARDSHIPS, "plain", "step", 100000)
    ours, theirs = make_channel()
    command = [GPUPROF, "export", recording.path, "--format", "chrome", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as export:
        export.stdout.read(1)
        time.sleep(1.1)  # the export waits for us, which makes it long
        export.stdout.read()
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    if make_channel is os.pipe:
        assert shown == b"end"
    else:
        assert shown.startswith(b"gpuprof: reading, ")
        assert shown.endswith(b"%\r\033[Kend")
