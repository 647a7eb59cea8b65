"""The dependence that a table must keep is what protection leaves of the real one."""

import numpy as np
import pytest

from synth.metrics.families.dependence import lost_of


@pytest.mark.parametrize(("each", "is_lost"), [(49, False), (50, True)])
def test_a_pair_must_be_kept_only_if_enough_families_have_it(each, is_lost):
    """The usual parent has any child. Each of eight others has one kind, in so many families."""
    usual, rare = np.arange(800) % 8, np.repeat(np.arange(8), each)
    parents = np.append(np.zeros(800, int), rare + 1)
    real = np.append(usual, rare), parents
    made = np.append(usual, np.random.default_rng(1).permutation(rare)), parents
    figure = lost_of([[real], [real], [made]], [np.arange(len(parents))] * 3, 50)
    assert bool(figure and figure.value > 0.5) == is_lost
