"""The rows of one table so far, as each parent's next row sees them."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.context.joined import JoinedRows
from synth.context.tokens import ContextToken, count_token, mean_token, measures

MAX_REMEMBERED = 32


class PreviousRows:
    """Fills `rows` one step at a time: every parent's first row, then every second, and so on."""

    def __init__(
        self,
        joined: JoinedRows,
        blank_frame: Frame,
        blank_tokens: Mapping[str, ContextToken],
    ) -> None:
        rows, count = joined.rows[joined.name], len(joined.owners)
        self.rows, self.places = rows, joined.places
        self.groups = np.cumsum(self.places == 0) - 1
        self.left = np.bincount(self.groups)[self.groups] - self.places - 1
        nulls = np.full(count, State.NULL, np.int8)
        rows.frame = {
            key: Values(np.zeros(count, own.numbers.dtype), nulls.copy())
            for key, own in blank_frame.items()
        }
        rows.tokens = {key: token.at(np.full(count, -1)) for key, token in blank_tokens.items()}
        self._group_count = int(self.groups.max(initial=-1)) + 1
        self._remembered = list(islice(rows.tokens, MAX_REMEMBERED))
        names = [name for name, _ in self._measures(np.zeros(0, int))]
        self._sums = {name: np.zeros((2, self._group_count)) for name in names}
        self._last_of_kind: np.ndarray | None = None

    def steps(self) -> Iterator[np.ndarray]:
        order = np.argsort(self.places, kind="stable")
        if len(order):
            yield from np.split(order, np.cumsum(np.bincount(self.places))[:-1])

    def before(self, at: np.ndarray, steps: int = 1) -> np.ndarray:
        return np.where(self.places[at] >= steps, at - steps, -1)

    def last_alike(self, at: np.ndarray, kinds: list[ContextToken]) -> np.ndarray:
        return self._memory(kinds)[self.groups[at], _joint(kinds)]

    def tokens(
        self, at: np.ndarray, seasons: Mapping[str, list[int]]
    ) -> Iterator[tuple[str, ContextToken]]:
        yield "place", count_token(self.places[at])
        yield "left", count_token(self.left[at])
        before = self.before(at)
        for key in self._remembered:
            yield f"before {key}", self.rows.tokens[key].at(before)
        for key, steps in seasons.items():
            for step in steps:
                yield f"{step} before {key}", self.rows.tokens[key].at(self.before(at, step))
        for name, sums in self._sums.items():
            yield name, mean_token(*sums[:, self.groups[at]])

    def keep(
        self, at: np.ndarray, frame: Frame, tokens: Mapping[str, ContextToken], kinds: list[str]
    ) -> None:
        """Settle the rows `at`, of which no two have one parent."""
        for key, own in self.rows.frame.items():
            if not np.can_cast(frame[key].numbers.dtype, own.numbers.dtype):
                own = Values(own.numbers.astype(frame[key].numbers.dtype), own.states)
                self.rows.frame[key] = own
            own.numbers[at], own.states[at] = frame[key].numbers, frame[key].states
        for key, token in self.rows.tokens.items():
            token.codes[at] = tokens[key].codes
        for name, measure in self._measures(at):
            self._sums[name][:, self.groups[at]] += [np.nan_to_num(measure), ~np.isnan(measure)]
        if chosen := [tokens[key] for key in kinds]:
            self._memory(chosen)[self.groups[at], _joint(chosen)] = at

    def _measures(self, at: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        recent = {key: self.rows.tokens[key].at(at) for key in self._remembered}
        return islice(measures(recent), MAX_REMEMBERED)

    def _memory(self, kinds: list[ContextToken]) -> np.ndarray:
        if self._last_of_kind is None:
            shape = self._group_count, math.prod(kind.size for kind in kinds)
            self._last_of_kind = np.full(shape, -1, np.int32)
        return self._last_of_kind


def _joint(kinds: list[ContextToken]) -> np.ndarray:
    return np.ravel_multi_index([kind.codes for kind in kinds], [kind.size for kind in kinds])
