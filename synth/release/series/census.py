"""Who was in a source, as keyed digests, to count later who joined, left or changed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from synth.dataset.fingerprints import fingerprints, mixed
from synth.release.series.holdout import HoldoutKey
from synth.release.series.people import Population

BUCKETS = 1024


class Turnover(NamedTuple):
    joined: int
    left: int
    changed: int
    """People who are in both sources, with other rows."""
    lost: float
    """The share of the earlier source's roots that are gone."""
    replaced: float
    """The share of the larger source's cells that the other does not have."""
    newcomers: np.ndarray
    """The digests of those who joined or changed."""

    @property
    def people(self) -> int:
        return self.joined + self.left + self.changed

    def __str__(self) -> str:
        return f"{self.joined:,} people joined, {self.left:,} left and {self.changed:,} changed"


@dataclass(frozen=True)
class Census:
    people: pa.Table
    """For each person, in the order of `digest`: `content`, which is too few bits of a hash of
    their rows to search for those rows by, and their number of `roots`."""
    cells: int
    sketch: list[int]
    """A count sketch: each cell adds 1 or -1 to one bucket. The squared distance between two
    sketches estimates how many cells only one source has, and a bucket holds no single cell."""

    @classmethod
    def of(cls, population: Population, key: HoldoutKey) -> Self:
        digests = key.digests(population.identities)
        cells, sketch = 0, np.zeros(BUCKETS, np.int64)
        for name, whose, values in population.cells():
            column = np.repeat(fingerprints(pa.array([name])), len(values))
            own = mixed(digests[whose], column, values)
            own = np.unique(own) if len(whose) != len(digests) else own
            signs = np.bincount((own % (2 * BUCKETS)).astype(np.int64), minlength=2 * BUCKETS)
            cells, sketch = cells + len(own), sketch + signs[:BUCKETS] - signs[BUCKETS:]
        roots = np.bincount(next(iter(population.of_rows.values())), minlength=len(digests))
        content, order = mixed(digests, population.contents).astype(np.uint16), digests.argsort()
        people = {"digest": digests, "content": content, "roots": roots.astype(np.uint32)}
        return cls(pa.table({n: one[order] for n, one in people.items()}), cells, sketch.tolist())

    def since(self, earlier: Self) -> Turnover:
        now, then = (
            {n: t[n].to_numpy() for n in t.column_names} for t in (self.people, earlier.people)
        )
        _, ours, theirs = np.intersect1d(now["digest"], then["digest"], return_indices=True)
        is_same = now["content"][ours] == then["content"][theirs]
        stayed = np.minimum(now["roots"][ours], then["roots"][theirs]).sum()
        return Turnover(
            joined=len(self.people) - len(ours),
            left=len(earlier.people) - len(theirs),
            changed=int((~is_same).sum()),
            lost=float(1 - stayed / max(then["roots"].sum(), 1)),
            replaced=self._replaced(earlier),
            newcomers=np.delete(now["digest"], ours[is_same]),
        )

    def _replaced(self, earlier: Self) -> float:
        apart = float(np.square(np.subtract(self.sketch, earlier.sketch), dtype=float).sum())
        common = np.clip(
            (self.cells + earlier.cells - apart) / 2, 0, min(self.cells, earlier.cells)
        )
        return float(1 - common / most) if (most := max(self.cells, earlier.cells)) else 0.0
