"""What the agent lends to back ends: pages that a fork wipes, and worker threads."""

import pytest
from harness import program, record, run


@pytest.mark.parametrize("env", [{}, {"OLD_KERNEL": 1}])
def test_own_pages_are_zero_in_each_child_and_kept_in_the_parent(env):
    seen = run(program("services"), "pages", env=env).stdout.split()
    assert seen == ["set=0", "set=0", "set=0", f"set={1 + 4096 + 100001}"]


def test_a_worker_serves_each_request_and_starts_anew_in_a_child(tmp_path):
    in_each_process = ["answered_unstarted=1", "errors=0", "rounds=100"]
    assert record(tmp_path, program("services"), "worker").result.stdout.split() == [
        *in_each_process * 2,
        "blocks_signals=1",
        "keeps_errno=1",
        "answered_held=0",
        "answered_released=1",
        "ticks=2",
    ]
