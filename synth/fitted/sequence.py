"""The order in which a row's tokens are given and drawn.

Training and sampling both follow this one sequence, and differ only in how a `RowBatch` chooses
values. So a network is never told more in training than it can be told in sampling.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.alignment import SharedColumn
from synth.constraints.base import Formula
from synth.constraints.equalities import Equality
from synth.constraints.not_applicable import NotApplicable
from synth.context.joined import JoinedRows, Rows, values_at
from synth.context.keys import To, column_of, part_of
from synth.context.number_steps import NumberStep
from synth.context.previous_rows import PreviousRows
from synth.context.steps import Step
from synth.context.tokens import ContextToken, count_token, level_token, share_token
from synth.encoding.tokens import TokenEncoder
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import FittedTable, Stage, lag_key, link_key, repeat_key

OWN, AS_BEFORE, AS_LAST_ALIKE = range(3)
"""Where a value that may repeat comes from."""
# Paces are told apart up to 2 ** this many days for each row that is left.
PACE_OCTAVES = 10


@dataclass
class RowBatch(ABC):
    """The rows `at`, while they are drawn or read. `tokens` are all of theirs so far, in order."""

    at: np.ndarray
    rng: np.random.Generator
    frame: dict[str, Values] = field(default_factory=dict)
    tokens: dict[str, ContextToken] = field(default_factory=dict)
    own: dict[str, ContextToken] = field(default_factory=dict)
    """The tokens that describe the row itself, for later rows to see."""

    @abstractmethod
    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        """Values, at `most` so large, and their tokens. Only those of free rows are used."""


class TokenSequence:
    def __init__(self, dataset: FittedDataset, name: str, rows: Mapping[str, Rows]) -> None:
        """`rows` has the tables before this one, and this one's owners."""
        self.dataset, self.name, self.fitted = dataset, name, dataset.fitted_tables[name]
        self._joined = JoinedRows(dataset.graph, name, rows)
        self.inherited = dataset.inherited(name, rows)
        known = filter(self._can_pin, self.fitted.stages[Stage.BEFORE_ROW])
        self._pinned = {formula.column: formula for formula in known}
        self._keys = drawing_order(self.fitted)
        self._rests = {
            part_of(one.column, "rest"): one
            for one in self.fitted.transformer.plan.rewrites
            if isinstance(one, NotApplicable) and not one.has_exceptions
            if self.fitted.worked_out.isdisjoint(one.sources)
        }
        self._offers = self._leaders_values(rows)
        self.previous = PreviousRows(self._joined, *self._blanks())
        parents = self.previous.groups.max(initial=-1) + 1
        self._bases = {step.column: np.full(parents, np.nan) for step in self.fitted.number_steps}

    def visit(self, batch: RowBatch) -> None:
        fitted, at = self.fitted, batch.at
        batch.frame |= self._joined.at(fitted.context_keys, at)
        batch.tokens |= {key: token.at(at) for key, token in self.inherited.items()}
        if fitted.has_siblings:
            batch.tokens |= dict(self.previous.tokens(at, fitted.seasons))
        pinned: dict[str, Values] = {}
        taken = self._take_from_leader(batch)
        for column, values in taken.items():
            pinned |= self._pins(column, values)
        for step in fitted.steps:
            pinned |= self._pins(step.column, self._take(step, batch, taken))
        for copy in fitted.usual_copies:
            self._draw(batch, copy.key)
            if copy.counterpart:
                given = taken.get(copy.column, _unknown(len(at)))
                copied = copy.given(batch.frame)
                pinned |= self._pins(copy.column, copied.replaced(given.present, given))
                # A row that does not get its ancestor's value is no copy.
                is_copy = copied.present & (~given.present | given.equals(copied))
                batch.frame[copy.key] = Values.of(is_copy.astype(np.int64))
        for side in (side for side in fitted.links if side.usually):
            theirs, flags = batch.frame[side.copied_key], self._draw(batch, side.copy_key)
            is_own = ~theirs.present | (flags.numbers == 0)
            pinned[link_key(side.link)] = theirs.marked(is_own, State.UNKNOWN)
        last_alike, number_steps = None, {step.column: step for step in fitted.number_steps}
        for key in self._keys:
            if one := number_steps.pop(column_of(key), None):
                pinned |= self._pins(one.column, self._take_number(one, batch, taken))
            if formula := self._pinned.get(column_of(key)):
                pinned |= self._pins(formula.column, self._computed(formula, batch))
            if key in fitted.counts[:1]:
                batch.tokens |= self.dataset.time_left(self.name, batch.frame)
            if key in self._rests:
                given = pinned.get(key, _unknown(len(at)))
                pinned[key] = given.marked(self._is_unused(batch, key), State.UNUSED)
            self._draw_or_repeat(batch, key, pinned.get(key), last_alike)
            self._tell_traits(batch, key)
            if last_alike is None and fitted.kinds and batch.own.keys() >= set(fitted.kinds):
                kinds = [batch.own[kind] for kind in fitted.kinds]
                last_alike = self.previous.last_alike(at, kinds)
                self._tell_last_alike(batch, last_alike)

    def keep(self, batch: RowBatch, chosen: np.ndarray) -> None:
        """Settle the `chosen` rows of a batch whose frame is complete."""
        frame = {key: batch.frame[key][chosen] for key in self.previous.rows.frame}
        tokens = {key: token.at(chosen) for key, token in batch.own.items()}
        self.previous.keep(batch.at[chosen], frame, tokens | self._levels(frame), self.fitted.kinds)
        parents, places = (
            of[batch.at[chosen]] for of in (self.previous.groups, self.previous.places)
        )
        for step in self.fitted.number_steps:
            bases = self._bases[step.column]
            bases[parents] = step.next_base(bases[parents], frame[step.column], places)

    def _is_unused(self, batch: RowBatch, key: str) -> np.ndarray:
        """The rows that the columns so far leave with no use for this part. The network learns
        it from the others alone, however few those are."""
        if not (one := self._rests.get(key)):
            return np.zeros(len(batch.at), bool)
        source = batch.frame.get(one.sources[0])
        is_due = source is not None and one.when.allowed.meets(source)
        return self._is_unused(batch, one.column) | is_due

    def _tell_last_alike(self, batch: RowBatch, rows: np.ndarray) -> None:
        """All of it at once: a balance is drawn before its amount, but follows the last wage."""
        known = self.previous.rows.tokens
        for key in (key for key in self._keys if key in known and key not in batch.own):
            batch.tokens[f"last alike {key}"] = known[key].at(rows)

    def _take_number(self, step: NumberStep, batch: RowBatch, taken: Frame) -> Values:
        base = self._bases[step.column][self.previous.groups[batch.at]]
        known = Values.of(base).marked(np.isnan(base), State.NULL)
        batch.tokens[f"base {step.key}"] = level_token(known, self.fitted.support(step.column))
        given = taken.get(step.column, _unknown(len(base)))
        change = self._draw(batch, step.key, is_used=known.present & ~given.present)
        return step.join(change, base).replaced(given.present, given)

    def _leaders_values(self, rows: Mapping[str, Rows]) -> list[tuple[SharedColumn, Values]]:
        """UNKNOWN where the leader has none that the column's own protection allows."""
        if not (alignment := self.fitted.alignment(self.name)):
            return []
        at, offers = alignment.assigned(rows), []
        for one in alignment.columns:
            values = one.offered(rows[alignment.leader], at)
            is_allowed = self.fitted.support(one.column).supports(values)
            if one is alignment.period:
                is_allowed = self.fitted.is_within(one.column, values)
            offers.append((one, values.marked(~is_allowed, State.UNKNOWN)))
        return offers

    def _take_from_leader(self, batch: RowBatch) -> dict[str, Values]:
        """Each shared column; UNKNOWN in the rows that draw their own."""
        taken = {}
        for one, offer in self._offers:
            values = offer[batch.at]
            flags = self._draw(batch, one.key, is_used=values.present)
            taken[one.column] = values.marked(flags.numbers == 0, State.UNKNOWN)
        return taken

    def _take(self, step: Step, batch: RowBatch, taken: Frame) -> Values:
        at, support = batch.at, self.fitted.support(step.column)
        given = taken.get(step.column, _unknown(len(at)))
        left = self.previous.left[at] + 1 - self._nulls(step, batch)
        given = given.marked(left <= 0, State.NULL)
        is_given = given.states != State.UNKNOWN
        base = step.base(batch.frame).marked(is_given, State.NULL)
        room = step.room(base.numbers, self.fitted.ends(step.column)[1], batch.frame)
        room = np.where(base.present, room.astype(float), np.nan)
        batch.tokens[step.key("base")] = level_token(base, support)
        if step.follows:
            left = np.maximum(left, 1)
            days = room / step.scale.ticks_a_day if step.is_elapsed else room
            batch.tokens[step.key("pace")] = share_token(np.log2(1 + days / left) / PACE_OCTAVES)
            batch.tokens[step.key("slack")] = count_token(days - left)
            least = max(self.fitted.ends(step.key("gap"))[0], 0)
            room = step.longest_gap(room, left - 1, float(least))
        if step.scale.is_instant:
            batch.tokens |= step.calendar_tokens(base, "from")
        gap = self._draw(batch, step.key("gap"), is_used=base.present, most=room)
        if step.has_clock:
            for part, is_used in zip(("wait", "clock"), step.uses(gap), strict=True):
                self._draw(batch, step.key(part), is_used=is_used)
        own = step.join(batch.frame, base).replaced(is_given, given)
        batch.tokens[step.key("level")] = level_token(own, support)
        if step.scale.is_instant:
            batch.tokens |= step.calendar_tokens(own, "to")
        return own

    def _nulls(self, step: Step, batch: RowBatch) -> np.ndarray:
        """How many rows end each history with no time. Its first row draws that, once: a null that
        was drawn too early would make all the later rows null."""
        if not step.counts_nulls:
            return np.zeros(len(batch.at), np.int64)
        key = step.key("nulls")
        before = values_at(self._joined[key], self.previous.before(batch.at))
        pinned = before.marked(~before.present, State.UNKNOWN)
        return self._draw(batch, key, pinned=pinned, most=self.previous.left[batch.at] + 1).numbers

    def _draw_or_repeat(
        self, batch: RowBatch, key: str, pinned: Values | None, last_alike: np.ndarray | None
    ) -> None:
        if key in self.fitted.repeats:
            before = self.previous.before(batch.at)
            given = _unknown(len(before)) if pinned is None else pinned
            source = self._draw(
                batch, repeat_key(key), is_used=~given.present & (before >= 0)
            ).numbers
            rows = np.select(
                [source == AS_BEFORE, source == AS_LAST_ALIKE],
                [before, before if last_alike is None else last_alike],
                -1,
            )
            pinned = values_at(self._joined[key], rows)
            pinned = pinned.marked(~pinned.present, State.UNKNOWN).replaced(given.present, given)
        self._draw(batch, key, pinned=pinned)

    def _draw(
        self,
        batch: RowBatch,
        key: str,
        *,
        pinned: Values | None = None,
        is_used: np.ndarray | None = None,
        most: np.ndarray | None = None,
    ) -> Values:
        """`pinned` gives the value of each row in which it is not UNKNOWN."""
        encoder, everywhere = self.fitted.encoders[key], np.ones(len(batch.at), bool)
        is_used = everywhere if is_used is None else is_used
        is_pinned = ~everywhere if pinned is None else pinned.states != State.UNKNOWN
        values, codes = batch.choose(key, encoder, is_used & ~is_pinned, most)
        if pinned is not None and is_pinned.any():
            values = values.replaced(is_pinned, pinned)
            codes[is_pinned] = encoder.encode(pinned[is_pinned], batch.rng)[0]
        batch.frame[key] = values.marked(~is_used, State.UNUSED)
        if (size := len(encoder.counts)) > 1:
            token = ContextToken.of(np.where(is_used, codes, size), encoder)
            batch.own[key] = batch.tokens[key] = token
        return batch.frame[key]

    def _tell_traits(self, batch: RowBatch, key: str) -> None:
        for link in (side.link for side in self.fitted.links if link_key(side.link) == key):
            if public_table := self.dataset.public_tables.get(link.parent):
                ranks = np.where(batch.frame[key].present, batch.frame[key].numbers, -1)
                batch.tokens |= {
                    f"{link} {n}": one.at(ranks) for n, one in public_table.traits.items()
                }

    def _pins(self, column: str, values: Values) -> dict[str, Values]:
        is_open = (values.states == State.UNKNOWN) | (values.states == State.UNUSED)
        parts = self.fitted.parts_of(column, values)
        return {key: part.marked(is_open, State.UNKNOWN) for key, part in parts.items()}

    def _can_pin(self, formula: Formula) -> bool:
        """A copy must be of a number that is known by now. Any other is made on writing."""
        if not isinstance(formula, Equality):
            return True
        column, (join, source) = formula.column, formula.origin
        if column not in self.fitted.scales or not self.fitted.is_free(column):
            return False
        if join.to == To.ANCESTOR:
            theirs = self.dataset.fitted_tables[join.table].scales.get(source)
            return theirs == self.fitted.scales[column]
        own = self.fitted.transformer.columns.output_schema.field(column).type
        public_table = self.dataset.public_tables.get(join.table)
        return public_table is not None and bool(public_table.table[source].type == own)

    def _computed(self, formula: Formula, batch: RowBatch) -> Values:
        """A public row is not among the context, since its link has only just been drawn."""
        if not isinstance(formula, Equality) or formula.sources[0] in batch.frame:
            return formula.compute(batch.frame)
        join, source = formula.origin
        public_table, ranks = (
            self.dataset.public_tables[join.table],
            batch.frame[link_key(join.link)],
        )
        values = self.fitted.transformer.columns.formats[formula.column].read(
            public_table.table[source]
        )
        return values_at(values, np.where(ranks.present, public_table.rows[ranks.numbers], -1))

    def _levels(self, frame: Mapping[str, Values]) -> dict[str, ContextToken]:
        """A column that is rebuilt or worked out has no token of its own, so it gets its rank."""
        fitted = self.fitted
        worked_out = {one.column for one in fitted.stages[Stage.AFTER_ROW]}
        return {
            column: level_token(frame[column], fitted.support(column))
            for column in fitted.scales
            if column not in fitted.encoders or column in worked_out
        }

    def _blanks(self) -> tuple[dict[str, Values], dict[str, ContextToken]]:
        """The frame and the tokens of no rows, which tell what a row has."""
        fitted, none = self.fitted, np.zeros(0, np.int64)
        keys = [*fitted.transformer.columns.formats, *fitted.encoders]
        frame = {key: Values.of(none) for key in keys}
        gaps = [step.key("gap") for step in fitted.steps]
        gaps += [one.key for one in fitted.number_steps] + [one.key for one in fitted.usual_copies]
        gaps += [side.copy_key for side in fitted.links if side.usually]
        keys = [*(one.key for one, _ in self._offers), *gaps, *self._keys]
        drawn = [key for key in keys if len(fitted.encoders[key].counts) > 1]
        levels = self._levels(frame)
        tokens = {key: ContextToken.of(none, fitted.encoders[key]) for key in drawn}
        return frame, levels | tokens | levels  # Levels come first, and also win over a token.


def _unknown(count: int) -> Values:
    return Values(np.zeros(count, np.int64), np.full(count, State.UNKNOWN, np.int8))


class _NoRows(RowBatch):
    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        return encoder.decode(self.at, None, self.rng), self.at


def with_token_names(dataset: FittedDataset) -> dict[str, FittedTable]:
    """The tables, each with the names of its tokens in the order in which they come."""
    none, rows, named = np.zeros(0, np.int64), {}, {}
    for name in dataset.graph.drawing_order:
        rows[name] = Rows(none)
        TokenSequence(dataset, name, rows).visit(batch := _NoRows(none, np.random.default_rng(0)))
        named[name] = dataset.fitted_tables[name].changed(tokens=list(batch.tokens))
    return {name: named[name] for name in dataset.fitted_tables}


def drawing_order(fitted: FittedTable) -> list[str]:
    """Times, kinds, links, the other columns with the fewest tokens first, and last the counts."""
    own = sorted(fitted.transformer.encoders, key=lambda key: len(fitted.encoders[key].counts))
    stepped = {step.column for step in fitted.steps}
    times = [key for key in own if column_of(key) in stepped]
    links = [link_key(side.link) for side in fitted.links]
    parents = [key for side in fitted.links for key in side.parts]
    lags = map(lag_key, fitted.recurring)
    return list(
        dict.fromkeys([*times, *fitted.kinds, *links, *own, *parents, *lags, *fitted.counts])
    )
