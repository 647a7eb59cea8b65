"""Which declared constraints can be tested on a table's drawn rows, before they are written."""

from dataclasses import dataclass, field

from synth.constraints.declared.drawing import WhileDrawing
from synth.constraints.declared.evaluation import quoted
from synth.constraints.declared.kinds import Check, Declared, Unique
from synth.constraints.unique_sets import UniqueSet
from synth.dataset.graph import Graph, Link
from synth.encoding.columns import Columns
from synth.encoding.forms.written import Written
from synth.fakers.kinds import Grouped
from synth.fitted.table import FittedTable, link_key


def tested_while_drawing(
    declared: Declared, graph: Graph, name: str, fitted: FittedTable
) -> FittedTable:
    columns, plan, owning = fitted.transformer.columns, fitted.transformer.plan, graph.owning[name]
    links = [link for link in graph.links if link.child == name]
    keys = {c: None if link == owning else link_key(link) for link in links for c in link.columns}
    known = _known_columns(declared, fitted)
    computed = [one for one in declared.computed if known.issuperset([*one.columns, one.column])]
    later = {one.column for one in declared.computed if one not in computed}
    known, has_nulls = known - later, {*keys, *columns.fakers} - later
    uniques = _Uniques(columns, known, links, owning)
    for one in declared.uniques:
        uniques.place(one)
    nullable = ({*known, *has_nulls} & {*columns.formats}) - _written_with_blanks(columns)
    part = Declared(
        checks=[one for one in declared.checks if _is_tested(one, declared, known, has_nulls)],
        uniques=uniques.hashed,
        computed=computed,
        required=[own for own in declared.required if own in nullable],
        placeholders=declared.placeholders,
    )
    new = [one for one in uniques.sets if one not in (*fitted.unique_sets, *plan.unique_sets)]
    found = [one for one in plan.unique_sets if set(one.columns) not in map(set, uniques.groups)]
    update = {
        "unique": plan.unique + [g for g in uniques.groups if set(g) not in map(set, plan.unique)],
        "unique_sets": found + [one for one in new if not one.links],
        "declared": WhileDrawing(declared=part, links=keys, among_siblings=uniques.among_siblings),
    }
    return fitted.changed(
        transformer=fitted.transformer.model_copy(update={"plan": plan.model_copy(update=update)}),
        unique_sets=fitted.unique_sets + [one for one in new if one.links],
    )


@dataclass
class _Uniques:
    """Each unique set goes where a `unique` rule or a found set would, if it is as plain."""

    columns: Columns
    known: set[str]
    links: list[Link]
    owning: Link | None
    hashed: list[Unique] = field(default_factory=list)
    among_siblings: list[str] = field(default_factory=list)
    groups: list[list[str]] = field(default_factory=list)
    sets: list[UniqueSet] = field(default_factory=list)

    def place(self, one: Unique) -> None:
        links = [link for link in self.links if set(link.columns) <= set(one.columns)]
        rest = [c for c in one.columns if not any(c in link.columns for link in links)]
        is_known = self.known.issuperset(rest)
        is_plain = one.is_plain and all(name in self.columns.formats for name in rest)
        if is_known and links == [self.owning]:
            self.hashed.append(one)
            self.among_siblings.append(one.label)
        elif is_known and not links and is_plain:
            self.groups.append(rest)
        elif is_known and not links:
            self.hashed.append(one)
        elif is_plain and (is_known if links else self._has_shared_ids(rest)):
            self.sets.append(UniqueSet(columns=rest, links=links))

    def _has_shared_ids(self, names: list[str]) -> bool:
        fakers = [self.columns.fakers[name] for name in names if name in self.columns.fakers]
        return len(names) > 1 and bool(fakers) and all(isinstance(one, Grouped) for one in fakers)


def _written_with_blanks(columns: Columns) -> set[str]:
    """Their nulls are written as text, such as 0000-00-00, which NOT NULL allows."""
    steps = (step for step in columns.forms.steps if isinstance(step, Written) and step.blanks)
    return {step.name for step in steps if all(one.text is not None for one in step.blanks)}


def _known_columns(declared: Declared, fitted: FittedTable) -> set[str]:
    """The written columns whose values are settled once their own row is drawn."""
    columns, plan = fitted.transformer.columns, fitted.transformer.plan
    later = {*fitted.derived_columns, *(one.column for one in fitted.written_copies)}
    return {
        name
        for name in columns.written_schema.names
        if name not in declared.made_up
        and not any(
            part in columns.fakers or any(plan.depends(part, on) for on in later)
            for part in columns.forms.typed_names(name)
        )
    }


def _is_tested(one: Check, declared: Declared, known: set[str], has_nulls: set[str]) -> bool:
    """NOT NULL and lengths are most of a schema, and need no query for each drawn row."""
    first = one.columns[0]
    length = f"length({quoted(first)}) <= {declared.lengths.get(first)}"
    if one.sql in (f"{quoted(first)} IS NOT NULL", length):
        return False
    return all(c in known or (c in has_nulls and c in one.tested_for_null) for c in one.columns)
