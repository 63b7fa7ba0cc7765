import numpy as np
import pytest
from scipy.stats import binomtest

from vla_eval.compare import PairedCounts
from vla_eval.metrics import wilson_interval


def test_wilsons_interval_is_scipys_to_the_bit():
    for trials in (1, 2, 7, 50):
        for count in range(trials + 1):
            assert wilson_interval(count, trials) == list(binomtest(count, trials).proportion_ci(method="wilson"))


def test_mcnemars_test_counts_only_the_pairs_that_disagree():
    assert PairedCounts(50, 1, 9, 40).p_value == pytest.approx(22 / 1024)
    assert PairedCounts(0, 1, 9, 0).p_value == PairedCounts(500, 9, 1, 3).p_value
    assert PairedCounts(10, 0, 0, 10).p_value == 1


@pytest.mark.parametrize(("shares", "pairs"), [((0.7, 0.05, 0.15, 0.1), 50), ((0.9, 0.03, 0.02, 0.05), 500)])
def test_the_paired_interval_covers_the_true_difference_19_times_in_20(shares, pairs):
    samples = [PairedCounts(*counts) for counts in np.random.default_rng(0).multinomial(pairs, shares, 2000).tolist()]
    covered = np.mean([low <= shares[2] - shares[1] <= high for low, high in (sample.ci95 for sample in samples)])
    assert 0.935 < covered < 0.975
