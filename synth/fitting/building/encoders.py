"""Choose each learned part's encoder for a model."""

import numpy as np

from synth.fitted.transformer import Encoder
from synth.fitting.building.modes import build_modes
from synth.fitting.building.tokens import build_tokens, equal_tokens
from synth.fitting.statistics import PartStatistics
from synth.spec.settings import ModeSettings, Settings, TokenSettings

MAX_DISCRETE_NUMBERS = 20
MAX_ONE_HOT = 250


def build_encoder(
    statistics: PartStatistics, key: str, settings: Settings, rng: np.random.Generator
) -> Encoder:
    """A cyclic part, such as the week of the year, is tokens for every model."""
    histogram, is_ordered, is_cyclic = statistics.parts[key]
    if isinstance(settings, TokenSettings):
        if is_ordered and settings.equal_bins:
            return equal_tokens(histogram, settings.bins)
        bins, most_own = settings.token_budget(statistics.rows, is_ordered)
    else:
        assert isinstance(settings, ModeSettings)
        bins, most_own = 50, MAX_ONE_HOT
        is_discrete = histogram.ranges is None and len(histogram.exact) <= MAX_DISCRETE_NUMBERS
        is_smooth = is_ordered and not (is_discrete or is_cyclic)
        if is_smooth and (modes := build_modes(statistics, key, settings, rng)):
            return modes
    counts = histogram.counts[: histogram.first_state]
    exact = counts[: len(histogram.exact)]
    is_crowded = len(exact) > most_own and exact.sum() > 0.9 * counts.sum()
    companions = statistics.companion_labels(key) if is_crowded else None
    return build_tokens(
        histogram, bins=bins, most_own=most_own, is_ordered=is_ordered, companions=companions
    )
