"""The lengths of a binary column's values, as far as enough people share them."""

import numpy as np

from synth.columns.people import count_holders
from synth.fakers.binary import RandomBytes
from synth.fitting.counted.pools import free_pools
from synth.fitting.counted.real_column import RealColumn
from synth.parsing import arrow
from synth.parsing.opaque import length_of
from synth.parsing.texts import mask

USUAL_LENGTH = 16
# Random values of this many bytes meet neither each other nor a real one.
ROOMY_BYTES = 8
# Each rare length is rounded to a span that is this many doublings wide, until enough share one.
_DOUBLINGS = (0.25, 1, 4)


def fit_random_bytes(column: RealColumn) -> RandomBytes:
    spans = _spans(column) or [(USUAL_LENGTH, USUAL_LENGTH, 1)]
    lows, highs, weights = np.array(spans).T
    width = int(lows[lows > 0].min(initial=ROOMY_BYTES)) % ROOMY_BYTES
    labels = column.taken_texts.to_pylist() if width else []
    real = np.array([int(label[: 2 * width] or "0", 16) for label in labels], np.int64)
    pools = free_pools(real, 0, 256**width) if width else []
    return RandomBytes(
        name=column.name,
        is_unique=column.is_unique,
        pools=pools,
        lows=lows,
        highs=highs,
        weights=weights,
        pooled_bytes=width if pools or column.is_unique else 0,
    )


def _spans(column: RealColumn) -> list[tuple[int, int, int]]:
    """Each one's least and greatest length, and its rows."""
    labels = arrow.plain(column.column)
    rows = np.flatnonzero(mask(labels.is_valid()))
    lengths = np.array([length_of(label) for label in labels.drop_null().to_pylist()], np.int64)
    people, spans = rows if column.people is None else column.people[rows], []
    for doublings in (0, *_DOUBLINGS):
        ends, codes = np.unique(_rounded(lengths, doublings), axis=0, return_inverse=True)
        is_kept = count_holders(codes, people) >= column.min_rows
        spans += np.column_stack([ends, np.bincount(codes)])[is_kept].tolist()
        lengths, people = lengths[~is_kept[codes]], people[~is_kept[codes]]
    return [(low, high, count) for low, high, count in spans]


def _rounded(lengths: np.ndarray, doublings: float) -> np.ndarray:
    if not doublings:
        return np.column_stack([lengths, lengths])
    steps = np.log2(np.maximum(lengths, 1)) // doublings
    ends = np.ceil(2 ** (np.column_stack([steps, steps + 1]) * doublings)).astype(np.int64)
    return ends - [0, 1]
