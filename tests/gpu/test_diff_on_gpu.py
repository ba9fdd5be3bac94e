"""The gate on a GPU that nothing else uses meanwhile, so run this without pytest's -n."""

from diff.pairs import count_failures
from harness import program, record


def test_twenty_pairs_pass_the_same_and_catch_a_slower_kernel(tmp_path):
    false_alarms, catches = count_failures(
        lambda percent: record(tmp_path, program("cuda-rounds"), percent), pairs=20
    )
    assert false_alarms <= 1 and catches >= 19
