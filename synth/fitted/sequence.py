"""The order in which a row's tokens are given and drawn.

Training and sampling both follow this one walk, with different hands, so a network is never told
more in training than it can be told in sampling.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from synth.columns.values import State, Values
from synth.constraints.ties import Copy
from synth.context.joined import Rows
from synth.context.keys import column_of
from synth.context.previous_rows import PreviousRows
from synth.context.steps import Step
from synth.context.tokens import ContextToken, count_token, level_token, share_token, values_at
from synth.fitted.database import FittedDatabase
from synth.fitted.table import FittedTable, echo_key, lag_key, link_key
from synth.tables.related.database import sibling_sets
from synth.transform.tokens import TokenEncoder

OWN, AS_BEFORE, AS_TWIN = range(3)
"""Where an echoed value comes from."""
# Paces are told apart up to 2 ** this many days for each row that is left.
PACE_OCTAVES = 10


@dataclass
class RowBatch(ABC):
    """Holds some rows while they are walked. `cues` are all their tokens so far, in order."""

    at: np.ndarray
    rng: np.random.Generator
    frame: dict[str, Values] = field(default_factory=dict)
    cues: dict[str, ContextToken] = field(default_factory=dict)
    own: dict[str, ContextToken] = field(default_factory=dict)
    """The tokens that describe the row itself, for later rows to see."""

    @abstractmethod
    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        """Values, at `most` so large, and their tokens. Only those of free rows are used."""


class TokenSequence:
    def __init__(self, blueprint: FittedDatabase, name: str, rows: Mapping[str, Rows]) -> None:
        """`rows` has the tables before this one, and this one's owners."""
        self.blueprint, self.name, self.fitted = blueprint, name, blueprint.fitted_tables[name]
        self._all, self._inherited = rows, blueprint.inherited(name, rows)
        self.above = {one.key: blueprint.above(name, one, rows) for one in self.fitted.aboves}
        self._copies = {c.column: c for c in self.fitted.copies if self._can_pin(c)}
        self._keys = drawing_order(self.fitted)
        sets = sibling_sets(blueprint.graph, {n: own.owners for n, own in rows.items()}, name)
        self.past = PreviousRows(rows[name], sets, *self._blanks())

    def visit(self, hand: RowBatch) -> None:
        fitted, at = self.fitted, hand.at
        hand.frame |= {key: values[at] for key, values in self.above.items()}
        hand.cues |= {key: cue.at(at) for key, cue in self._inherited.items()}
        if fitted.has_siblings:
            hand.cues |= dict(self.past.cues(at, fitted.seasons))
        pinned: dict[str, Values] = {}
        for counter in fitted.counters:
            pinned |= self._pins(counter.column, Values.of(self.past.places[at] + counter.start))
        for step in fitted.steps:
            pinned |= self._pins(step.column, self._take(step, hand))
        twins = None
        for key in self._keys:
            if copy := self._copies.get(column_of(key)):
                pinned |= self._pins(copy.column, self._copied(copy, hand))
            self._draw_echoed(hand, key, pinned.get(key), twins)
            self._tell_traits(hand, key)
            if twins is None and fitted.kinds and all(kind in hand.own for kind in fitted.kinds):
                twins = self.past.twins(at, [hand.own[kind] for kind in fitted.kinds])

    def keep(self, hand: RowBatch, chosen: np.ndarray) -> None:
        """Settle the `chosen` rows of a hand whose frame is complete."""
        frame = {key: hand.frame[key][chosen] for key in self.past.rows.frame}
        cues = {key: cue.at(chosen) for key, cue in hand.own.items()}
        self.past.keep(hand.at[chosen], frame, cues | self._levels(frame), self.fitted.kinds)

    def _take(self, step: Step, hand: RowBatch) -> Values:
        at, support = hand.at, self.fitted.support(step.column)
        base = step.base(self.past.values(step.column, self.past.before(at)), hand.frame)
        end = np.full(len(at), self.fitted.ends(step.column)[1])
        if step.ceiling:
            ceiling = step.ceiling.in_ticks_of(step.scale, hand.frame)
            end = np.where(ceiling.present, np.minimum(end, ceiling.numbers), end)
        room = (step.position(end) - step.position(base.numbers)).astype(float)
        room = np.where(base.present, np.maximum(room, 0), np.nan)
        hand.cues[step.key("base")] = level_token(base, support)
        if step.follows:
            left = self.past.left[at] + 1
            hand.cues[step.key("pace")] = share_token(np.log2(1 + room / left) / PACE_OCTAVES)
            hand.cues[step.key("slack")] = count_token(room - left)
        if step.scale.is_instant:
            hand.cues |= step.calendar_cues(base, "from")
        gap = self._draw(hand, step.key("gap"), is_used=base.present, most=room)
        if step.scale.measures == "timestamp":
            for part, is_used in zip(("wait", "clock"), step.uses(gap), strict=True):
                self._draw(hand, step.key(part), is_used=is_used)
        own = step.join(hand.frame, base)
        hand.cues[step.key("level")] = level_token(own, support)
        if step.scale.is_instant:
            hand.cues |= step.calendar_cues(own, "to")
        return own

    def _draw_echoed(
        self, hand: RowBatch, key: str, pinned: Values | None, twins: np.ndarray | None
    ) -> None:
        if twins is not None and key in self.past.rows.cues:
            hand.cues[f"twin {key}"] = self.past.rows.cues[key].at(twins)
        if key in self.fitted.echoes:
            before = self.past.before(hand.at)
            source = self._draw(hand, echo_key(key), is_used=before >= 0).numbers
            rows = np.select(
                [source == AS_BEFORE, source == AS_TWIN],
                [before, before if twins is None else twins],
                -1,
            )
            pinned = self.past.values(key, rows)
            pinned = pinned.marked(~pinned.present, State.UNKNOWN)
        self._draw(hand, key, pinned=pinned)

    def _draw(
        self,
        hand: RowBatch,
        key: str,
        *,
        pinned: Values | None = None,
        is_used: np.ndarray | None = None,
        most: np.ndarray | None = None,
    ) -> Values:
        """`pinned` gives the value of each row in which it is not UNKNOWN."""
        encoder, everywhere = self.fitted.encoders[key], np.ones(len(hand.at), bool)
        is_used = everywhere if is_used is None else is_used
        is_pinned = ~everywhere if pinned is None else pinned.states != State.UNKNOWN
        values, codes = hand.choose(key, encoder, is_used & ~is_pinned, most)
        if pinned is not None and is_pinned.any():
            values = values.replaced(is_pinned, pinned)
            codes[is_pinned] = encoder.encode(pinned[is_pinned], hand.rng)[0]
        hand.frame[key] = values.marked(~is_used, State.UNUSED)
        if (size := len(encoder.counts)) > 1:
            hand.own[key] = hand.cues[key] = ContextToken.of(
                np.where(is_used, codes, size), encoder
            )
        return hand.frame[key]

    def _tell_traits(self, hand: RowBatch, key: str) -> None:
        for link in (side.link for side in self.fitted.links if link_key(side.link) == key):
            if catalog := self.blueprint.catalogs.get(link.parent):
                ranks = np.where(hand.frame[key].present, hand.frame[key].numbers, -1)
                hand.cues |= {f"{link} {n}": cue.at(ranks) for n, cue in catalog.traits.items()}

    def _pins(self, column: str, values: Values) -> dict[str, Values]:
        is_open = values.states == State.UNKNOWN
        parts = self.fitted.parts_of(column, values)
        return {key: part.marked(is_open, State.UNKNOWN) for key, part in parts.items()}

    def _can_pin(self, copy: Copy) -> bool:
        """Any other copy is made only when the rows are written."""
        if copy.column not in self.fitted.scales or not self.fitted.is_free(copy.column):
            return False
        if copy.link and copy.table not in self.blueprint.catalogs:
            return False
        if copy.link:
            own = self.fitted.transformer.columns.output_schema.field(copy.column).type
            return bool(self.blueprint.catalogs[copy.table].table[copy.source].type == own)
        theirs = self.blueprint.fitted_tables[copy.table].scales.get(copy.source)
        return theirs == self.fitted.scales[copy.column]

    def _copied(self, copy: Copy, hand: RowBatch) -> Values:
        if copy.link:
            catalog, ranks = self.blueprint.catalogs[copy.table], hand.frame[link_key(copy.link)]
            form = self.fitted.transformer.columns.formats[copy.column]
            rows = np.where(ranks.present, catalog.rows[ranks.numbers], -1)
            source = form.read(catalog.table[copy.source])
        else:
            rows = self.blueprint.lineage(self.name, copy.table, self._all)[hand.at]
            source = self._all[copy.table].frame[copy.source]
        return values_at(source, rows).marked(rows < 0, State.UNKNOWN)

    def _levels(self, frame: Mapping[str, Values]) -> dict[str, ContextToken]:
        """A column that is rebuilt or worked out has no token of its own, so it gets its rank."""
        fitted = self.fitted
        worked_out = {tie.column for tie in fitted.running}
        return {
            column: level_token(frame[column], fitted.support(column))
            for column in fitted.scales
            if column not in fitted.encoders or column in worked_out
        }

    def _blanks(self) -> tuple[dict[str, Values], dict[str, ContextToken]]:
        """The frame and the cues of no rows, which tell what a row has."""
        fitted, none = self.fitted, np.zeros(0, np.int64)
        keys = [*fitted.transformer.columns.formats, *fitted.encoders]
        frame = {key: Values.of(none) for key in keys}
        gaps = [step.key("gap") for step in fitted.steps]
        drawn = [key for key in (*gaps, *self._keys) if len(fitted.encoders[key].counts) > 1]
        levels = self._levels(frame)
        return frame, levels | {
            key: ContextToken.of(none, fitted.encoders[key]) for key in drawn
        } | levels


def drawing_order(fitted: FittedTable) -> list[str]:
    """Times, kinds, links, the other columns with the fewest tokens first, and last the counts."""
    own = sorted(fitted.transformer.encoders, key=lambda key: len(fitted.encoders[key].counts))
    stepped = {step.column for step in fitted.steps}
    times = [key for key in own if column_of(key) in stepped]
    links = [link_key(side.link) for side in fitted.links]
    lags = map(lag_key, fitted.recurring)
    return list(dict.fromkeys([*times, *fitted.kinds, *links, *own, *lags, *fitted.counts]))
