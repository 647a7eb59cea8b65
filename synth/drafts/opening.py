"""The rows that a draft is made from: all, or a subset of a SQL source that is past the limits."""

from synth.dataset.opening import open_tables
from synth.drafts.schema import Schema, guessed_root
from synth.sources.opening import is_sql
from synth.sources.source import Source
from synth.spec.columns import Protection
from synth.spec.whole import Spec


def open_to_draft(
    spec: Spec, password: str | None, tables: Schema | None = None
) -> dict[str, Source]:
    """Types are inferred even under epsilon, since the draft is for the source's owner."""
    where, root = spec.source_on(spec.today()), spec.root
    if tables and not root and is_sql(where):
        from synth.dataset.sql_subset import count_rows  # SQLAlchemy is slow to import.
        from synth.sources.sql import SqlReader, connect

        with connect(where, password) as connection:
            reader = SqlReader(connection, list(tables))
            root = guessed_root(tables, {n: count_rows(connection, reader.rows(n)) for n in tables})
    protection = Protection(person=spec.protection.person)
    given = {"root": root, "tables": tables or {}, "protection": protection}
    return open_tables(spec.model_copy(update=given), spec.today(), password)
