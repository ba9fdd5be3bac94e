"""Ranks share a terminal, so their messages must not mix."""

import socket
import subprocess

from harness import GPUPROF


def test_a_message_is_one_write(tmp_path):
    reader, writer = socket.socketpair(type=socket.SOCK_SEQPACKET)  # it keeps writes apart
    with reader, writer:
        missing = tmp_path.joinpath(*["long" * 50] * 10)
        subprocess.run([GPUPROF, "report", missing], stderr=writer, check=False)
        first = reader.recv(1 << 16).decode()
    assert first.startswith("gpuprof: ") and str(missing) in first and first.endswith("\n")
