"""Makes one machine look like several hosts, and runs Open MPI on it."""

import functools
import os
import shutil

import pytest
from harness import BUILD, program, run

MS = 1_000_000

# Shared memory and the loopback only. Ranks outnumber the CPUs, so they yield while they wait.
MPIRUN = (
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
    " --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none"
    " --mca osc sm --mca oob_tcp_if_include lo --mca plm_rsh_agent false"
).split()

needs_mpi = pytest.mark.skipif(
    not program("lockstep").exists() or not shutil.which("mpirun"), reason="needs Open MPI"
)


def preloading(*names):
    paths = [str(BUILD / "tests" / "lib" / f"lib{name}.so") for name in names]
    return " ".join([*os.environ.get("LD_PRELOAD", "").split(), *paths])


@functools.cache
def _unshare():
    for user in [], ["--map-current-user", "--keep-caps"]:
        command = ["unshare", *user, "--uts", "--time", "--fork"]
        if run(*command, "true", status=None).returncode == 0:
            return command
    pytest.skip("needs Linux 5.6, and either CAP_SYS_ADMIN or user namespaces")


def on_host(name, boot_s, wall_skew_ns=0):
    """What goes before a command. The host's boot clock is `boot_s` ahead of this machine's."""
    # The hostname command insists on root, where the capability would do.
    rename = f"import os, socket, sys; socket.sethostname({name!r}); "
    rename += "os.execvp('env', sys.argv)"
    clocks = f"LD_PRELOAD={preloading('wall-clock')}", f"WALL_SKEW_NS={wall_skew_ns}"
    return [*_unshare(), f"--boottime={boot_s}", "python3", "-ISc", rename, *clocks]
