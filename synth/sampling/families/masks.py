"""Keep a network from drawing the values that a row's context excludes.

Drawing the whole row again would also change its other columns, and could not see that a history
has too few or too many rows left to end as real ones do.
"""

import numpy as np

from synth.columns.values import Frame, Values
from synth.constraints.exclusions import Exclusions
from synth.context.keys import LEFT, previous_key
from synth.encoding.tokens import TokenEncoder
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import Stage, drawn_counts


class TokenMask:
    """For an `axis` that is drawn as `key`, in histories with up to `most_left` rows to come."""

    def __init__(
        self, exclusions: Exclusions, axis: str, key: str, encoder: TokenEncoder, most_left: int
    ) -> None:
        self.key, self._axes, self._tables = key, exclusions.axes, dict(exclusions.sides[axis])
        histogram, own = encoder.histogram, exclusions.axes[axis]
        states = np.array(histogram.states, np.int8)
        cells = np.full(len(histogram.counts), len(own.exact))
        cells[: len(histogram.exact)] = own.cells(Values.of(histogram.exact))
        cells[histogram.first_state :] = own.cells(Values(np.zeros(len(states), int), states))
        self._shares = np.zeros((own.size, len(encoder.counts)), np.float32)
        shares = histogram.counts / encoder.counts[encoder.tokens]
        np.add.at(self._shares, (cells, encoder.tokens), shares)
        self._can_end = self._ways_to_end(most_left) if LEFT in self._tables else None

    def weights(self, frame: Frame, rows: np.ndarray) -> np.ndarray:
        """(rows, tokens): the share of each token's values that the row may take."""
        is_open = np.ones((len(rows), len(self._shares)), bool)
        for other, table in self._tables.items():
            is_open &= ~table.T[self._axes[other].cells(frame[other][rows])]
        if self._can_end is not None:
            is_open &= self._can_end[frame[LEFT].numbers[rows]]
        return is_open.astype(np.float32) @ self._shares

    def _ways_to_end(self, most_left: int) -> np.ndarray:
        """(rows left, cells): whether the history can end in just so many more rows."""
        ends, goes_on = ~self._tables[LEFT].T[:2] & self._shares.any(1)
        never_follows = self._tables.get(previous_key(self.key), np.zeros((len(ends), 1), bool))
        ways = [ends]
        for _ in range(most_left):
            ways.append(goes_on & (~never_follows[ways[-1]]).any(0))
        return np.array(ways)


def token_masks(dataset: FittedDataset, name: str, most_left: int) -> list[TokenMask]:
    """A row's counts of children come last, so they give way to the columns that it drew."""
    fitted, counts, masks = dataset.fitted_tables[name], drawn_counts(dataset.graph, name), []
    for one in (one for one in fitted.stages[Stage.TEST] if isinstance(one, Exclusions)):
        keys = {key: key for key in one.axes if key in fitted.encoders}
        if not counts.keys().isdisjoint(one.axes):
            one = one.only([pair for pair in one.pairs if pair.first in keys])
            keys = {key: counts[key] for key in one.axes if key in counts}
        masks += [
            TokenMask(one, key, drawn, fitted.encoders[drawn], most_left)
            for key, drawn in keys.items()
        ]
    return masks
