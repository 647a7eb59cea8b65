import numpy as np
import pandas as pd
import pytest

from synth import Synthesizer


def test_a_trait_of_people_with_few_rows_keeps_its_share_of_the_rows():
    """Four people in five come once, but they have one row in sixteen."""
    who = np.append(np.repeat(np.arange(100), 60), np.arange(100, 500))
    spend = np.random.default_rng(0).integers(0, 5, len(who))
    real = pd.DataFrame({"who": who, "is_guest": who >= 100, "spend": spend})
    made = Synthesizer(protection={"person": "who"}).fit(real).sample(20_000, seed=1).to_pandas()
    assert made.is_guest.mean() == pytest.approx(real.is_guest.mean(), rel=0.25)
