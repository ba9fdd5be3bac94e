"""Makes skips fail in CI, and lets the tests run in parallel and on a sanitized build."""

import fcntl
import gc
import os
from pathlib import Path

import pytest
from harness import SANITIZERS, build_setting, run

# Tests hold tables of up to millions of rows, which the collector would go through again and again.
gc.set_threshold(200_000)

collect_ignore = []
if SANITIZERS:
    collect_ignore.append("install")  # the build needs its runtime, so it is not one to install
    # These run nothing that was built.
    collect_ignore += ["amd/test_layouts.py", "headers/test_public_headers.py"]
if not os.environ.get("GPUPROF_SAMPLES"):
    collect_ignore.append("samples")


def pytest_collection_modifyitems(items):
    if SANITIZERS:  # these test the page's scripts; html_data tests the code that writes it
        items[:] = [item for item in items if "browser" not in item.fixturenames]


def _compiler_library(name):
    return run(build_setting("CMAKE_C_COMPILER"), f"-print-file-name={name}").stdout.strip()


@pytest.fixture(scope="session", autouse=True)
def _address_sanitizer():
    """Programs that we did not build, such as Python, need the runtime before any other library."""
    if "address" in SANITIZERS:
        # The runtime looks for the C++ library's __cxa_throw only once, as it starts.
        # That has no path here, so a program that needs a newer one finds it by its run path.
        os.environ["LD_PRELOAD"] = _compiler_library("libasan.so") + ":libstdc++.so.6"
        # Those programs do not free everything, and the leak check cannot tell whose leak it is.
        # A thread's signal stack gets replaced in HIP programs, and the runtime fails to unmap it.
        os.environ["ASAN_OPTIONS"] = "detect_leaks=0:abort_on_error=1:use_sigaltstack=0"
        # HIP 6.0 deletes an object as its base class. gpuprof itself has no C++.
        os.environ["ASAN_OPTIONS"] += ":new_delete_type_mismatch=0"
        os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1:abort_on_error=1"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Workers share the machine, except with a test that is marked `quiet`."""
    if not hasattr(item.config, "workerinput") or item.get_closest_marker("sleeps"):
        yield
        return
    folder = Path(item.config.option.basetemp).parent
    with open(folder / "machine.lock", "w") as machine:
        # Without a queue, others could keep a quiet test waiting by taking turns.
        with open(folder / "queue.lock", "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            is_quiet = item.get_closest_marker("quiet")
            fcntl.flock(machine, fcntl.LOCK_EX if is_quiet else fcntl.LOCK_SH)
        yield


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _fail_if_skipped((yield).get_result())
