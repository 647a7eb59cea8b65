"""Draw whole families: each table after its owner, and again those that could not be completed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from synth.columns.values import Allowed, Values, concatenated
from synth.constraints.alignment import Alignment
from synth.constraints.sibling_totals import SiblingTotal
from synth.constraints.totals import Total
from synth.constraints.unique import TakenCombinations
from synth.context.joined import JoinedRows, Rows
from synth.dataset.tables import looked_up
from synth.errors import InputError, SynthError, TrainingError
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import Stage, count_key, link_key
from synth.models.autoregressive.conditionals import Conditionals
from synth.sampling.families.rows import TableDraw
from synth.sampling.request import MAX_ROW_TRIES, MIN_ROW_YIELD, Stratum

Families = dict[str, Rows]
MIN_TRIES = 16
# Drawing is given up once PATIENCE families have yielded less than MIN_YIELD.
PATIENCE = 1000
MIN_YIELD = 0.02
# Large families fail most often, so new roots in their place would have too few children. While
# over MAX_REPLACED of the roots lack theirs, those are drawn again, up to FAMILY_TRIES times.
FAMILY_TRIES = 4
MAX_REPLACED = 0.01
# If protection cuts more than MAX_CUT of a table's rows, they go to as large a share of its
# parents as TAIL real ones are.
MAX_CUT = 0.05
TAIL = 10
# How often the half of the children that are furthest from their parent's total are drawn again.
TOTAL_TRIES = 4


@dataclass(frozen=True)
class FamilyDraw:
    """Every root meets the `conditions`, which are on the root's columns."""

    dataset: FittedDataset
    networks: Mapping[str, Conditionals]
    taken: Mapping[str, TakenCombinations]
    rng: np.random.Generator
    conditions: Mapping[str, Allowed] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for copy in self.dataset.fitted_tables[self.dataset.graph.root].copies:
            if copy.column in self.conditions:
                raise InputError(f"{copy.words()}, so it can take no condition.")

    def block(self, quotas: Sequence[tuple[Stratum, int]]) -> Families:
        """So many families of each stratum, with their share of the rows that no root owns."""
        graph, parts, roots = self.dataset.graph, [], sum(count for _, count in quotas)
        for stratum, count in quotas:
            parts += replace(self, conditions=stratum.conditions)._trees(graph.root, count)
        for name in graph.drawing_order[1:]:
            expected = self.dataset.fitted_tables[name].loose * roots
            count = int(expected + self.rng.uniform(1e-6, 1 - 1e-6))
            parts += self._trees(name, max(count, graph.owner(name) is None))
        rows = {name: self._joined(name, parts) for name in graph.drawing_order}
        return self._shuffled(rows) if len(quotas) > 1 else rows

    def _trees(self, top: str, count: int) -> list[Families]:
        parts: list[Families] = []
        found = tried = 0
        while found < count:
            if tried >= PATIENCE and found < MIN_YIELD * tried:
                if top == self.dataset.graph.root and self.conditions:
                    raise self._too_rare(found, tried)
                raise TrainingError(
                    f"Only {found} of {tried:,} drawn rows of {top} got children that keep the "
                    "keys, rules and relations. If there are few families, protection may have "
                    "left no values that can. Else set relations: false, or loosen the rules."
                )
            needed = (count - found) * (tried + 1) / (found + 1) * 1.2 if tried else count
            tries = int(np.clip(needed, MIN_TRIES, max(count, PATIENCE)))
            started = self._started(top, tries)
            # A rare condition may give fewer roots than asked for, which is no lack of children.
            tried += (len(started[top].owners) if self.conditions else 0) or tries
            for _ in range(1 if self.conditions else FAMILY_TRIES):
                rows, is_whole = self._attempt(top, started)
                started[top] = selected(started[top], ~is_whole)
                is_whole &= np.cumsum(is_whole) <= count - found
                parts.append(self._kept(rows, top, is_whole))
                found += int(is_whole.sum())
                if found == count or len(started[top].owners) <= MAX_REPLACED * count:
                    break
        return parts

    def _started(self, top: str, count: int) -> Families:
        rows = self._none_before(top)
        rows[top] = self._tops(top, count, rows)
        return rows

    def _attempt(self, top: str, started: Families) -> tuple[Families, np.ndarray]:
        """The rows under those of `top`, and which of the latter have all that they need."""
        graph, lacking = self.dataset.graph, []
        rows = started | {top: replace(started[top], frame=dict(started[top].frame))}
        for name in graph.tree(top)[1:]:
            link, owner = graph.owning[name], graph.owner(name)
            assert link
            assert owner
            counts = rows[owner].frame[key := count_key(link)].numbers
            fewest, most = self.dataset.fitted_tables[owner].ends(key)
            if alignment := self.dataset.fitted_tables[name].alignment(name):
                counts = np.minimum(self._led_counts(alignment, rows, counts), most)
            elif {graph.root, *graph.people}.isdisjoint(graph.ancestors(name)):
                counts = self._with_long_tail(name, owner, key, counts)
            rows[name] = self._children(name, counts, rows)
            made = np.bincount(rows[name].owners, minlength=len(counts))
            lacking.append((owner, (made < fewest) | ((made == 0) & (counts > 0))))
        added = {name: self._add_up(name, top, rows) for name in self._adding_order(top)}
        lacking += [(n, ~own | self._has_no_target(n, top, rows)) for n, own in added.items()]
        lacking += [(name, ~self._still_holds(name, rows)) for name in graph.tree(top)]
        is_whole = np.ones(len(rows[top].owners), bool)
        for column, allowed in self.conditions.items() if top == graph.root else ():
            is_whole &= allowed.meets(rows[top].frame[column])
        for name, is_lacking in lacking:
            is_whole[self.dataset.lineage(name, top, rows)[is_lacking]] = False
        return rows, is_whole

    def _children(self, name: str, counts: np.ndarray, rows: Families) -> Rows:
        """Up to so many for each of the owner's rows. The owner's other columns suit the total
        that was drawn with them, as free postage does a large order, so the nearest sum wins."""
        best = self._drawn(name, counts, rows)
        if not (totals := self.dataset.leading_totals(name)) or not counts.any():
            return best
        misses = self._misses(name, totals, counts, rows | {name: best})
        for _ in range(TOTAL_TRIES):
            is_far = misses > np.median(misses[counts > 0])
            other = self._drawn(name, counts * is_far, rows)
            theirs = self._misses(name, totals, counts, rows | {name: other})
            best, misses = _merged(best, other, theirs < misses), np.minimum(theirs, misses)
        return best

    def _misses(
        self, name: str, totals: Sequence[Total], counts: np.ndarray, rows: Families
    ) -> np.ndarray:
        """For each of the owner's rows, from 0 to 1; 2 if it lacks some children."""
        owner = JoinedRows(self.dataset.graph, self.dataset.graph.ancestors(name)[0], rows)
        pairs = [(owner[one.column].numbers, one.applied(owner).numbers) for one in totals]
        misses = np.mean([abs(a - b) / np.maximum(abs(a) + abs(b), 1e-9) for a, b in pairs], 0)
        return np.where(np.bincount(rows[name].owners, minlength=len(counts)) < counts, 2, misses)

    def _drawn(self, name: str, counts: np.ndarray, rows: Families) -> Rows:
        rows[name] = Rows(np.repeat(np.arange(len(counts)), counts))
        return selected(rows[name], self._fill(name, rows, {}))

    def _with_long_tail(self, name: str, owner: str, key: str, counts: np.ndarray) -> np.ndarray:
        """Protection cuts the largest counts, and a few countries have most of the cities. Where
        that costs a table many rows, the largest that were drawn make up for them."""
        own, above = (self.dataset.fitted_tables[table] for table in (name, owner))
        mean, support = (own.size - own.loose) / above.size, above.support(key)
        lacking = round(mean * len(counts)) - counts.sum()
        is_cut = np.average(support.centres, weights=support.counts) < (1 - MAX_CUT) * mean
        if not (is_cut and lacking > 0 and counts.any()):
            return counts
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        weights = counts * (ranks < TAIL * len(counts) / support.counts.sum())
        return np.asarray(counts + self.rng.multinomial(lacking, weights / weights.sum()))

    def _led_counts(self, alignment: Alignment, rows: Families, drawn: np.ndarray) -> np.ndarray:
        """No row goes with a leader's row whose period lies outside the follower's own."""
        leader, period, key = rows[alignment.leader], alignment.period, alignment.count_key
        follower = self.dataset.fitted_tables[alignment.follower]
        is_within = follower.is_within(period.column, period.source.read(leader.frame))
        leader.frame[key] = Values.of(leader.frame[key].numbers * is_within)
        return alignment.counts(leader, drawn)

    def _tops(self, name: str, count: int, rows: Families) -> Rows:
        """Up to `count` rows with no owner. Roots that miss a condition go before any child is
        drawn, unless it is on a column that follows from the children."""
        fitted, is_root = self.dataset.fitted_tables[name], name == self.dataset.graph.root
        totals = [total.column for total in fitted.stages[Stage.AFTER_CHILDREN]]
        conditions = {
            column: allowed
            for column, allowed in self.conditions.items()
            if is_root and not any(fitted.transformer.plan.depends(column, on) for on in totals)
        }
        tries = count
        while True:
            rows[name] = Rows(np.full(tries, -1))
            is_made = self._fill(name, rows, conditions)
            found = int(is_made.sum())
            if not conditions or found >= count or tries >= MAX_ROW_TRIES:
                break
            tries = min(int(1.2 * tries * (count + 1) / (found + 1)), MAX_ROW_TRIES)
        if conditions and found < min(count, MIN_ROW_YIELD * tries):
            raise self._too_rare(found, tries)
        return selected(rows[name], is_made & (np.cumsum(is_made) <= count))

    def _too_rare(self, found: int, tried: int) -> SynthError:
        columns = " and ".join(map(repr, self.conditions))
        return InputError(
            f"Only {found} of {tried:,} drawn rows met the conditions on {columns}. Widen them."
        )

    def _none_before(self, top: str) -> Families:
        """Rows with no owner still look to the tables before theirs, and find them empty."""
        graph, rows = self.dataset.graph, {}
        for name in graph.drawing_order[: graph.drawing_order.index(top)] * bool(graph.owner(top)):
            rows[name] = Rows(np.zeros(0, int))
            self._fill(name, rows, {})
        return rows

    def _fill(self, name: str, rows: Families, conditions: Mapping[str, Allowed]) -> np.ndarray:
        network, taken = self.networks.get(name), self.taken[name]
        return TableDraw(self.dataset, name, rows, network, taken, self.rng, conditions).fill()

    def _adding_order(self, name: str) -> list[str]:
        """Each table after those that it owns, and after the siblings or the parent whose total
        it shares. That parent then comes again, as it may state their sum too."""
        tables = self.dataset.fitted_tables
        owned = sorted(self.dataset.graph.owned(name), key=lambda n: bool(tables[n].sibling_totals))
        late = [n for n in owned if any(one.sibling == n for one in tables[n].sibling_totals)]
        early = [child for child in owned if child not in late]
        first, then = (
            [n for child in own for n in self._adding_order(child)] for own in (early, late)
        )
        return [*first, name, *then, *[name] * bool(late)]

    def _add_up(self, name: str, top: str, rows: Families) -> np.ndarray:
        """Work out the table's totals, and tell which of its rows are still valid."""
        fitted, own = self.dataset.fitted_tables[name], rows[name]
        totals, balances = fitted.stages[Stage.AFTER_CHILDREN], fitted.stages[Stage.AFTER_ROW]
        if name == top:  # Its rows have no owner, and so no siblings.
            totals = [one for one in totals if not isinstance(one, SiblingTotal)]
        if not totals:
            return np.ones(len(own.owners), bool)
        joined = JoinedRows(self.dataset.graph, name, rows)
        own.frame |= {total.column: total.applied(joined) for total in totals}
        own.frame, is_valid = fitted.plan_after.join(own.frame)
        # A balance was worked out before its amounts were known to be what their lines add up to.
        for one in balances:
            for place in range(joined.places.max(initial=-1) + 1):
                is_due = joined.places == place
                own.frame[one.column] = own.frame[one.column].replaced(is_due, one.applied(joined))
        if balances:
            own.frame, is_valid = fitted.plan_after.join(own.frame)
        frame = own.frame = fitted.rounded(own.frame)
        fits = [fitted.fits_type(one.column, frame[one.column]) for one in totals]
        fits += [fitted.is_within(one.column, frame[one.column]) for one in balances]
        return np.logical_and.reduce([is_valid, *fits, *fitted.plan_after.passes(frame)])

    def _still_holds(self, name: str, rows: Families) -> np.ndarray:
        """Which rows keep their bounds and rules now that all totals are worked out."""
        graph, tables = self.dataset.graph, self.dataset.fitted_tables
        has_changed = any(
            tables[n].stages[Stage.AFTER_CHILDREN] for n in (name, *graph.ancestors(name))
        )
        joined, tests = JoinedRows(graph, name, rows), tables[name].stages[Stage.TEST] * has_changed
        return np.all([np.ones(len(joined.owners), bool), *(t.holds(joined) for t in tests)], 0)

    def _has_no_target(self, name: str, top: str, rows: Families) -> np.ndarray:
        """The rows that must point at a row of their own family, which has none."""
        lacks, drawn = np.zeros(len(rows[name].owners), bool), self.dataset.graph.tree(top)
        for side in self.dataset.fitted_tables[name].links:
            if (within := side.within) and within in drawn and not side.is_nullable:
                own, theirs = (
                    self.dataset.lineage(n, within, rows) for n in (name, side.link.parent)
                )
                lacks |= rows[name].frame[link_key(side.link)].present & ~np.isin(own, theirs)
        return lacks

    def _kept(self, rows: Families, top: str, is_kept: np.ndarray) -> Families:
        masks, kept = {top: is_kept}, {top: selected(rows[top], is_kept)}
        for name in self.dataset.graph.tree(top)[1:]:
            above = masks[self.dataset.graph.owner(name) or top]
            masks[name] = above[rows[name].owners]
            kept[name] = selected(rows[name], masks[name])
            kept[name].owners = (np.cumsum(above) - 1)[kept[name].owners]
        return kept

    def _joined(self, name: str, parts: Sequence[Families]) -> Rows:
        owner, owners, start = self.dataset.graph.owner(name), [], 0
        for part in parts:
            count = len(part[owner].owners) if owner and owner in part else 0
            if name in part:
                owners.append(looked_up(np.arange(count) + start, part[name].owners, -1))
            start += count
        frames = [part[name].frame for part in parts if name in part]
        return Rows(np.concatenate(owners), concatenated(frames))

    def _shuffled(self, rows: Families) -> Families:
        """The families in random order, so that neither place nor key tells a root's stratum.
        Children follow their owners and keep their own order. Rows with no owner stay last."""
        graph, shuffled = self.dataset.graph, dict(rows)
        orders = {graph.root: self.rng.permutation(len(rows[graph.root].owners))}
        for name in graph.tree(graph.root):
            owners = rows[name].owners
            if owner := graph.owner(name):
                owners = looked_up(np.argsort(orders[owner]), owners, -1)
                orders[name] = np.lexsort((owners, owners < 0))
            frame = {key: values[orders[name]] for key, values in rows[name].frame.items()}
            shuffled[name] = Rows(owners[orders[name]], frame)
        return shuffled


def _merged(rows: Rows, others: Rows, takes_others: np.ndarray) -> Rows:
    """Each owner's rows from one of the two."""
    owners = np.append(rows.owners, others.owners)
    at = np.flatnonzero(takes_others[owners] == (np.arange(len(owners)) >= len(rows.owners)))
    at = at[np.argsort(owners[at], kind="stable")]
    frame = {key: values[at] for key, values in concatenated([rows.frame, others.frame]).items()}
    tokens = {
        key: token._replace(codes=np.append(token.codes, others.tokens[key].codes)[at])
        for key, token in rows.tokens.items()
    }
    return Rows(owners[at], frame, tokens)


def selected(rows: Rows, chosen: np.ndarray) -> Rows:
    at = np.flatnonzero(chosen)
    frame = {key: values[at] for key, values in rows.frame.items()}
    return Rows(rows.owners[at], frame, {key: token.at(at) for key, token in rows.tokens.items()})
