"""Choose each learned column's encoder for a model, and find what switches a part off."""

import numpy as np

from synth.encoding.histogram import Histogram
from synth.encoding.layout import Switch
from synth.encoding.modes import ModeEncoder
from synth.encoding.tokens import TokenEncoder
from synth.encoding.values import Frame, Values
from synth.spec.settings import ModeSettings, Settings, TokenSettings

Encoder = TokenEncoder | ModeEncoder

MOST_DISCRETE_NUMBERS = 20
MOST_ONE_HOT = 250
MOST_COMPANION_LEVELS = 150
MOST_COMPANIONS = 40
LEAST_TRIAL_ROWS = 10_000


def fit_encoder(
    values: Values,
    histogram: Histogram,
    is_ordered: bool,
    settings: Settings,
    companions: Frame,
    rng: np.random.Generator,
    is_cyclic: bool = False,
) -> Encoder:
    """A cyclic part, such as the week of the year, is tokens for every model."""
    if isinstance(settings, TokenSettings):
        bins, most_own = settings.token_budget(len(values), is_ordered)
    else:
        assert isinstance(settings, ModeSettings)
        bins, most_own = 50, MOST_ONE_HOT
        is_discrete = histogram.ranges is None and len(histogram.exact) <= MOST_DISCRETE_NUMBERS
        if (
            is_ordered
            and not (is_discrete or is_cyclic)
            and (modes := ModeEncoder.fit(values, histogram, settings, rng))
        ):
            return modes
    exact = histogram.counts[: len(histogram.exact)]
    is_crowded = len(exact) > most_own and exact.sum() > 0.9 * values.present.sum()
    kin = _kin(values, histogram, is_ordered, companions) if is_crowded else None
    return TokenEncoder.fit(histogram, bins=bins, most_own=most_own, is_ordered=is_ordered, kin=kin)


def find_switches(codes: np.ndarray, unused_codes: list[int | None]) -> dict[int, Switch]:
    """For each span with an unused code, a span that tells exactly when it is held."""
    switches: dict[int, Switch] = {}

    def descends(span: int, ancestor: int) -> bool:
        return span == ancestor or (span in switches and descends(switches[span].parent, ancestor))

    plain_first = sorted(range(len(unused_codes)), key=lambda at: unused_codes[at] is not None)
    for span, unused in enumerate(unused_codes):
        if unused is None:
            continue
        is_unused = codes[:, span] == unused
        for parent in plain_first:
            share = np.bincount(codes[:, parent], is_unused) / np.bincount(codes[:, parent]).clip(1)
            if not descends(parent, span) and np.isin(share, (0, 1)).all():
                off = np.flatnonzero(share).tolist()
                switches[span] = Switch(parent=parent, codes=off, unused=unused)
                break
    return switches


def _kin(
    values: Values, histogram: Histogram, is_ordered: bool, companions: Frame
) -> np.ndarray | None:
    """For each cell, the usual value of the column that this one predicts best.

    Values that must share a token then agree on that column, so the dependence survives. Numbers
    leave their own order only for a column that they all but determine.
    """
    present = np.flatnonzero(values.present)
    rows = present[:: len(present) // max(LEAST_TRIAL_ROWS, 10 * histogram.first_state) + 1]
    cells = histogram.nearest_cells(values[rows])
    best, best_gain = None, 0.2
    for companion in list(companions.values())[:MOST_COMPANIONS]:
        levels = _levels(companion[rows])
        usual = _usual(cells[::2], levels[::2], histogram.first_state)
        hits = np.mean(usual[cells[1::2]] == levels[1::2])
        gain = hits - np.bincount(levels).max() / len(levels)
        if gain > best_gain and (hits > 0.95 or not is_ordered):
            best, best_gain = companion, gain
    if best is None:
        return None
    cells = histogram.nearest_cells(values[present])
    return _usual(cells, _levels(best[present]), histogram.first_state)


def _levels(values: Values) -> np.ndarray:
    return np.unique(values.numbers, return_inverse=True)[1]


def _usual(cells: np.ndarray, levels: np.ndarray, size: int) -> np.ndarray:
    width = levels.max() + 1
    pairs, counts = np.unique(cells * width + levels, return_counts=True)
    usual = np.zeros(size, int)
    # The commonest pair of each cell is written last, and so stays.
    rising = pairs[np.argsort(counts, kind="stable")]
    usual[rising // width] = rising % width
    return usual
