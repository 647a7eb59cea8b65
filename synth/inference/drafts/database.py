"""A first spec for a folder of tables, or for a SQL database."""

from collections.abc import Iterable, Iterator

from synth.dataset.graph import Graph
from synth.dataset.keys import Tables, parent_rows
from synth.dataset.opening import check_size, open_named, tables_in
from synth.errors import InputError
from synth.inference.column_names import names_a_list
from synth.inference.drafts.schema import (
    Schema,
    guessed_key,
    guessed_order,
    guessed_parents,
    guessed_root,
    with_link,
)
from synth.inference.drafts.text import commented, head, quoted
from synth.inference.forms import find_forms
from synth.sources.opening import is_sql
from synth.spec.database import RelatedTable
from synth.spec.whole import Spec
from synth.storage.location import Location

_GUESS = "guessed from names and values"


def draft_database(spec: Spec, password: str | None) -> str:
    where = spec.source_on(spec.today())
    declared = dict(spec.tables) or _declared(where, password)
    sources = open_named(where, list(declared), spec, password)
    check_size({name: (source.rows, len(source.schema)) for name, source in sources.items()})
    tables = {name: source.read() for name, source in sources.items()}
    schema = _completed(declared, tables)
    root = spec.root or guessed_root(schema, {name: len(table) for name, table in tables.items()})
    graph = Graph(root=root, public=spec.public, tables=schema)
    lines = [
        (f"root: {quoted(root)}", ("" if spec.root else "a guess: ") + "one row a person"),
        _public(graph),
        ("tables:", "each may also have its own columns and rules"),
        *(line for name in schema for line in _table(name, graph, declared[name], tables)),
    ]
    return f"{head(spec)}\n{commented(lines)}"


def _declared(where: str, password: str | None) -> Schema:
    if not is_sql(where):
        return dict.fromkeys(tables_in(Location(where)), RelatedTable())
    from synth.sources.sql import connect, declared_tables  # SQLAlchemy is slow to import.

    with connect(where, password) as connection:
        if not (declared := declared_tables(connection)):
            raise InputError(f"{connection.engine.url} has no tables.")
    return declared


def _completed(declared: Schema, tables: Tables) -> Schema:
    """A database that declares foreign keys is taken at its word about them."""
    schema = {
        name: own.model_copy(
            update={"key": own.key or guessed_key(name, tables[name]), "parents": {}}
        )
        for name, own in declared.items()
    }
    is_declared = any(own.parents for own in declared.values())
    for name, own in declared.items():
        links = own.parents.items() if is_declared else list(guessed_parents(name, tables, schema))
        for column, parent in links:
            schema = with_link(schema, name, column, parent)
    return schema


def _public(graph: Graph) -> tuple[str, str]:
    """Never a guess, since a public table is copied as it is."""
    if graph.public:
        return f"public: {_listed(graph.public)}", "copied as they are"
    shared = [name for name in graph.tables if name not in graph.tree(graph.root)]
    likely = [name for name in shared if names_a_list(name)] or shared
    return f"# public: {_listed(likely)}", "if they are no secret, to copy them as they are"


def _table(
    name: str, graph: Graph, declared: RelatedTable, tables: Tables
) -> Iterator[tuple[str, str]]:
    about = graph.tables[name]
    order = declared.order or _order(name, graph, tables)
    is_bare = not (about.key or about.parents)
    yield f"  {quoted(name)}:{' {}' * is_bare}", "no key or link was found" * is_bare
    if about.key:
        key = quoted(about.key[0]) if len(about.key) == 1 else _listed(about.key)
        yield f"    key: {key}", "" if declared.key else _GUESS
    if about.parents:
        links = ", ".join(f"{quoted(own)}: {quoted(to)}" for own, to in about.parents.items())
        yield f"    parents: {{{links}}}", "" if declared.parents else _GUESS
    for column in declared.parents.keys() - about.parents.keys():
        yield (
            f"    # {quoted(column)}",
            "this link is left out, since it closes a cycle or shares a column",
        )
    if order:
        yield f"    order: {quoted(order)}", "" if declared.order else "a guess: its first time"


def _order(name: str, graph: Graph, tables: Tables) -> str | None:
    link = graph.owning.get(name)
    if name not in graph.tree(graph.root) or not link or link.child != name:
        return None
    table = tables[name].drop_columns(graph.foreign_columns(name))
    typed = find_forms(table, {}).read(table)
    return guessed_order(typed, parent_rows(graph, tables, link))


def _listed(names: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, names))}]"
