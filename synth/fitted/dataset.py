"""The fitted tables together, and what each is told of those that are drawn before it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from synth.columns.values import Frame
from synth.constraints.totals import Total
from synth.context.joined import JoinedRows, Rows
from synth.context.keys import Join, To, children_key, part_of, split_key
from synth.context.public_table import PublicTable
from synth.context.tokens import (
    LEVELS,
    ContextToken,
    count_token,
    level_token,
    mean_token,
    measures,
)
from synth.dataset.graph import Graph
from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset, looked_up
from synth.fitted.table import FittedTable, Stage, count_key, link_key

MAX_INHERITED = 40
MAX_SIBLING_MEASURES = 8
MAX_BELOW_SIBLING = 2
TIME_LEFT = "time left"


@dataclass(frozen=True)
class FittedDataset:
    """A fitted database, less its networks."""

    graph: Graph
    fitted_tables: Mapping[str, FittedTable]
    public_tables: Mapping[str, PublicTable]

    @classmethod
    def of(cls, graph: Graph, fitted_tables: Mapping[str, FittedTable], tables: Tables) -> Self:
        """`tables` has at least the public ones."""
        tables = Dataset(graph, tables).as_shown().tables
        sides = [side for fitted in fitted_tables.values() for side in fitted.links]
        public = {s.link.parent: s.is_joined for s in sides if s.link.parent in graph.public}
        return cls(
            graph,
            fitted_tables,
            {n: PublicTable.of(graph, tables, n, is_joined=public[n]) for n in public},
        )

    def lineage(self, name: str, top: str, rows: Mapping[str, Rows]) -> np.ndarray:
        return JoinedRows(self.graph, name, rows).lineage(top)

    def provisional_totals(self, name: str) -> set[str]:
        """The sums over children that will be made to meet another of the row's columns, as what
        is paid does what is due. No network draws the two equal, so they are judged only then."""
        sharing = {
            children_key(child)
            for child in self.graph.owned(name)
            if any(one.sibling == child for one in self.fitted_tables[child].sibling_totals)
        }
        totals = self.fitted_tables[name].stages[Stage.AFTER_CHILDREN]
        return {one.column for one in totals if not sharing.isdisjoint(one.sources)}

    def leading_totals(self, name: str) -> list[Total]:
        """Its owner's sums over the table's amounts, if an owner's rows can be drawn again by
        themselves: they are not shared out, keep step with none, and use up no unique values."""
        fitted, owner = self.fitted_tables[name], self.fitted_tables[self.graph.ancestors(name)[0]]
        plan = fitted.transformer.plan
        if fitted.sibling_totals or fitted.alignments or plan.unique or plan.declared.groups:
            return []
        totals = (one for one in owner.constraints if isinstance(one, Total))
        return [one for one in totals if one.sources[1] == children_key(name) != one.sources[0]]

    def inherited(self, name: str, rows: Mapping[str, Rows]) -> dict[str, ContextToken]:
        """The ancestors' rows, nearest first, and then what the earlier sibling tables tell."""
        tokens: dict[str, ContextToken] = {}
        untold = self._untold_counts(name)
        for top in self.graph.ancestors(name):
            line = self.lineage(name, top, rows)
            told = (pair for pair in rows[top].tokens.items() if pair[0] not in untold)
            nearest = islice(told, MAX_INHERITED - len(tokens))
            tokens |= {f"{top} {key}": token.at(line) for key, token in nearest}
            tokens |= {key: token.at(line) for key, token in self._looked_up(top, rows[top])}
        return tokens | self._of_siblings(name, rows)

    def time_left(self, name: str, drawn: Frame) -> dict[str, ContextToken]:
        """For each history that starts from a time of this row, how much of its table's span is
        left. That bounds how long it can be, and is hard to tell from a year and a week."""
        tokens, owner = {}, Join(To.ANCESTOR, name)
        for child in self.graph.owned(name):
            fitted = self.fitted_tables[child]
            for step in (step for step in fitted.steps if step.follows):
                if step.anchor and split_key(step.anchor.key)[0] == owner:
                    frame = self.fitted_tables[name].transformer.plan.join(drawn)[0]
                    joined = {step.anchor.key: frame[split_key(step.anchor.key)[1]]}
                    start = step.anchor.in_ticks_of(step.scale, joined)
                    first, last = map(float, fitted.ends(step.column))
                    left = LEVELS * (last - start.numbers) / (last - first or 1)
                    left = np.where(start.present & (left >= 0), left, np.nan)
                    tokens[part_of(f"{child}.{step.column}", TIME_LEFT)] = count_token(left)
        return tokens

    def _untold_counts(self, name: str) -> set[str]:
        """Of the tables that are unrelated to it or to an ancestor. A follower's own count is
        untold too, since its leader's rows overrule it."""
        graph, untold = self.graph, []
        for own in (name, *graph.ancestors(name)):
            fitted = self.fitted_tables[own]
            if (owner := graph.owner(own)) and fitted.related is not None:
                told = fitted.related if fitted.alignment(own) else [own, *fitted.related]
                untold += [graph.owning[other] for other in graph.owned(owner) if other not in told]
        return {count_key(link) for link in untold if link}

    def _of_siblings(self, name: str, rows: Mapping[str, Rows]) -> dict[str, ContextToken]:
        """The leader's row, a summary of each other table and of those below it, and
        an even share of each total."""
        if not (owner := self.graph.owner(name)):
            return {}
        tokens: dict[str, ContextToken] = {}
        fitted = self.fitted_tables[name]
        siblings, alignment = self.graph.owned(owner), fitted.alignment(name)
        for earlier in siblings[: siblings.index(name)]:
            if alignment and earlier == alignment.leader:
                told = dict(islice(alignment.tokens(rows).items(), MAX_INHERITED))
            elif fitted.related is None or earlier in fitted.related:
                summary = self._summary(earlier, rows[earlier], len(rows[owner].owners))
                told = {key: token.at(rows[name].owners) for key, token in summary.items()}
            else:
                continue
            for one in (one for one in fitted.sibling_totals if one.sibling == earlier):
                share = one.even_share(JoinedRows(self.graph, name, rows))
                told[f"share of {one.column}"] = level_token(share, fitted.support(one.column))
            tokens |= {f"{earlier} {key}": token for key, token in told.items()}
            # Such as the client who holds an account. A model with no `related` was told of none.
            for below in self.graph.tree(earlier)[1:][:MAX_BELOW_SIBLING] if fitted.related else ():
                theirs = replace(rows[below], owners=self.lineage(below, owner, rows))
                summary = self._summary(below, theirs, len(rows[owner].owners))
                tokens |= {f"{below} {k}": own.at(rows[name].owners) for k, own in summary.items()}
        return tokens

    def _looked_up(self, name: str, rows: Rows) -> Iterator[tuple[str, ContextToken]]:
        """The traits of the public rows at which a table's rows point."""
        for link in (side.link for side in self.fitted_tables[name].links if side.is_joined):
            drawn = rows.frame[link_key(link)]
            ranks = np.where(drawn.present, drawn.numbers, -1)
            for trait, token in self.public_tables[link.parent].traits.items():
                yield f"{link} {trait}", token.at(ranks)

    def _summary(self, name: str, rows: Rows, owners: int) -> dict[str, ContextToken]:
        summary, fitted = {}, self.fitted_tables[name]
        for key, measure in islice(measures(rows.tokens), MAX_SIBLING_MEASURES):
            known = (rows.owners >= 0) & ~np.isnan(measure)
            sums = np.bincount(rows.owners[known], measure[known], owners)
            summary[key] = mean_token(sums, np.bincount(rows.owners[known], minlength=owners))
        if fitted.order:
            level = level_token(rows.frame[fitted.order], fitted.support(fitted.order))
            owned = np.flatnonzero(rows.owners >= 0)
            for end, order in {"first": owned[::-1], "last": owned}.items():
                chosen = np.full(owners, -1)
                chosen[rows.owners[order]] = order
                summary[end] = level._replace(codes=looked_up(level.codes, chosen, level.size))
        return summary
