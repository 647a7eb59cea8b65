"""Replace a database's tables with a release's, in one transaction."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from synth.errors import OutageError
from synth.release.export.cells import with_infinities
from synth.release.export.claims import CLAIMS, Claims
from synth.release.export.connecting import connect, plain_errors, shown
from synth.release.export.creating import add_columns, create
from synth.release.export.database import (
    Database,
    Existing,
    ExportError,
    Link,
    Load,
    Place,
    parents_first,
)
from synth.release.export.origin import Origin
from synth.release.export.outgoing import Outgoing, matched, outgoing_tables
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.sources.identity import identifiers, is_same_database

log = logging.getLogger("synth.release")


class Target(NamedTuple):
    url: str
    schema: str | None = None
    password: str | None = None

    def __repr__(self) -> str:
        return shown(self.url)


def export(
    folder: ReleaseFolder,
    release: Manifest,
    origin: Origin | None,
    target: Target,
    again: bool = True,
) -> bool:
    """Without `again`, a database that has this release already is left alone. Says whether the
    rows were loaded."""
    failed = f"Could not export {release.release_id} to {shown(target.url)}."
    if release not in folder.releases():
        raise ExportError(f"{failed} It is not published in {folder.location}.")
    folder.check_signed(release)
    if damage := folder.damage(release):
        raise ExportError(f"{failed} It is damaged: {damage[0]}.")
    try:
        with connect(*target) as database:
            own = identifiers(database.dialect, database.run)
            if origin and is_same_database(origin.identifiers, own):
                raise ExportError("That database is the release's source. Choose another.")
            database.begin()
            replacement = _Replacement(database, folder, release, origin, bool(target.schema))
            if again or not replacement.is_done():
                replacement.run()
                return True
    except (ExportError, OutageError) as error:
        raise type(error)(f"{failed} {error}") from None
    return False


class _Replacement:
    def __init__(
        self,
        database: Database,
        folder: ReleaseFolder,
        release: Manifest,
        origin: Origin | None,
        is_schema_given: bool,
    ) -> None:
        self.database, self.release = database, release
        self.knows_source, self.declared = origin is not None, origin.declared if origin else None
        self.existing = database.tables()
        self.claims = Claims(database, release.name, self.existing)
        files = folder.location / release.release_id
        self.named = outgoing_tables(
            release, files, self.declared, database, self.existing, is_schema_given
        )
        self.tables = {table.place: table for table in self.named.values()}
        if len(self.tables) < len(self.named) or self.claims.place in self.tables:
            raise ExportError(f"Two tables would have one name there, or one would be {CLAIMS}.")

    def is_done(self) -> bool:
        for place, table in self.tables.items():
            claim = self.claims.own(self.existing[place]) if place in self.existing else None
            if not claim or claim.release_id != self.release.release_id:
                return False
            if table.rows and not self.database.has_rows(place):
                return False
        return True

    def run(self) -> None:
        database = self.database
        self._take()
        if self.knows_source and database.has_transactional_ddl:
            self._drop_outdated()
        missing = [place for place in self.tables if place not in self.existing]
        later = self._create(missing)
        taken, links = self._take(), self._links()
        loads = {p: self._load(t, len(missing) == len(self.tables)) for p, t in self.tables.items()}
        restoring = database.hold_triggers(taken, list(loads.values()))
        database.empty(taken, links)
        for group in database.order(list(loads), links):
            names = ", ".join(map(str, group))
            with plain_errors(type(database), f"{names} would not take the rows:"):
                database.load_group([loads[place] for place in group])
        for sql in later:
            database.run(sql)
        database.finish(taken)
        for sql in restoring:
            database.run(sql)
        self._check_rows(links)
        self._claim(taken, loads)
        database.commit()

    def _take(self) -> list[Existing]:
        """Lock the tables whose rows go, and refuse if any of those rows are not the export's.

        They are the release's tables, their heirs, and those that only an earlier release had.
        """
        earlier = [p for p in self.claims.all if p in self.existing and p not in self.tables]
        places = [place for place in self.tables if place in self.existing]
        places += [place for place in earlier if self.claims.own(self.existing[place])]
        places += [heir for place in places for heir in self.existing[place].heirs]
        taken = [self.existing[place] for place in dict.fromkeys(places)]
        self.database.lock(taken)
        self.claims.check(taken)
        ours = {place for table in taken for place in (table.place, *table.partitions)}
        for link in self.database.links():
            is_set = " AND ".join(f"{self.database.quote(c)} IS NOT NULL" for c in link.columns)
            is_outside = link.parent in ours and link.child not in ours
            if is_outside and self.database.has_rows(link.child, is_set):
                raise ExportError(
                    f"{link.child} is not the export's, and has rows that point at {link.parent}, "
                    "whose rows would be replaced. Delete them, or add that table to the spec."
                )
        return taken

    def _drop_outdated(self) -> None:
        """If the export created all the tables, they follow the source when that changes."""
        there = {
            p: self.claims.definition(self.existing[p]) for p in self.tables if p in self.existing
        }
        is_same = all(own == self.tables[place].definition for place, own in there.items())
        if is_same or not all(there.values()):
            return
        # With them go those of earlier releases, which may point at them.
        made = [table.place for table in self._take() if self.claims.definition(table)]
        places = [place for group in parents_first(made, self._links()) for place in group]
        if self.database.drop(places[::-1], self.declared):
            self.existing = self.database.tables()
        else:
            log.warning(
                "The tables keep their old definitions, since other objects depend on them."
            )

    def _create(self, missing: Sequence[Place]) -> list[str]:
        if missing and not self.knows_source:
            log.warning(
                "The private artifacts here have no schema for this release, so the new tables "
                "get no keys. Set the SYNTH_HOME or SYNTH_ARTIFACTS that it was released with."
            )
        self.claims.create()
        with plain_errors(type(self.database), "The tables could not be created:"):
            later = create(self.database, self.named, missing, self.declared) if missing else []
            made = {place: self.tables[place].definition for place in missing} | self._widen()
        self.existing = self.database.tables()
        for place, definition in made.items():
            self.claims.write(self.existing[place], None, definition, [])
        return later

    def _widen(self) -> dict[Place, str]:
        """Add new columns to the tables that the export created and could not create again."""
        widened = {}
        for place in self.tables.keys() & self.existing.keys():
            table, there = self.tables[place], self.existing[place]
            lacking = [name for name, own in self._names(table).items() if own not in there.columns]
            if lacking and (definition := self.claims.definition(there)):
                add_columns(self.database, table, lacking)
                widened[place] = definition
        return widened

    def _names(self, table: Outgoing) -> dict[str, str]:
        """What the database calls each of the release's columns."""
        known = self.existing[table.place].columns
        return {name: matched(self.database.shortened(name), known) for name in table.schema.names}

    def _links(self) -> list[Link]:
        """Those of a partition count as its table's."""
        there = [self.existing[place] for place in self.tables if place in self.existing]
        whole = {part: table.place for table in there for part in table.partitions}
        return [
            own._replace(
                child=whole.get(own.child, own.child), parent=whole.get(own.parent, own.parent)
            )
            for own in self.database.links()
        ]

    def _load(self, table: Outgoing, is_all_new: bool) -> Load:
        target, names = self.existing[table.place], self._names(table)
        if lacking := [name for name, own in names.items() if own not in target.columns]:
            raise ExportError(
                f"{table.place} has no column {', '.join(map(repr, lacking))}. Add it there, or "
                "drop the table for the export to create."
            )
        given = [name for name, own in names.items() if not target.columns[own].is_generated]
        return Load(target, [names[n] for n in given], self._batches(table, given), is_all_new)

    def _batches(self, table: Outgoing, names: list[str]) -> Iterator[pa.RecordBatch]:
        infinite = {c.name for c in table.declared.columns if c.has_infinity}
        infinite = infinite if self.database.has_infinite_dates else set()
        for batch in table.batches(names):
            cells = [with_infinities(batch[n]) if n in infinite else batch[n] for n in names]
            yield pa.record_batch(cells, names)

    def _check_rows(self, links: Sequence[Link]) -> None:
        database = self.database
        for place, table in self.tables.items():
            parts = [place, *(h for h in self.existing[place].heirs if h not in self.tables)]
            rows = sum(
                database.run(f"SELECT count(*) FROM {database.only(p)}")[0][0] for p in parts
            )
            if rows != table.rows:
                raise ExportError(
                    f"{place} would have {rows:,} rows, and the release has {table.rows:,}. "
                    "A trigger there adds or drops some."
                )
        for link in [] if database.checks_links else links:
            if link.child in self.tables and _has_orphans(database, link):
                raise ExportError(
                    f"{link.child} would not take the rows: some break its foreign key from "
                    f"{', '.join(link.columns)} to {link.parent}."
                )

    def _claim(self, taken: Sequence[Existing], loads: dict[Place, Load]) -> None:
        self.database.stamp(taken)
        now = self.database.tables()  # Emptying a table may have changed its identity.
        for table in taken:
            columns = loads[table.place].columns if table.place in loads else []
            definition = self.claims.definition(table)
            self.claims.write(now[table.place], self.release.release_id, definition, columns)


def _has_orphans(database: Database, link: Link) -> bool:
    own = [f"own.{database.quote(name)}" for name in link.columns]
    theirs = [f"parent.{database.quote(name)}" for name in link.parent_columns]
    same = " AND ".join(f"{a} = {b}" for a, b in zip(theirs, own, strict=True))
    lost = f"NOT EXISTS (SELECT 1 FROM {database.name(link.parent)} parent WHERE {same})"
    return database.has_rows(link.child, " AND ".join([*(f"{c} IS NOT NULL" for c in own), lost]))
