"""Which tables an export owns. The database itself keeps the list, in the table `synth_exports`."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ValidationError

from synth.release.export.database import Database, Existing, ExportError, Place

CLAIMS = "synth_exports"
_SAMPLE_ROWS = 20
_SEARCHED_ROWS = 1000


class Claim(BaseModel):
    version: Literal[1] = 1
    owner: str
    """The name that the releases have."""
    release_id: str | None
    identity: str
    stamp: str = ""
    definition: str | None = None
    """Its digest, if the export created the table."""
    columns: list[str] = []
    sample: list[str] = []
    """Digests of those columns in the first rows that were loaded."""

    def is_about(self, table: Existing) -> bool:
        return self.identity == _digest(table.identity)


class Claims:
    def __init__(self, database: Database, owner: str, existing: Mapping[Place, Existing]) -> None:
        self.database, self.owner = database, owner
        self.place = Place(database.schema, CLAIMS)
        self.is_stored, self.table = self.place in existing, database.name(self.place)
        query = f"SELECT table_schema, table_name, claim FROM {self.table}"
        rows = database.run(query) if self.is_stored else []
        try:
            self.all = {Place(*at): Claim.model_validate_json(claim) for *at, claim in rows}
        except ValidationError:
            raise ExportError(f"{CLAIMS} is damaged, or a newer prefect-synth wrote it.") from None

    def own(self, table: Existing) -> Claim | None:
        """A name alone is not enough: the table may have been dropped, and made again with rows
        that matter. One that was only altered or restored still has the rows that were loaded."""
        claim = self.all.get(table.place)
        if not claim or claim.owner != self.owner:
            return None
        if claim.is_about(table) and claim.stamp == table.stamp:
            return claim
        if not claim.sample or not set(claim.columns) <= set(table.columns):
            return None
        found = set(self._digests(table, claim.columns, _SEARCHED_ROWS))
        return claim if 2 * len(found & set(claim.sample)) > len(set(claim.sample)) else None

    def definition(self, table: Existing) -> str | None:
        """The digest of what the export created it from, if it did."""
        claim = self.all.get(table.place)
        is_same = claim and claim.owner == self.owner and claim.is_about(table)
        return claim.definition if claim and is_same else None

    def check(self, tables: Sequence[Existing]) -> None:
        full = [t.place for t in tables if not self.own(t) and self.database.has_rows(t.place)]
        if not full:
            return
        owners = {self.all[place].owner for place in full if place in self.all} - {self.owner}
        whose = f"the export of {min(owners)!r} loaded" if owners else "this export did not load"
        raise ExportError(
            f"{', '.join(map(str, full))} {'has' if len(full) == 1 else 'have'} rows that {whose}, "
            "and it replaces only its own tables. Choose another database or schema."
        )

    def create(self) -> None:
        if not self.is_stored:
            self.database.prepare([self.place.schema], None)
            self.database.run(
                f"CREATE TABLE {self.table} (table_schema VARCHAR(255) NOT NULL, "
                "table_name VARCHAR(255) NOT NULL, release_id VARCHAR(32), claim TEXT NOT NULL, "
                f"PRIMARY KEY (table_schema, table_name)){self.database.table_options}"
            )
            self.is_stored = True

    def write(
        self, table: Existing, release_id: str | None, definition: str | None, columns: list[str]
    ) -> None:
        self.all[table.place] = claim = Claim(
            owner=self.owner,
            release_id=release_id,
            identity=_digest(table.identity),
            stamp=table.stamp,
            definition=definition,
            columns=columns,
            sample=self._digests(table, columns, _SAMPLE_ROWS) if columns else [],
        )
        database = self.database
        schema, name, text = map(database.literal, (*table.place, claim.model_dump_json()))
        release = database.literal(release_id) if release_id else "NULL"
        database.run(
            f"DELETE FROM {self.table} WHERE (table_schema, table_name) = ({schema}, {name})"
        )
        database.run(f"INSERT INTO {self.table} VALUES ({schema}, {name}, {release}, {text})")

    def _digests(self, table: Existing, columns: list[str], count: int) -> list[str]:
        database = self.database
        cells = ", ".join(f"CAST({database.quote(c)} AS {database.text_type})" for c in columns)
        rows = database.run(f"SELECT {cells} FROM {database.only(table.place)} LIMIT {count}")
        return [_digest(repr(row)) for row in rows]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
