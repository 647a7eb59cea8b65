"""A column's frequent values, with noisy counts, and how many rows hold none of them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.values import State, Values
from synth.fitting.noisy.purse import Purse

PRICE = 0.25
SECOND_LOOK_PRICE = 0.6
LISTED_PRICE = 0.1
# A count is taken to be more than noise from this many deviations on.
SURE = 3.0
_TOLD_STATES = State.NULL, State.NAN, State.POSITIVE_INFINITY, State.NEGATIVE_INFINITY


@dataclass(frozen=True)
class Distinct:
    """Private: each distinct value or `State` of a column, and the rows that hold it."""

    values: pa.Array | np.ndarray
    counts: np.ndarray
    states: dict[State, int]

    @classmethod
    def of_column(cls, column: pa.ChunkedArray) -> "Distinct":
        plain = arrow.plain(column)
        found = pc.value_counts(plain.drop_null())
        counts = found.field("counts").to_numpy()
        return cls(found.field("values"), counts, {State.NULL: plain.null_count})

    @classmethod
    def of_values(cls, values: Values) -> "Distinct":
        # Adding 0 makes -0.0 into 0.0, or another row could decide which of them is told.
        numbers, counts = np.unique(values.numbers[values.present] + 0, return_counts=True)
        states = {state: int((values.states == state).sum()) for state in _TOLD_STATES}
        return cls(numbers, counts, states)

    def keyed(self, purse: Purse, known: Sequence[str] = ()) -> dict[str, int]:
        at = np.flatnonzero(self.counts > purse.discount)
        keys = map(json.dumps, self.values.take(at).tolist())
        by_key = dict(zip(keys, self.counts[at].tolist(), strict=True))
        by_key |= {state.name: count for state, count in self.states.items()}
        return {key: by_key[key] for key in by_key.keys() - set(known)}


@dataclass(frozen=True)
class Tally:
    """Public. About `rest` rows hold something else, give or take `doubt`."""

    values: dict[Any, float]
    states: dict[State, float]
    rest: float = 0.0
    doubt: float = 0.0

    @property
    def sure_rest(self) -> float:
        return self.rest if self.rest > 2 * self.doubt else 0.0

    @property
    def kept_share(self) -> float:
        """Of the rows that have a value."""
        kept = sum(self.values.values())
        return kept / (kept + self.sure_rest) if kept else 0.0


def frequent_tally(distinct: Distinct, purse: Purse, known: Tally | None = None) -> Tally:
    """With `known`, a second and dearer look at the values that the first did not find."""
    values, states = (dict(known.values), dict(known.states)) if known else ({}, {})
    skipped = [*map(json.dumps, values), *(state.name for state in states)]
    price = SECOND_LOOK_PRICE if known else PRICE
    told = purse.frequent("frequent values", distinct.keyed(purse, skipped), price)
    for key, count in told.counts.items():
        if key in State.__members__:
            states[State[key]] = count
        else:
            values[json.loads(key)] = count
    counts = [*values.values(), *states.values()]
    doubt = math.hypot(purse.rows.deviation, purse.deviation(PRICE) * len(counts) ** 0.5)
    rest = max(purse.rows.counts - sum(counts), 0)
    return Tally(dict(sorted(values.items())), states, rest, doubt)


def listed_tally(
    purpose: str, places: np.ndarray, nulls: np.ndarray, values: Sequence[Any], purse: Purse
) -> Tally:
    """Of `values` that are public. `places` is each row's among them, or -1."""
    cells = np.where(nulls, len(values), np.where(places < 0, len(values) + 1, places))
    told = purse.counts(purpose, cells, len(values) + 2, LISTED_PRICE)
    *counts, null_count, rest = told.counts.tolist()
    states = {State.NULL: null_count} if null_count > SURE * told.deviation else {}
    listed = dict(zip(values, np.maximum(counts, 1).tolist(), strict=True))
    return Tally(listed, states, max(rest, 0), told.deviation * SURE / 2)
