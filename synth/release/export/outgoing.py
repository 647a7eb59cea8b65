"""A release's tables: their rows, what the source declared of them, and where they go."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from synth.release.export.cells import plain
from synth.release.export.database import Database, Existing, Place
from synth.release.manifest import Manifest
from synth.sources.sql_schema import DeclaredSchema, DeclaredTable
from synth.storage.location import Location

_BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Outgoing:
    place: Place
    files: list[Location]
    rows: int
    schema: pa.Schema
    declared: DeclaredTable

    @property
    def definition(self) -> str:
        """A digest of all that decides which rows its table can hold."""
        unique = [index for index in self.declared.indexes if index.unique]
        declared = self.declared.model_copy(update={"indexes": unique})
        columns = [(field.name, str(field.type), field.nullable) for field in self.schema]
        text = declared.model_dump_json(exclude_defaults=True) + repr(columns)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        size = max(_BATCH_CELLS // len(columns), 1)
        for file in self.files:
            with file.open() as stream:
                for batch in pq.ParquetFile(stream).iter_batches(size):
                    yield pa.record_batch([plain(batch[name]) for name in columns], list(columns))


def outgoing_tables(
    release: Manifest,
    folder: Location,
    declared: DeclaredSchema | None,
    database: Database,
    existing: Mapping[Place, Existing],
    is_schema_given: bool,
) -> dict[str, Outgoing]:
    """By their names in the release. Each goes where it was in the source, but that the schema
    which was asked for stands for the source's only schema, or else for its default one."""
    known = declared.tables if declared else {}
    sources = {n: known.get(n) or DeclaredTable(name=n, columns=[]) for n in release.tables or []}
    sources = sources or known or {release.name: DeclaredTable(name=release.name, columns=[])}
    is_one_schema = len({table.namespace for table in sources.values()}) == 1
    is_moved = is_one_schema and (is_schema_given or not database.has_schemas)
    tables = {}
    for name, source in sources.items():
        place = Place(database.schema, source.name)
        if source.namespace and not is_moved:
            flat = Place(database.schema, f"{source.namespace}.{source.name}")
            place = Place(source.namespace, source.name) if database.has_schemas else flat
        schema_name, _, rest = name.partition(".")
        if not declared and Place(schema_name, rest) in existing:
            place = Place(schema_name, rest)
        there = [other.name for other in existing if other.schema == place.schema]
        place = Place(place.schema, matched(database.shortened(place.name), there))
        own = f"data/{name}/" if release.tables else "data/"
        files = [file for file in release.files if file.path.startswith(own)]
        with (folder / files[0].path).open() as stream:
            schema = pq.read_schema(stream)
        rows = sum(file.rows for file in files)
        tables[name] = Outgoing(place, [folder / f.path for f in files], rows, schema, source)
    return tables


def matched(name: str, known: Collection[str]) -> str:
    """The known name that differs from it at most in case, or else itself."""
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name
