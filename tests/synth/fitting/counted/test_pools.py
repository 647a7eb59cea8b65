import numpy as np
import pytest

from synth.fakers.pool import Slot
from synth.fitting.counted.pools import free_classes, free_pools


@pytest.mark.parametrize("seed", range(30))
def test_a_pool_gives_each_of_its_numbers_once_and_no_real_one(seed):
    rng = np.random.default_rng(seed)
    real = rng.choice(np.arange(1000, 9000, rng.integers(1, 4)), rng.integers(1, 2000), False)
    for pool in free_pools(real, 1000, 10_000):
        size, cut = pool.capacity, pool.capacity // 3
        slots = (Slot(0, cut, size, seed), Slot(cut, size - cut, size, seed))
        made = np.concatenate([pool.unique(slot) for slot in slots])
        assert len(set(made) - set(real)) == size
        assert 1000 <= made.min() <= made.max() < 10_000


def test_few_classes_are_free_but_never_none():
    real = np.random.default_rng(0).choice(10**9, 30_000, replace=False)
    pool = free_classes(real, 0, 10**9)
    assert len(pool.residues) / pool.modulus == pytest.approx(0.05, abs=0.01)
    assert free_classes(np.arange(89), 0, 1000).capacity > 0
