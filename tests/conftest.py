"""Makes skips fail in CI, and lets the tests run on a sanitized build."""

import os
import re

import pytest
from harness import BUILD, run


def _setting(name):
    cache = BUILD / "CMakeCache.txt"
    found = cache.exists() and re.search(rf"^{name}:\w+=(.*)$", cache.read_text(), re.MULTILINE)
    return found[1] if found else ""


def _compiler_library(name):
    return run(_setting("CMAKE_C_COMPILER"), f"-print-file-name={name}").stdout.strip()


SANITIZERS = _setting("GPUPROF_SANITIZE")

# A sanitized build needs its runtime, so it is not one to install.
collect_ignore = ["install"] if SANITIZERS else []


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
