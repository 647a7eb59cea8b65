"""A column as a bounded number of tokens, each a group of its histogram's cells."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch

from synth.columns.values import ANY, Allowed, Values
from synth.encoding.histogram import Histogram
from synth.models.layout import Span
from synth.storage.stored import Numbers, Stored


class TokenEncoder(Stored):
    """`tokens[c]` is the token of cell c. Decoding draws a token's cell at its real frequency."""

    kind: Literal["tokens"] = "tokens"
    histogram: Histogram
    tokens: Numbers
    is_ordered: bool

    @classmethod
    def of(cls, histogram: Histogram, tokens: np.ndarray, is_ordered: bool) -> Self:
        """`tokens` are of the cells that are not states. Each state gets one of its own."""
        states = tokens.max(initial=-1) + 1 + np.arange(len(histogram.states))
        return cls(histogram=histogram, tokens=np.append(tokens, states), is_ordered=is_ordered)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.tokens, self.histogram.counts)

    @property
    def unused_code(self) -> int | None:
        cell = self.histogram.unused_cell
        return None if cell is None else int(self.tokens[cell])

    def span(self) -> Span:
        counts = torch.tensor(self.counts, dtype=torch.float32)
        if not self.is_ordered:
            return Span(counts)
        centres = self.histogram.centres[: self.histogram.first_state]
        # Scaled to [-1, 1] about the middle, so that float32 can tell large values apart.
        shifted = self.histogram.centres / 2 - (np.median(centres / 2) if len(centres) else 0)
        scaled = shifted / (np.nanmax(np.abs(shifted), initial=0) or 1)
        positions = np.bincount(self.tokens, scaled * self.histogram.counts) / self.counts
        return Span(counts, positions=torch.tensor(positions, dtype=torch.float32))

    def encode(self, values: Values, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        cells = self.histogram.nearest_cells(values)
        lost = cells < 0
        cells[lost] = self._any_cells(int(lost.sum()), self._weights(ANY), rng)
        return self.tokens[cells], None

    def log_prob(self, values: Values) -> np.ndarray:
        """log p(value | its token), in ticks; for unrounded floats, a density."""
        histogram = self.histogram
        by_cell = np.log(histogram.counts / self.counts[self.tokens]) - histogram.log_widths()
        cells = histogram.nearest_cells(values)
        return np.where(cells < 0, 0.0, by_cell[cells])

    def chances(self, allowed: Allowed) -> np.ndarray:
        """For each token, the chance that its decoded value meets `allowed`."""
        weights = self._weights(allowed)
        chances = np.bincount(self.tokens, weights) / self.counts
        if self.unused_code is not None:
            chances[self.unused_code] = weights.sum() / self._weights(ANY).sum()
        return chances

    def decode(
        self, codes: np.ndarray, alphas: None, rng: np.random.Generator, allowed: Allowed = ANY
    ) -> Values:
        """Draw each token's value, given that it meets `allowed`."""
        weights = self._weights(allowed)
        if len(self.counts) == len(self.tokens):
            cells = self._cells_by_token[codes]
        else:
            cells = self._draw_cells(codes, weights, rng)
        # Whether a row needs this part is settled by other columns, so it always gets a value.
        unused = codes == self.unused_code
        cells[unused] = self._any_cells(int(unused.sum()), weights, rng)
        return self.histogram.draw(cells, rng, allowed)

    @cached_property
    def _cells_by_token(self) -> np.ndarray:
        return np.argsort(self.tokens, kind="stable")

    def _weights(self, allowed: Allowed) -> np.ndarray:
        weights = self.histogram.counts * (
            1.0 if allowed is ANY else self.histogram.chances(allowed)
        )
        if self.histogram.unused_cell is not None:
            weights[self.histogram.unused_cell] = 0
        return weights

    def _draw_cells(
        self, codes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Inverse CDF, with token t's cells laid out over [t, t + 1)."""
        order = self._cells_by_token
        totals = np.bincount(self.tokens, weights)[self.tokens]
        sizes = np.bincount(self.tokens)[self.tokens]
        shares = np.divide(weights, totals, out=1 / sizes, where=totals > 0)
        # Kept off the ends, where rounding in the running sum could reach the next token.
        spots = codes + rng.uniform(1e-9, 1 - 1e-9, len(codes))
        return order[np.searchsorted(np.cumsum(shares[order]), spots)]

    @staticmethod
    def _any_cells(rows: int, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not rows:
            return np.zeros(0, int)
        return rng.choice(len(weights), rows, p=weights / weights.sum())
