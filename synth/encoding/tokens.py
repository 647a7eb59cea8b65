"""A column as a bounded number of tokens, each a group of its histogram's cells."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch

from synth.encoding.histogram import Histogram
from synth.encoding.layout import Span
from synth.encoding.values import Allowed, Values
from synth.stored import Numbers, Stored

ANY = Allowed(states=frozenset(range(128)))


class TokenEncoder(Stored):
    """`tokens[c]` is the token of cell c. Decoding draws a token's cell at its real frequency."""

    kind: Literal["tokens"] = "tokens"
    histogram: Histogram
    tokens: Numbers
    is_ordered: bool

    @classmethod
    def fit(
        cls,
        histogram: Histogram,
        *,
        bins: int,
        most_own: int,
        is_ordered: bool,
        kin: np.ndarray | None = None,
    ) -> Self:
        """About the `most_own` most frequent values get a token each, and the rest share `bins`.

        Cells that share a token are neighbours on the number line, or else in `kin`, a label for
        each cell that is not a state.
        """
        counts = histogram.counts[: histogram.first_state]
        centres = histogram.centres[: histogram.first_state]
        is_own = np.arange(len(counts)) < len(histogram.exact)
        exact = counts[is_own]
        is_dense = len(exact) > 1.5 * bins and exact.sum() > counts.sum() / 2
        if is_ordered and is_dense and kin is None:
            # A rounded measurement repeats all its values. Only those that stand out mean more.
            is_own[: len(exact)] = _spikes(exact) | (exact * bins >= counts.sum())
        if is_own.sum() > most_own:
            is_own &= counts * most_own >= counts.sum()
        order = np.argsort(centres if is_ordered else -counts, kind="stable")
        if kin is not None:
            order = order[np.argsort(kin[order], kind="stable")]
        pooled = order[~is_own[order]]
        groups = np.arange(len(counts))
        if len(pooled):
            labels = np.zeros(len(pooled)) if kin is None else kin[pooled]
            share = counts[pooled].sum() / counts.sum()
            wanted = max(round(bins * share**0.5), 1)
            groups[pooled] = len(counts) + _cut(counts[pooled], labels, wanted, is_ordered)
        tokens = _numbered_along(groups, order)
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


def _spikes(counts: np.ndarray) -> np.ndarray:
    """Which counts are over twice their neighbours' median, by more than chance."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 5, "reflect"), 11)
    usual = np.median(windows, axis=1)
    return counts > 2 * usual + 4 * np.sqrt(usual)


def _cut(counts: np.ndarray, labels: np.ndarray, bins: int, finer_tails: bool) -> np.ndarray:
    """Group numbers for a run of cells: about `bins` groups, which break where `labels` do."""
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    if finer_tails:
        ranks = (ranks + np.arccos(1 - 2 * ranks) / np.pi) / 2
    breaks = np.diff((ranks * bins).astype(int), prepend=0) > 0
    changes = np.diff(labels, prepend=labels[0]) != 0
    return np.cumsum(breaks | changes if changes.sum() <= 2 * bins else breaks)


def _numbered_along(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, as `order` first meets them."""
    labels, first = np.unique(groups[order], return_index=True)
    return np.argsort(np.argsort(first))[np.searchsorted(labels, groups)]
