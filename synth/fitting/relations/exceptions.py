"""Whether the rows that break a relation are mere slips, or are what some value is about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth.fitting.relations.survey import Survey

MOST_LOST_SHARE = 0.1


@dataclass
class Losses:
    """The real rows whose like will not be drawn, because they break a relation that is kept."""

    survey: Survey

    def bear(self, is_broken: np.ndarray) -> bool:
        """Add these rows, unless some value would then lose much of its own: the frauds may be
        just the orders that were shipped before they were placed."""
        if not (is_broken & ~self._is_lost).any():
            return True
        rows = np.flatnonzero(is_broken | self._is_lost)
        for name in self.survey.varying if len(rows) >= self.survey.min_rows else ():
            histogram = self.survey.histograms[name]
            cells = histogram.nearest_cells(self.survey.frame[name][rows])
            lost = np.bincount(cells[cells >= 0], minlength=len(histogram.counts))
            if ((lost >= self.survey.min_rows) & (lost > MOST_LOST_SHARE * histogram.counts)).any():
                return False
        self._is_lost[rows] = True
        return True

    @cached_property
    def _is_lost(self) -> np.ndarray:
        return np.zeros(self.survey.rows, bool)
