"""How many rows each table is to gain, in proportion to the source's."""

import math
from dataclasses import dataclass

import numpy as np

from synth.dataset.keys import Tables
from synth.release.continuity.growth import Growth
from synth.release.continuity.stack import Stack
from synth.synthesizer.engine import Engine

# A table's growth may be this much above or below the source's, to work off an error in its size.
CATCH_UP = 0.15
# Drift may retire this many times the share of the source's rows that changed. Any difference
# beyond that lies between two fits, and not between two sources.
MAX_DRIFT = 1.5
# Growth leaves the earlier rows true, so however large it is, it retires no more than this.
MAX_DRIFT_FOR_GROWTH = 0.05


@dataclass(frozen=True)
class Sizes:
    engine: Engine
    live: Tables
    source: Tables
    growth: Growth
    stack: Stack

    @property
    def drift(self) -> float:
        """The share of the carried rows that may be retired to follow the source. A cell that
        neither came nor went with its row may be the only one that changed in it."""
        before, schemas, moved = self.growth.rows_before, self.engine.schemas, self.growth.lost
        widths = {name: len(schemas[name]) for name in self.engine.decisions.private}
        if all(name in before and name in self.source for name in widths):
            then = sum(before[name] * width for name, width in widths.items())
            now = sum(len(self.source[name]) * width for name, width in widths.items())
            moved = max(moved, abs(now - then) / max(now, then))
        edited = max(widths.values()) * max(self.growth.replaced - moved, 0)
        for_growth = min(MAX_DRIFT * (moved - self.growth.lost), MAX_DRIFT_FOR_GROWTH)
        return for_growth + MAX_DRIFT * (self.growth.lost + edited)

    def loose(self, name: str) -> int:
        """How many rows with no owner the table is to have."""
        stack, root = self.stack, self.stack.graph.root
        is_loose = stack.rows[name].owners < 0
        carried = int((is_loose & stack.is_carried[name]).sum())
        if self.growth.is_waiting:
            return carried
        if name == root:
            return self.growth.roots
        samples, ratio = (~stack.is_carried[root]).sum() / self.growth.roots, self._ratio(name)
        drawn = float((is_loose.sum() - carried) / samples)
        # Protection may have begun or ceased to allow such rows.
        return round(min(carried * ratio, 2 * drawn) if ratio and carried else drawn)

    def owned(self, name: str) -> float | None:
        """How many rows a history's table is to have, if its source's growth is known."""
        if (ratio := self._ratio(name)) is None:
            return None
        had, share = len(self.live[name]), self.growth.roots / self.engine.decisions.roots
        room = CATCH_UP * had * abs(ratio - 1)
        return float(
            np.clip(len(self.source[name]) * share, had * ratio - room, had * ratio + room)
        )

    def lengthening(self, name: str) -> float:
        """The share of a table's rows by which it has outgrown its owner, unless new owners could
        have brought as many by chance."""
        stack, owner = self.stack, self.stack.graph.owner(name) or name
        ours, theirs = self._ratio(name), self._ratio(owner)
        if ours is None or theirs is None:
            return 0.0
        owners = stack.rows[name].owners
        counts = np.bincount(owners[owners >= 0], minlength=stack.size(owner))
        counts = counts[stack.is_carried[owner]]
        if not counts.any():
            return 0.0
        turnover = abs(theirs - 1) + 2 * self.growth.lost
        chance = 3 * counts.std() * math.sqrt(turnover * len(counts)) + 1
        return 1 - theirs / ours if counts.sum() * (ours - theirs) > chance else 0.0

    def _ratio(self, name: str) -> float | None:
        """By how much the table is to grow, if that is known."""
        root = self.stack.graph.root
        roots = self.growth.roots / max(int(self.stack.is_carried[root].sum()), 1)
        before = self.growth.rows_before
        if name == root or not before.get(name) or name not in self.source:
            return roots if name == root else None
        return len(self.source[name]) / before[name]
