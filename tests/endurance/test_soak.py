"""bench/soak.py as a test. GPUPROF_SOAK_EVENTS=1000000000 gives it its full size."""

import os

import pytest
from harness import BUILD, ROOT

EVENTS = int(os.environ.get("GPUPROF_SOAK_EVENTS", 1_000_000))
MIB = 1 << 20
RING, SPOOL = 1 * MIB, 4 * MIB


@pytest.fixture(name="soak")
def _soak(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return __import__("soak")


def test_a_long_run_with_ever_new_names_stays_flat_and_counts_all(tmp_path, soak):
    options = ["--ring", str(RING), "--spool-limit", str(SPOOL)]
    result = soak.soak(soak.Setup(BUILD, tmp_path, 1), EVENTS, options, ["rate=2000000", "noise=8"])
    assert result.kept + sum(result.missing.values()) == result.made == EVENTS + 1
    assert result.kept and result.missing["overwritten"]
    if "spool_full" not in result.missing:  # on a busy machine
        assert result.newest.startswith(f"0 {EVENTS} ")
    early, *later = result.readings[len(result.readings) // 4 :]
    for reading in later:
        assert reading.rest_of_disk <= RING + MIB // 4 and reading.spools <= SPOOL + MIB // 4
        # Both map the spool, which may fill at any time.
        assert reading.program <= early.program + SPOOL + MIB
        assert reading.collector <= early.collector + SPOOL + MIB
