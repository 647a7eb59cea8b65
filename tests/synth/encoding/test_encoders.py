"""What every encoder does: a column's values become a span's codes, and codes become values."""

from functools import cache
from typing import get_args

import numpy as np
import pytest
from scipy.stats import ks_2samp

from synth.columns.values import Allowed, State, Values
from synth.fitted.transformer import Encoder
from synth.fitting.building.modes import build_modes
from synth.fitting.building.tokens import build_tokens, equal_tokens
from synth.fitting.counted.histograms import fit_histogram
from synth.fitting.noisy.tokens import grouped
from synth.fitting.statistics import Part, PartStatistics
from synth.spec.settings import ModeSettings

ROWS = 2000
SPREADS = {
    "floats": lambda rng: rng.lognormal(0, 0.5, ROWS),
    "whole numbers on a grid": lambda rng: 5 * rng.integers(1, 3000, ROWS),
}


def rng(seed=0):
    return np.random.default_rng(seed)


def real(spread):
    """A fifth are zero, a tenth null and a tenth unused."""
    turn = np.arange(ROWS) % 10
    values = Values.of(np.where(turn < 2, 0, SPREADS[spread](rng())))
    return values.marked(turn == 2, State.NULL).marked(turn == 3, State.UNUSED)


class OnePart(PartStatistics):
    def __init__(self, histogram, values):
        self.parts, self.cells = {"x": Part(histogram, True)}, histogram.nearest_cells(values)

    def shuffled_cells(self, key, skipped):
        return self.cells[~np.isin(self.cells, skipped)]


def modes(histogram, values, **options):
    settings = ModeSettings(mixture_rows=200, **options)
    return build_modes(OnePart(histogram, values), "x", settings, rng())


BUILDERS = {
    "tokens": lambda own, _: build_tokens(own, bins=20, most_own=150, is_ordered=True),
    "tokens of equal width": lambda own, _: equal_tokens(own, 200),
    "tokens under epsilon": lambda own, _: grouped(own, 12, is_ordered=True),
    "modes": modes,
    "one mode": lambda own, values: modes(own, values, modes=False),
}


@cache
def built(builder, spread):
    values = real(spread)
    histogram = fit_histogram(values, 5, None, is_continuous=True, nullable=True)
    encoder = BUILDERS[builder](histogram, values)
    return encoder, values, encoder.encode(values, rng())


def test_every_encoder_has_a_case():
    assert {type(built(name, "floats")[0]) for name in BUILDERS} == set(get_args(Encoder))


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("builder", BUILDERS)
class TestEveryEncoder:
    def test_the_span_describes_the_codes(self, builder, spread):
        encoder, _, (codes, alphas) = built(builder, spread)
        span = encoder.span()
        assert span.has_alpha == (alphas is not None)
        seen = np.bincount(codes, minlength=span.size)
        assert seen == pytest.approx(span.counts.numpy(), abs=0.05 * ROWS)

    def test_nulls_and_a_spike_come_back_and_the_rest_keep_their_places(self, builder, spread):
        encoder, values, encoded = built(builder, spread)
        back, is_used = encoder.decode(*encoded, rng()), values.states != State.UNUSED
        assert back.equals(values)[is_used & (values.numbers == 0)].all()
        before, after = (one.numbers[values.present] for one in (values, back))
        assert ks_2samp(before, after, method="asymp").statistic < 0.03
        assert np.median(np.abs(after - before)) < 0.15 * before.std()

    def test_no_code_decodes_to_a_rare_extreme_or_off_the_grid(self, builder, spread):
        encoder, values, (_, alphas) = built(builder, spread)
        codes = np.arange(ROWS) % encoder.span().size
        back = encoder.decode(codes, None if alphas is None else np.sign(alphas), rng())
        assert back.numbers.dtype == values.numbers.dtype
        assert back.numbers.max() < np.sort(values.numbers)[-5]
        assert back.numbers.min() == 0
        assert spread == "floats" or not (back.numbers % 5).any()

    def test_an_unused_part_has_a_code_of_its_own_and_still_gets_a_value(self, builder, spread):
        encoder, values, encoded = built(builder, spread)
        assert np.array_equal(encoded[0] == encoder.unused_code, values.states == State.UNUSED)
        assert State.UNUSED not in encoder.decode(*encoded, rng()).states

    def test_a_condition_rules_out_the_codes_that_cannot_meet_it(self, builder, spread):
        encoder, values, (codes, _) = built(builder, spread)
        for allowed in (Allowed(low=np.quantile(values.numbers, 0.9)), Allowed.just(State.NULL)):
            chances, meets = encoder.chances(allowed)[codes], allowed.meets(values)
            assert (chances[meets] > 0).all()
            assert not chances[values.present & (values.numbers == 0)].any()

    def test_its_json_restores_it(self, builder, spread):
        encoder, _, encoded = built(builder, spread)
        restored = type(encoder).model_validate_json(encoder.model_dump_json())
        assert restored.decode(*encoded, rng()).equals(encoder.decode(*encoded, rng())).all()
