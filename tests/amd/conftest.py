"""The drift test mostly sleeps, so its programs run beside the other tests, and it comes last."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import rig
import truth


def _is_drift(item):
    return item.path.name == "test_drift.py"


def pytest_collection_modifyitems(items):
    items.sort(key=_is_drift)


@pytest.fixture(scope="session", autouse=True)
def drift_runs(request, tmp_path_factory, _address_sanitizer):
    """For each selected runtime, the future of a Recording and its Truth."""
    runtimes = [item.callspec.params["rocm"] for item in request.session.items if _is_drift(item)]
    folder = tmp_path_factory.mktemp("drift")
    env = {"KFDSIM_POLL_NS": 10_000_000}
    with ThreadPoolExecutor(len(rig.RUNTIMES)) as pool:
        yield {
            rocm: pool.submit(truth.record, folder, "hip-user", rocm, "drift", env=env)
            for rocm in runtimes
        }
