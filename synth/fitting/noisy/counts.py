"""A column's frequent values, with noisy counts, and how many rows hold none of them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.values import State, Values
from synth.fitting.noisy.column_budget import ColumnBudget
from synth.parsing import arrow

COST = 0.25
SECOND_LOOK_COST = 0.6
LISTED_COST = 0.1
# A count is taken to be more than noise from this many deviations on.
SIGMAS = 3.0
_TOLD_STATES = State.NULL, State.NAN, State.POSITIVE_INFINITY, State.NEGATIVE_INFINITY


def text_counts(column: pa.ChunkedArray, budget: ColumnBudget) -> dict[str, int]:
    """Private: the rows of each value and of null, by a key that `frequent_counts` reads."""
    found = pc.value_counts(arrow.plain(column).drop_null())
    nulls = {State.NULL.name: arrow.plain(column).null_count}
    return _by_key(found.field("values"), found.field("counts").to_numpy(), budget) | nulls


def number_counts(values: Values, budget: ColumnBudget) -> dict[str, int]:
    # Adding 0 makes -0.0 into 0.0, or another row could decide which of them is told.
    numbers, counts = np.unique(values.numbers[values.present] + 0, return_counts=True)
    states = {state.name: int((values.states == state).sum()) for state in _TOLD_STATES}
    return _by_key(numbers, counts, budget) | states


def _by_key(
    values: pa.Array | np.ndarray, counts: np.ndarray, budget: ColumnBudget
) -> dict[str, int]:
    at = np.flatnonzero(counts > budget.discount)
    return dict(zip(map(json.dumps, values.take(at).tolist()), counts[at].tolist(), strict=True))


@dataclass(frozen=True)
class NoisyCounts:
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


def frequent_counts(
    exact: dict[str, int], budget: ColumnBudget, known: NoisyCounts | None = None
) -> NoisyCounts:
    """With `known`, a second and dearer look at the values that the first did not find."""
    values, states = (dict(known.values), dict(known.states)) if known else ({}, {})
    skipped = {*map(json.dumps, values), *(state.name for state in states)}
    wanted = {key: count for key, count in exact.items() if key not in skipped}
    told = budget.frequent("frequent values", wanted, SECOND_LOOK_COST if known else COST)
    for key, count in told.counts.items():
        if key in State.__members__:
            states[State[key]] = count
        else:
            values[json.loads(key)] = count
    counts = [*values.values(), *states.values()]
    doubt = math.hypot(budget.rows.deviation, budget.deviation(COST) * len(counts) ** 0.5)
    rest = max(budget.rows.counts - sum(counts), 0)
    return NoisyCounts(dict(sorted(values.items())), states, rest, doubt)


def listed_counts(
    purpose: str, places: np.ndarray, nulls: np.ndarray, values: Sequence[Any], budget: ColumnBudget
) -> NoisyCounts:
    """Of `values` that are public. `places` is each row's among them, or -1."""
    cells = np.where(nulls, len(values), np.where(places < 0, len(values) + 1, places))
    told = budget.counts(purpose, cells, len(values) + 2, LISTED_COST)
    *counts, null_count, rest = told.counts.tolist()
    states = {State.NULL: null_count} if null_count > SIGMAS * told.deviation else {}
    listed = dict(zip(values, np.maximum(counts, 1).tolist(), strict=True))
    return NoisyCounts(listed, states, max(rest, 0), told.deviation * SIGMAS / 2)
