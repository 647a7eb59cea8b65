"""Record every noisy answer on one table, and give the same answers on a neighbouring one.

If all that is published comes out the same, it depends on the rows through those answers alone.
If the exact figures behind each answer differ by no more than its sensitivity, each cost is true.
"""

import math
from contextlib import contextmanager

import numpy as np
import pytest

from synth.privacy.curator import Query

NORMS = {"laplace": 1, "counts": 2, "best": np.inf}


class Tape:
    def __init__(self):
        self.asked, self.moved = [], 0

    @contextmanager
    def recording(self):
        answer = Query.answer

        def recorded(query):
            self.asked.append((query, answer(query)))
            return self.asked[-1][1]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Query, "answer", recorded)
            yield

    @contextmanager
    def replaying(self):
        left, faults = list(self.asked), []

        def replayed(query):
            earlier, answer = left.pop(0)
            faults.extend(self._faults(earlier, query))
            return answer

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Query, "answer", replayed)
            try:
                yield
            finally:
                assert not faults, faults[0]
        assert not left, "fewer queries were asked"

    def _faults(self, earlier, query):
        stated = [
            (one.kind, one.purpose, one.mechanism.cost, one.mechanism.sensitivity)
            for one in (earlier, query)
        ]
        if stated[0] != stated[1]:
            yield f"another query was asked: {stated}"
            return
        most, a, b = query.mechanism.sensitivity, earlier.exact, query.exact
        if query.kind == "frequent":
            gaps = np.array([a.get(key, 0) - b.get(key, 0) for key in a.keys() | b.keys()])
            distance = np.count_nonzero(gaps), math.hypot(*gaps), np.abs(gaps).max(initial=0)
        elif len(a) != len(b):
            yield f"the cells of {query.purpose} depend on the rows"
            return
        else:
            gaps, most = np.subtract(a, b), [most]
            distance = [np.linalg.norm(gaps, NORMS[query.kind])]
        self.moved += bool(gaps.any())
        if any(gap > limit + 1e-9 for gap, limit in zip(distance, most, strict=True)):
            yield f"{query.purpose} moved by {distance}, past its sensitivity {most}"
