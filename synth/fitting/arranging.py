"""Which of a database's tables are learned or small, and which links are learned or late."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa

from synth.columns.people import count_holders, joint_codes
from synth.dataset.fingerprints import fingerprints
from synth.dataset.graph import Graph, LateLink, Link
from synth.dataset.keys import NULL, Tables, applies, repeats, row_codes, shared_codes
from synth.dataset.links import MIN_AGREEMENT, SourceLinks, with_parents
from synth.dataset.tables import Dataset, looked_up, taken_rows
from synth.fitting.public_tables import linked_columns
from synth.inference.people.described import is_amount
from synth.inference.personal_tables import holds_people, personal_columns
from synth.parsing import arrow
from synth.spec.database import DatabaseSpec, ForeignKey, RelatedTable
from synth.spec.rules import UniqueRule

TRIAL_ROWS = 2000


@dataclass(frozen=True)
class Arrangement:
    """It follows from the spec and the whole source alone."""

    spec: DatabaseSpec
    tables: Tables

    @cached_property
    def links(self) -> SourceLinks:
        return SourceLinks(self.spec, self.tables)

    @cached_property
    def learned_spec(self) -> DatabaseSpec:
        """The spec as learning sees it, to which a small table is a public one."""
        if not self.spec.tables:
            return self.spec
        tables = {name: self.links.described(name) for name in self.spec.tables}
        for name in self.small:
            tables[name] = RelatedTable(key=self.links.key_columns(name))
        for late in (one for one in self.late if one.link.child not in self.small):
            if set(late.free) & set((own := tables[late.link.child]).key):
                tables[late.link.child] = own.model_copy(update={"key": []})
        later = [one.link for one in self.late]
        links = [k for k in self.links.learnable if k not in later and k.child not in self.small]
        public = [*self.spec.public, *self.small]
        return self.spec.model_copy(
            update={"tables": with_parents(tables, links), "public": public}
        )

    @property
    def graph_fields(self) -> dict[str, object]:
        if not self.spec.tables:
            return {}
        shown = {n: [*self.links.key_columns(n), *self.kept_columns(n)] for n in self.small}
        copied = {name: list(own) for name in self.small if (own := self.copied_cells(name))}
        shown |= {name: [*shown[name], *own] for name, own in copied.items()}
        for name in self.spec.public:
            said, keys = self.spec.tables[name].columns, self.links.key_columns(name)
            if hidden := [
                c for c, own in said.items() if own.fake or (own.role and not own.public)
            ]:
                names = self.tables[name].column_names
                shown[name] = [c for c in names if c not in hidden or c in keys]
        kinds = {"small": self.small, "people": self.people, "of_people": self._of_people}
        return {"late": self.late, "shown": shown, "copied": copied, **kinds}

    @cached_property
    def people(self) -> list[str]:
        """A public table counts if personal columns of it are made up or dropped."""

        def is_of_people(name: str) -> bool:
            table, keys = self.tables[name], linked_columns(self.spec, name)
            if name not in self.spec.public:
                return name != self.spec.root and holds_people(name, table, keys)
            said = self.spec.tables[name].columns
            hidden = [c for c in table.column_names if c in said and not said[c].public]
            return bool(personal_columns(table.select(hidden), keys))

        return list(filter(is_of_people, self.spec.tables))

    @cached_property
    def small(self) -> list[str]:
        """With too few roots nothing is learned, since nothing could be checked."""
        graph, least = self._ownership.graph, self.spec.min_people
        private = [name for name in self.spec.tables if name not in self.spec.public]
        small = {name for name in private if len(np.unique(self.holders(name))) < least}
        if graph.root in small:
            return private
        small |= {n for n in graph.owning if not small.isdisjoint(graph.ancestors(n))}
        return [name for name in private if name in small]

    def holders(self, name: str) -> np.ndarray:
        """Whose each row is."""
        return self.families.get(name, np.arange(len(self.tables[name])))

    def kept_columns(self, name: str) -> list[str]:
        """Those that stay in a small table's rows, so that learned rows can follow them, as a
        student's courses follow the subject. Enough rows share each combination of them. No
        person's row keeps any."""
        table, min_rows = self.tables[name], self.spec.protection.min_rows
        is_used = any(k.parent == name and k.child not in self.small for k in self.links.rows)
        if not (is_used and len(table)) or name in self._of_people:
            return []
        taken = {*self.links.joining_columns(name), *self.spec.tables[name].columns}
        taken |= {link.when[0] for link in self.links.of(name) if link.when}
        kept, codes = list[str](), [np.zeros(len(table), np.int64)]
        for field in (
            f for f in table.schema if f.name not in taken and arrow.is_supported(f.type)
        ):
            own = arrow.codes(table[field.name]) + 1
            if count_holders(joint_codes([*codes, own]), self.holders(name)).min() >= min_rows:
                kept, codes = [*kept, field.name], [*codes, own]
        return kept

    def copied_cells(self, name: str) -> dict[str, np.ndarray]:
        """Each amount of a small table that learned rows copy, as lines do a price, and its cells
        that enough families hold there. Those come out in the learned rows anyway, unless the
        table is about people: then every cell is made up, and the copies follow."""
        kept, found = self.kept_columns(name), dict[str, np.ndarray]()
        amounts = [column for column in self._amounts(name) if column not in kept]
        links = [k for k in self.links.learnable if k.parent == name and k.child not in self.small]
        for link in links:
            for own, theirs in product(self._amounts(link.child), amounts):
                copies, cells = self.tables[link.child][own], self.tables[name][theirs]
                if _is_copy(copies, cells, self.links.rows[link]):
                    holders = count_holders(arrow.codes(copies) + 1, self.holders(link.child))
                    is_common = holders[arrow.codes(copies) + 1] >= self.spec.protection.min_rows
                    is_common &= name not in self._of_people
                    found[theirs] = np.isin(fingerprints(cells), fingerprints(copies)[is_common])
        return found

    def _amounts(self, name: str) -> list[str]:
        """Those that the spec leaves to be learned."""
        said, table = self.spec.tables[name].columns, self.tables[name]
        hidden = [
            c for c, own in said.items() if own.fake or (own.role and not own.role.is_modelled)
        ]
        taken = {*self.links.joining_columns(name), *hidden}
        return [c for c in table.column_names if c not in taken and is_amount(c, table[c])]

    @cached_property
    def late(self) -> list[LateLink]:
        """Also each link to a column of a small table that is itself chosen late."""
        links = self.links
        late = [k for k in links.rows if k.child not in self.spec.public and self._is_late(k)]
        while True:
            free = self._free_columns(late)
            unknown = {(k.child, c) for k in late if k.child in self.small for c in free[k]}
            more = [k for k in links.rows if any((k.parent, c) in unknown for c in k.keys)]
            if set(more) <= set(late):
                every = {(link.child, column) for link in late for column in free[link]}
                return [self._measured(link, free[link], every) for link in late]
            late += [link for link in more if link not in late]

    def _is_late(self, link: ForeignKey) -> bool:
        """Small tables keep the links between them, but for those that would tell what one person
        chose, such as the products of an order."""
        if link.child not in self.small:
            return link not in self.links.learnable
        if link.when or link.parent not in self.small:
            return True
        owning, rows = self._ownership.graph.owning.get(link.child), self.links.rows[link]
        is_mutual = any(other.parent == link.child for other in self.links.of(link.parent))
        if not owning or is_mutual or owning == Link(*link[:3]):
            return False
        own = self.holders(link.child)
        is_own = looked_up(self.holders(link.parent), rows, own) == own
        return link.parent not in self.families or is_own.sum() < MIN_AGREEMENT * len(rows)

    def _free_columns(self, late: Sequence[ForeignKey]) -> dict[ForeignKey, list[str]]:
        """A column is written by one link. A learned one that others point at is made up."""
        early = [link for link in self.links.rows if link not in late]
        taken = {(k.child, c) for k in early for c in k.columns}
        taken |= {(k.parent, c) for k in early if k.parent not in self.small for c in k.keys}
        free = {}
        for link in sorted(late, key=lambda link: len(link.columns)):
            own = [c for c in link.columns if link.parent != link.child or c not in link.keys]
            free[link] = [column for column in own if (link.child, column) not in taken]
            taken |= {(link.child, column) for column in free[link] if not link.when}
        return free

    def _measured(
        self, link: ForeignKey, free: list[str], unknown: Collection[tuple[str, str]]
    ) -> LateLink:
        """Shares are coarse, and the most popular parents are flattened."""
        rows, min_rows = self.links.rows[link], self.spec.protection.min_rows
        named = rows[applies(self.tables[link.child], link)]
        filled = np.count_nonzero(named != NULL) / max(len(named), 1)
        counts = np.sort(np.bincount(rows[rows >= 0], minlength=len(self.tables[link.parent])))
        counts = np.minimum(counts, counts[-min_rows:][:1])
        spread = (counts.var() - counts.mean()) / counts.mean() ** 2 if counts.any() else 0.0
        beside, is_required = self._unique_beside(link)
        return LateLink(
            link=link,
            free=free,
            filled=filled if filled in (0, 1) else float(np.clip(round(filled, 2), 0.01, 0.99)),
            spread=round(max(float(spread), 0.0), 1),
            agrees=self._agreements(link, unknown),
            unique_beside=beside,
            must_be_unique=is_required,
        )

    def _unique_beside(self, link: ForeignKey) -> tuple[list[str] | None, bool]:
        about, table = self.spec.tables[link.child], self.tables[link.child]
        declared = [about.key, *(r.unique for r in about.rules if isinstance(r, UniqueRule))]
        required = [own for own in declared if set(link.columns) & set(own)]
        others = [list(k.columns) for k in self.links.of(link.child) if k.columns != link.columns]
        rows = self.links.rows[link]
        for columns in ([], *required, *others):
            beside = [column for column in columns if column not in link.columns]
            codes = joint_codes(
                [rows, *([row_codes([table[c] for c in beside])] if beside else [])]
            )
            if not repeats(np.where(rows >= 0, codes, NULL)).any():
                return beside, any({*own} <= {*columns, *link.columns} for own in required)
        return None, False

    def _agreements(
        self, link: ForeignKey, unknown: Collection[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """Among the keys and foreign keys that are known before any late one is."""
        rows, origin = self.links.rows[link], self.links.origin
        own, theirs = (
            [c for c in self.links.joining_columns(name) if (name, c) not in unknown]
            for name in (link.child, link.parent)
        )
        found = []
        for pair in ((c, p) for c in own for p in theirs if c not in link.columns):
            if origin(link.child, pair[0]) == origin(link.parent, pair[1]) and (rows >= 0).any():
                above, codes = shared_codes(self.tables, link, [pair])
                is_same = (looked_up(above, rows, NULL) == codes) & (codes >= 0)
                found += [pair] * bool(is_same[rows >= 0].mean() >= MIN_AGREEMENT)
        return found

    @cached_property
    def _of_people(self) -> list[str]:
        graph = self._ownership.graph
        lines = {n: [n, *graph.ancestors(n)] for n in self.small if n in graph.owning}
        return [n for n, line in lines.items() if not {graph.root, *self.people}.isdisjoint(line)]

    @cached_property
    def families(self) -> dict[str, np.ndarray]:
        return self._ownership.families()

    @cached_property
    def _ownership(self) -> Dataset:
        """Who owns what, if every private table were learned. A short list of kinds, such as
        languages or shops, owns nothing: a film is not its language's."""
        spec, links = self.spec, self.links
        tables = with_parents(
            {name: links.described(name) for name in spec.tables}, links.learnable
        )
        named = [LateLink(link=link, free=[]) for link in links.rows if link.when]
        fields = {"root": spec.root, "tables": tables, "people": self.people, "late": named}
        graph = Graph.model_validate(fields | {"public": spec.public})
        people = {graph.root, *self.people}
        kinds = [
            name
            for name in graph.owning
            if name not in (*people, *graph.tree(graph.root))
            and len(self.tables[name]) < spec.min_people
            and (
                any(k.parent == name and k.child in people for k in links.rows)
                or not any(k.parent in people or k.when for k in links.of(name))
            )
        ]
        fields["public"] = [*spec.public, *kinds]
        sole = Dataset(Graph.model_validate(fields), self.tables).sole_links()
        return Dataset(Graph.model_validate(fields | {"sole": sole}), self.tables)


def _is_copy(copies: pa.ChunkedArray, cells: pa.ChunkedArray, rows: np.ndarray) -> bool:
    linked = np.flatnonzero(rows >= 0)
    if copies.type != cells.type or not len(linked := linked[:: len(linked) // TRIAL_ROWS + 1]):
        return False
    is_same = fingerprints(taken_rows(copies, linked)) == fingerprints(cells)[rows[linked]]
    return bool(is_same.mean() >= MIN_AGREEMENT)
