"""The intervals that stand in for a column's rare values, and uniform draws from them."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from synth.columns.values import Allowed
from synth.storage.stored import Numbers, Stored


class Ranges(Stored):
    """Range i is [edges[i], edges[i + 1]), on a grid of `step` ticks (0 for unrounded floats).

    `taken` are the grid points, counted from the first edge, that are exact cells of their own.
    Draws skip them, so that each value comes from one cell only.
    """

    edges: Numbers
    step: int
    taken: Numbers

    def refined(self, numbers: np.ndarray) -> Self:
        """The same ranges, on a grid that holds every one of `numbers` within them."""
        if not self.step:
            return self
        inside = numbers[(numbers >= self.edges[0]) & (numbers < self.edges[-1])]
        step = math.gcd(self.step, int(np.gcd.reduce(np.append(inside - self.edges[0], 0))))
        return type(self)(edges=self.edges, step=step, taken=self.taken * (self.step // step))

    def around(self, exact: np.ndarray) -> Self:
        """The same ranges, with just these values taken."""
        if not self.step:
            return self
        taken = self._offsets(exact[self.contain(exact)]) // self.step
        return type(self)(edges=self.edges, step=self.step, taken=taken)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def centres(self) -> np.ndarray:
        if self.step:
            bounds = self._bounds(Allowed())
            return self.free_points(bounds[:-1] + (np.diff(bounds) - 1) // 2).astype(float)
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    def free_below(self, numbers: np.ndarray) -> np.ndarray:
        """How many points of the grid lie below each number, and are not taken."""
        points = -(-self._offsets(numbers) // self.step)
        return points - np.searchsorted(self.taken, points)

    def free_points(self, ranks: np.ndarray) -> np.ndarray:
        """The inverse of `free_below`."""
        skipped = np.searchsorted(self.taken - np.arange(len(self.taken)), ranks, side="right")
        return self.edges[0] + (ranks + skipped) * self.step

    def locate(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's range; the outermost for those beyond the edges."""
        return np.searchsorted(self.edges[1:-1], numbers, side="right")

    def contain(self, numbers: np.ndarray) -> np.ndarray:
        inside = (numbers >= self.edges[0]) & (numbers < self.edges[-1])
        return inside & (self._offsets(numbers) % self.step == 0) if self.step else inside

    def widths(self, allowed: Allowed) -> np.ndarray:
        """How much of each range lies within the bounds of `allowed`."""
        if allowed.only is not None or not allowed.has_numbers:
            return np.zeros(len(self))
        return np.diff(self._bounds(allowed)).astype(float)

    def draw(self, ranges: np.ndarray, rng: np.random.Generator, allowed: Allowed) -> np.ndarray:
        bounds = self._bounds(allowed)
        low, high = bounds[ranges], bounds[ranges + 1]
        if not self.step:
            share = rng.random(len(ranges))
            drawn = low * (1 - share) + high * share
            return np.clip(drawn, low, np.nextafter(high, -np.inf))
        return self.free_points(low + _below(np.maximum(high - low, 1), rng))

    def _offsets(self, numbers: np.ndarray) -> np.ndarray:
        """From the first edge, as an array so that the result is as wide as the edges are."""
        return numbers - self.edges[:1]

    def _bounds(self, allowed: Allowed) -> np.ndarray:
        """The edges cut to `allowed`; on a grid, as counts of the free points below them."""
        first, last = self.edges[[0, -1]].tolist()
        past = allowed.high + 1 if self.step else np.nextafter(allowed.high, np.inf)
        low, high = (min(max(bound, first), last) for bound in (allowed.low, past))
        edges = np.clip(self.edges, low, high)
        return self.free_below(edges) if self.step else edges


def _below(limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if limits.dtype != object:
        return rng.integers(limits)
    return np.array([int.from_bytes(rng.bytes(40)) % limit for limit in limits], dtype=object)
