"""Read what a spec names from a SQL database in one snapshot: all of it, or a subset."""

import logging
import math

import sqlalchemy as sa

from synth.dataset.relinking import relinked
from synth.dataset.sql_subset import Families, Hasher, count_rows
from synth.errors import InputError
from synth.sources import source as limits
from synth.sources.source import Source
from synth.sources.spool import Spool
from synth.sources.sql import SqlReader, read_sql
from synth.spec.base import suggestion
from synth.spec.database import foreign_keys
from synth.spec.table import TableSpec

SUBSET_CELLS = 5_000_000
"""About the size of a subset that is taken because the source is past the limits."""

log = logging.getLogger(__name__)


def read_database(connection: sa.Connection, spec: TableSpec, max_cells: int) -> dict[str, Source]:
    """`max_cells` is the limit for related tables."""
    reader = SqlReader(connection, list(spec.tables))
    whole = {name: reader.rows(name) for name in spec.tables}
    sizes = {name: count_rows(connection, rows) for name, rows in whole.items()}
    cells, root = sum(sizes[name] * len(whole[name].c) for name in whole), spec.root or ""
    is_past = cells > max_cells or max(sizes.values()) > limits.MAX_ROWS
    roots = spec.subset or (_fitting(sizes[root], cells) if is_past else None)
    if not roots or roots >= sizes[root]:
        return {name: reader.table(name, may_be_empty=True) for name in whole}
    _tell(spec, roots, f"the {sizes[root]:,} rows of {root}", cells)
    links = foreign_keys(spec.tables)
    for name, about in spec.tables.items():
        own = [c for k in links if k.child == name for c in (*k.columns, *(k.when or ())[:1])]
        theirs = [key for link in links if link.parent == name for key in link.keys]
        _check_columns(name, whole[name], [*about.key, *own, *theirs])
    families = Families(reader, spec, sizes, roots)
    sources = {n: reader.table(n, families.chosen.get(n), may_be_empty=True) for n in whole}
    return _closed(sources, spec, families)


def read_single(connection: sa.Connection, spec: TableSpec, max_cells: int) -> Source:
    """A root is a person where the spec names one, and otherwise a row."""
    if spec.protection.epsilon or not (spec.table or (spec.query and spec.subset)):
        # A type or a size that followed from the values would be outside the guarantee.
        return read_sql(connection, spec, infer_types=not spec.protection.epsilon)
    reader = SqlReader(connection, [spec.table] if spec.table else [])
    rows = reader.rows(spec.table) if spec.table else reader.rows_of_query(spec.query or "")
    size, person = count_rows(connection, rows), spec.protection.person_columns
    person = person or ([spec.history.of] if spec.history else [])
    _check_columns(spec.table or "the query", rows, person)
    cells, roots = size * len(rows.c), spec.subset
    if not roots and (
        size > limits.MAX_ROWS or cells > (max_cells if spec.history else limits.MAX_CELLS)
    ):
        people = sa.select(*(rows.c[name] for name in person)).distinct().subquery()
        roots = _fitting(count_rows(connection, people) if person else size, cells)
    if roots and roots < size:
        _tell(spec, roots, "the people" if person else f"the {size:,} rows", cells)
        key = (
            person or (reader.schema.tables[spec.table].key if spec.table else []) or rows.c.keys()
        )
        hasher = Hasher(connection, spec.seed)
        is_chosen = hasher.below(rows, key, hasher.bound(rows, key, roots, size))
        rows = sa.select(rows).where(is_chosen).subquery()
    return reader.table(spec.table, rows) if spec.table else reader.query(sa.select(rows))


def _fitting(roots: int, cells: int) -> int:
    """To one digit, so that it seldom changes as the source grows."""
    count = max(roots * SUBSET_CELLS // cells, 1)
    return int(round(count, -int(math.log10(count))))


def _tell(spec: TableSpec, roots: int, among: str, cells: int) -> None:
    if not spec.subset:
        log.warning(
            "The source's %s cells are past the limits, so %s of %s are read, and the release is "
            "as large. Set subset to learn from another number, and rows to release another.",
            f"{cells:,}",
            f"{roots:,}",
            among,
        )


def _check_columns(name: str, rows: sa.FromClause, wanted: list[str]) -> None:
    for column in wanted:
        if column not in rows.c:
            raise InputError(
                f"{name} has no column {column!r}; {suggestion(column, rows.c.keys())}"
            )


def _closed(sources: dict[str, Source], spec: TableSpec, families: Families) -> dict[str, Source]:
    tables = {name: source.read() for name, source in sources.items()}
    cut = [name for name, table in tables.items() if len(table) < families.sizes[name]]
    links = [link for link in foreign_keys(spec.tables) if link.parent in cut]
    declared = families.reader.schema.tables
    unique = {name: [*declared[name].unique_sets, own.key] for name, own in spec.tables.items()}
    closed, moved = relinked(tables, links, families.owning, unique)
    for link, count in moved.items():
        log.warning(
            "%s rows of %s point outside the subset. They are learned as pointing at others of %s.",
            f"{count:,}",
            link,
            link.parent,
        )
    for name in (name for name, table in closed.items() if table is not tables[name]):
        source = Spool(name, [closed[name]]).typed(sources[name].schema, may_be_empty=True)
        sources[name], source.declared = source, sources[name].declared
    return sources
