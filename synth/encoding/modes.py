"""Mode-specific normalisation (Xu et al., 2019).

A value c draws a mode k from a variational Gaussian mixture's posterior, and becomes
(alpha, k) with alpha = (c - mu_k) / (4 sigma_k). After the Gaussian modes come the exact ones,
which are cells of the column's histogram: its spikes, and states such as null.
"""

from functools import cached_property
from typing import Literal

import numpy as np
import torch

from synth.columns.values import ANY, Allowed, Values
from synth.encoding.histogram import Histogram, nearest
from synth.models.layout import Span
from synth.storage.stored import Numbers, Stored

DEVIATIONS = 4
MAX_ALPHA = 0.99
NEIGHBOUR_SHARE = 0.01
"""Draws almost never hit one given value, so a condition on it takes this share nearest to it."""


class ModeEncoder(Stored):
    """The mixture lives on [0, 1], which stands for `bounds`: the range that protection allows."""

    kind: Literal["modes"] = "modes"
    histogram: Histogram
    exact_cells: Numbers
    bounds: Numbers
    weights: Numbers
    means: Numbers
    deviations: Numbers
    counts: Numbers

    @property
    def unused_code(self) -> int | None:
        cell = self.histogram.unused_cell
        return None if cell is None else int(self._code_of_cell[cell])

    def span(self) -> Span:
        exact = torch.arange(len(self.counts)) >= len(self.weights)
        return Span(torch.tensor(self.counts, dtype=torch.float32), has_alpha=True, exact=exact)

    def encode(self, values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        scaled = unit_scaled(values.numbers, *self.bounds.tolist())
        scores = (scaled[:, None] - self.means) / self.deviations
        log_joint = np.log(self.weights / self.deviations) - scores**2 / 2
        posterior = np.exp(log_joint - log_joint.max(1, keepdims=True))
        running = np.cumsum(posterior / posterior.sum(1, keepdims=True) + 1e-6, 1)
        modes = (running < rng.random((len(values), 1)) * running[:, -1:]).sum(1)
        alphas = (scores[np.arange(len(values)), modes] / DEVIATIONS).clip(-MAX_ALPHA, MAX_ALPHA)
        cells = self.histogram.nearest_cells(values)
        exact = np.where(cells < 0, -1, self._code_of_cell[cells])
        return np.where(exact < 0, modes, exact), np.where(exact < 0, alphas, 0.0)

    def chances(self, allowed: Allowed) -> np.ndarray:
        """1 for each mode that can decode to an allowed value; rejection does the rest."""
        lows, highs = (
            self._numbers(self.means + sign * DEVIATIONS * self.deviations) for sign in (-1, 1)
        )
        cells = self.histogram.chances(allowed)
        is_possible = np.delete(cells, self.exact_cells).any()
        in_reach = (highs >= allowed.low) & (lows <= allowed.high)
        gaussians = (in_reach | self._is_pinned(allowed)) & is_possible
        chances = np.append(gaussians, cells[self.exact_cells])
        if self.unused_code is not None:
            chances[self.unused_code] = chances.max()
        return chances

    def decode(
        self,
        codes: np.ndarray,
        alphas: np.ndarray,
        rng: np.random.Generator,
        allowed: Allowed = ANY,
    ) -> Values:
        if self.unused_code is not None:
            codes, alphas = self._fill_unused(codes, alphas, rng)
        modes = np.minimum(codes, len(self.weights) - 1)
        scaled = self.means[modes] + DEVIATIONS * self.deviations[modes] * alphas.clip(-1, 1)
        numbers = self._numbers(scaled, rng)
        if self._is_pinned(allowed):
            numbers[self._is_near(scaled, allowed.low)] = allowed.low
        values = Values.of(numbers)
        if not len(self.exact_cells):
            return values
        cells = self.exact_cells[np.maximum(codes - len(self.weights), 0)]
        return values.replaced(codes > modes, self.histogram.draw(cells, rng, ANY))

    @cached_property
    def _code_of_cell(self) -> np.ndarray:
        codes = np.full(len(self.histogram.counts), -1)
        codes[self.exact_cells] = len(self.weights) + np.arange(len(self.exact_cells))
        return codes

    def _is_pinned(self, allowed: Allowed) -> bool:
        """Whether `allowed` is one number that the column can hold, and has no mode of its own."""
        if allowed.low != allowed.high:
            return False
        value = Values.of(np.array([allowed.low]))
        own_mode = self._code_of_cell[self.histogram.nearest_cells(value)[0]]
        return bool(self.histogram.supports(value)[0] and own_mode < 0)

    def _is_near(self, scaled: np.ndarray, number: float) -> np.ndarray:
        centre = unit_scaled(np.array([number]), *self.bounds.tolist())[0]
        radii = np.geomspace(1e-9, 1, 200)
        ends = centre + np.multiply.outer([-1, 1], radii)
        scores = torch.from_numpy((ends[..., None] - self.means) / self.deviations)
        below = torch.special.ndtr(scores).numpy() @ self.weights
        radius = radii[np.searchsorted(below[1] - below[0], NEIGHBOUR_SHARE)]
        return np.abs(scaled - centre) <= radius

    def _fill_unused(
        self, codes: np.ndarray, alphas: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether a row needs this part is settled by other columns, so it always gets a value."""
        weights = np.where(np.arange(len(self.counts)) == self.unused_code, 0, self.counts)
        spare = rng.choice(len(weights), len(codes), p=weights / weights.sum())
        unused = codes == self.unused_code
        spare_alphas = rng.normal(0, 1 / DEVIATIONS, len(codes))
        return np.where(unused, spare, codes), np.where(unused, spare_alphas, alphas)

    def _numbers(self, scaled: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """From [0, 1] back to the column's own numbers, on its grid."""
        (low, high), ranges = self.bounds.tolist(), self.histogram.ranges
        scaled = scaled.clip(0, 1)
        if ranges is None:
            exact = self.histogram.exact
            inside = exact[(exact >= low) & (exact <= high)]
            return inside[nearest(unit_scaled(inside, low, high), scaled)]
        if not ranges.step:
            return np.clip(low * (1 - scaled) + high * scaled, low, high)
        anchor = int(ranges.edges[0])
        first, last = -((anchor - low) // ranges.step), (high - anchor) // ranges.step
        points = np.rint(scaled * float(last - first))
        whole = (
            np.frompyfunc(int, 1, 1)(points) if self.bounds.dtype == object else points.astype(int)
        )
        if rng is not None and last - first > 2**52:
            # A float has lost the last digits of such a count, so they are drawn.
            whole = whole + rng.integers(min((last - first) >> 50, 2**62), size=len(whole))
        return anchor + (first + np.minimum(whole, last - first)) * ranges.step


def unit_scaled(numbers: np.ndarray, low: float, high: float) -> np.ndarray:
    if isinstance(low, float):
        return (np.clip(numbers, low, high) / 2 - low / 2) / (high / 2 - low / 2)
    wide = numbers.astype(object) if max(-low, high) >= 2**62 else numbers
    return (np.clip(wide, low, high) - low).astype(float) / float(high - low)
