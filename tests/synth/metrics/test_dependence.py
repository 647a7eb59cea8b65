"""The dependence that a table must keep is what protection leaves of the real one."""

import numpy as np
import pytest

from synth.metrics.families.dependence import lost_of


@pytest.mark.parametrize(("each", "is_lost"), [(4, False), (40, True)])
def test_a_pair_must_be_kept_only_if_enough_families_have_it(each, is_lost):
    rare = np.repeat(np.arange(1, 9), each)
    parents, children = np.append(np.zeros(1000, int), rare), np.append(np.zeros(1000, int), rare)
    real, made = (children, parents), (np.random.default_rng(1).permutation(children), parents)
    figure = lost_of([[real], [real], [made]], [np.arange(len(parents))] * 3, 5)
    assert bool(figure and figure.value > 0.9) == is_lost
