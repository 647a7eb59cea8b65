"""What an export needs to know of a release's source. It is private, like the schema in it."""

from collections.abc import Mapping
from typing import Literal, Self

from synth.errors import InputError
from synth.sources.sql_schema import DeclaredSchema, DeclaredTable, ForeignKey, Index
from synth.spec.database import RelatedTable, foreign_keys
from synth.storage.location import Location
from synth.storage.stored import Stored


class Origin(Stored):
    version: Literal[1] = 1
    identifiers: list[str] = []
    """Those of the source, if it is a database."""
    declared: DeclaredSchema | None = None

    def save(self, file: Location) -> None:
        file.write(self.model_dump_json(indent=1))

    @classmethod
    def load(cls, file: Location) -> Self | None:
        try:
            return cls.model_validate_json(file.read())
        except FileNotFoundError:
            return None
        except ValueError:  # Its message would quote the file.
            raise InputError(f"{file} is damaged, or from a later prefect-synth.") from None


def declared_by_spec(tables: Mapping[str, RelatedTable]) -> DeclaredSchema:
    """Files declare nothing, so the spec's keys and parents stand in."""

    def declared(name: str, table: RelatedTable) -> DeclaredTable:
        links = [
            ForeignKey(columns=list(own.columns), parent=own.parent, parent_columns=list(own.keys))
            for own in foreign_keys(tables)
            if own.child == name and not own.when
        ]
        referred = {own.keys for own in foreign_keys(tables) if own.parent == name}
        unique = [
            Index(columns=list(columns), unique=True, is_constraint=True)
            for columns in sorted(referred - {tuple(table.key)})
        ]
        return DeclaredTable(
            name=name, columns=[], key=table.key, foreign_keys=links, indexes=unique
        )

    return DeclaredSchema(dialect="", tables={n: declared(n, own) for n, own in tables.items()})
