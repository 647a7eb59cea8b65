"""A first spec for a folder of tables, or for a SQL database."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from synth.dataset.folding import list_columns
from synth.dataset.keys import ORPHAN, Tables, referenced_rows
from synth.dataset.links import with_parents
from synth.dataset.opening import tables_in
from synth.drafts.opening import open_to_draft
from synth.drafts.schema import (
    Schema,
    guessed_key,
    guessed_named_parents,
    guessed_order,
    guessed_parents,
    guessed_root,
    tenants_of,
    tools_tables,
)
from synth.drafts.table import column_lines, unfit_columns
from synth.drafts.text import commented, head, quoted
from synth.errors import InputError, SourceInvalidError
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.public_tables import linked_columns
from synth.inference.personal_tables import holds_people, unfit_to_copy
from synth.sources.opening import is_sql
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import (
    ChosenParent,
    DatabaseSpec,
    ForeignKey,
    RelatedTable,
    foreign_keys,
)
from synth.spec.whole import Spec
from synth.storage.location import Location

_GUESS = "guessed from names and values"
Line = tuple[str, str]


def draft_database(spec: Spec, password: str | None) -> str:
    where = spec.source_on(spec.today())
    declared = dict(spec.tables) or _declared(where, password)
    tools = [] if spec.tables else tools_tables(declared)
    declared = {name: own for name, own in declared.items() if name not in tools}
    sources = open_to_draft(spec, password, declared)
    tables = {name: source.read() for name, source in sources.items()}
    schema = _completed(declared, tables)
    people = spec.root or guessed_root(schema, {name: len(own) for name, own in tables.items()})
    root = spec.root or tenants_of(people, schema, tables, spec.min_people) or people
    meaning = "one row a person" if root == people else f"one row for each group of {people}"
    given = {"root": root, "tables": schema, "max_orphans": _max_orphans(spec, schema, tables)}
    drafted, decisions, problems = DatabaseSpec.taken_from(spec).model_copy(update=given), None, []
    try:
        decisions = decide_dataset(tables, DatabaseSpec.taken_from(drafted))
    except (InputError, SourceInvalidError) as error:
        problems = [(f"# {line}", "") for line in f"To mend first: {error}".splitlines()]
    orphans = (f"max_orphans: {drafted.max_orphans:g}", "so many foreign keys point at nothing")
    lines = [
        *problems,
        (f"root: {quoted(root)}", ("" if spec.root else "a guess: ") + meaning),
        *_public(drafted, tables),
        *[(f"# Left out: {_listed(tools)}", "a tool's own notes, which each database has")]
        * bool(tools),
        *[orphans] * (drafted.max_orphans != DatabaseSpec().max_orphans),
        ("tables:", "a role that is a comment is guessed again in each run"),
    ]
    for name, about in schema.items():
        lines += _table(name, about, declared[name], decisions, tables)
    return f"{head(spec)}\n{commented(lines)}"


def _declared(where: str, password: str | None) -> Schema:
    if not is_sql(where):
        return dict.fromkeys(tables_in(Location(where)), RelatedTable())
    from synth.sources.sql import connect  # SQLAlchemy is slow to import.
    from synth.sources.sql_reflection import reflect

    with connect(where, password) as connection:
        if not (declared := reflect(connection).tables):
            raise InputError(f"{connection.engine.url} has no tables.")
    links = [
        ForeignKey(name, tuple(link.columns), link.parent, tuple(link.parent_columns))
        for name, table in declared.items()
        for link in table.foreign_keys
        if link.parent in declared and len(link.columns) == len(link.parent_columns)
    ]
    schema = {name: RelatedTable(key=table.key) for name, table in declared.items()}
    return with_parents(schema, [_in_key_order(link, schema[link.parent].key) for link in links])


def _in_key_order(link: ForeignKey, key: list[str]) -> ForeignKey:
    if set(link.keys) != set(key):
        return link
    columns = tuple(link.columns[link.keys.index(part)] for part in key)
    return link._replace(columns=columns, keys=tuple(key))


def _completed(declared: Schema, tables: Tables) -> Schema:
    """A database that declares foreign keys is taken at its word about those that it can."""
    links, schema = foreign_keys(declared), {}
    for name, own in declared.items():
        foreign = {column for link in links if link.child == name for column in link.columns}
        table = tables[name].drop_columns(list(foreign))
        key = own.key or (guessed_key(name, table) if len(table) else [])
        unfit = unfit_columns(table, own.columns)
        columns = dict.fromkeys(unfit, ColumnSpec(role=Role.DROP)) | own.columns
        schema[name] = own.model_copy(update={"key": key, "columns": columns})
    guessed = [link for name in schema for link in guessed_named_parents(name, tables, schema)]
    if not links:
        guessed += [link for name in schema for link in guessed_parents(name, tables, schema)]
    for link in guessed:
        rivals = (k for k in links if k[:2] == link[:2])
        links += [link] * all(k.when and link.when and k.when != link.when for k in rivals)
    return with_parents(schema, links)


def _max_orphans(spec: Spec, schema: Schema, tables: Tables) -> float:
    """The spec's, or the next whole percent that the source keeps to."""
    most = 0.0
    for link in (link for link in foreign_keys(schema) if len(tables[link.child])):
        try:
            most = max(most, float(np.mean(referenced_rows(tables, link) == ORPHAN)))
        except (InputError, KeyError):  # It is told among the problems.
            continue
    return max(spec.max_orphans, min(math.ceil(100 * most), 99) / 100)


def _public(spec: DatabaseSpec, tables: Tables) -> list[Line]:
    """Never a guess, since a public table is copied. None is suggested that holds personal data,
    that points at a private table, or whose rows are each one person's, as an address is."""
    if spec.public:
        return [(f"public: {_listed(spec.public)}", "copied as they are")]
    links = foreign_keys(spec.tables)
    keys = {name: linked_columns(spec, name) for name in spec.tables}
    private = {spec.root} | {
        name
        for name, own in keys.items()
        if holds_people(name, tables[name], own) or unfit_to_copy(tables[name], own)
    }
    while (
        more := {k.child for k in links if k.parent in private} - private
        | {k.parent for k in links if k.child in private and _is_one_to_one(k, tables)} - private
    ):
        private |= more
    likely = [name for name in spec.tables if name not in private and len(tables[name])]
    line = (f"# public: {_listed(likely)}", "if they are no secret, to copy them as they are")
    return [line] * bool(likely)


def _is_one_to_one(link: ForeignKey, tables: Tables) -> bool:
    rows = referenced_rows(tables, link)
    return len(np.unique(rows[rows >= 0])) == len(rows) > len(tables[link.parent]) / 2


def _table(
    name: str,
    about: RelatedTable,
    declared: RelatedTable,
    decisions: DatasetDecisions | None,
    tables: Tables,
) -> Iterator[Line]:
    order = declared.order or (decisions and _order(name, decisions, tables))
    is_bare = not (about.key or about.parents or about.columns or about.rules)
    notes = ["no key or link was found"] * is_bare
    if decisions and name in decisions.graph.small:
        notes.append("too small to learn from, so made up" if len(tables[name]) else "no rows")
    yield f"  {quoted(name)}:{' {}' * is_bare}", "; ".join(notes)
    if about.key:
        key = quoted(about.key[0]) if len(about.key) == 1 else _listed(about.key)
        yield f"    key: {key}", "" if declared.key else _GUESS
    if about.parents:
        links = ", ".join(f"{quoted(own)}: {_parent(to)}" for own, to in about.parents.items())
        is_declared = about.parents.keys() == declared.parents.keys()
        yield f"    parents: {{{links}}}", "" if is_declared else _GUESS
    if order:
        yield f"    order: {quoted(order)}", "" if declared.order else "a guess: its first time"
    if about.rules:
        rules = (rule.model_dump_json(exclude_defaults=True) for rule in about.rules)
        yield f"    rules: [{', '.join(rules)}]", ""
    yield from _columns(name, about, declared, decisions)


def _columns(
    name: str, about: RelatedTable, declared: RelatedTable, decisions: DatasetDecisions | None
) -> Iterator[Line]:
    """Guesses stay comments, so that each run looks again, and the table can be made public."""
    yield f"    {'' if about.columns else '# '}columns:", ""
    for column, own in about.columns.items():
        if column in declared.columns:
            yield f"      {quoted(column)}: {own.model_dump_json(exclude_defaults=True)}", ""
        else:
            yield f"      {quoted(column)}: drop", "its type cannot be synthesized"
    if not decisions or name not in (*decisions.private, *decisions.remade):
        return
    links = {c for k in foreign_keys(decisions.spec.tables) if k.child == name for c in k.columns}
    lists = list_columns(decisions.folding.source_schema(name), about.columns)
    is_small = name in decisions.graph.small
    for column, (line, why) in column_lines(decisions.of_source(name)).items():
        if column in links:
            yield f"    #   {quoted(column)}", "a foreign key"
        elif column in lists:
            what = "left empty" if is_small else "whose items are learned as rows"
            yield f"    #   {quoted(column)}", f"a list, {what}"
        elif column not in about.columns:
            yield f"    # {line}", why


def _order(name: str, decisions: DatasetDecisions, tables: Tables) -> str | None:
    graph = decisions.graph
    link = graph.owning.get(name)
    if not link or link.child != name or name not in graph.tree(graph.root):
        return None
    decided = decisions.tables[name]
    learned = [one.name for one in decided.released if one.role.is_modelled]
    typed = decided.typed(tables[name])
    typed = typed.select([c for c in learned if c in tables[name].column_names])
    return guessed_order(typed, referenced_rows(tables, graph.foreign_keys[link]))


def _parent(parent: str | list[str] | ChosenParent) -> str:
    if isinstance(parent, ChosenParent):
        tables = ", ".join(f"{quoted(value)}: {quoted(to)}" for value, to in parent.tables.items())
        return f"{{by: {quoted(parent.by)}, tables: {{{tables}}}}}"
    return quoted(parent) if isinstance(parent, str) else _listed(parent)


def _listed(names: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, names))}]"
