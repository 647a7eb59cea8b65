"""What tasks hand each other in place of rows and weights: a location and a digest."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, Field

from synth.dataset.folding import ROWS
from synth.dataset.subset import bounded_subset, is_bounded
from synth.errors import SynthError
from synth.parsing.schema import plain_schema
from synth.release.manifest import DataFile
from synth.sources.parquet import ParquetSource
from synth.sources.sql_schema import DeclaredSchema
from synth.sources.writing import write_blocks
from synth.storage.location import Location

if TYPE_CHECKING:
    from synth.synthesizer.engine import Engine

Tables = dict[str, pa.Table]


class Reference(BaseModel):
    model_config = ConfigDict(frozen=True)

    location: str

    def folder(self) -> Location:
        if not (folder := Location(self.location)).exists():
            raise SynthError(
                f"This worker cannot see {folder}. Set SYNTH_ARTIFACTS to storage that all share."
            )
        return folder

    def _check(self, is_unchanged: bool) -> None:
        if not is_unchanged:
            raise SynthError(f"{self.location} changed during the run. Run again.")


class TableRef(Reference):
    """A folder of Parquet files. A database has a subfolder for each table."""

    files: list[DataFile]

    @classmethod
    def write(cls, tables: Tables, folder: Location, is_database: bool = False) -> Self:
        files = [
            write_part([table], table.schema, folder, part_path(name, is_database))
            for name, table in tables.items()
        ]
        return cls(location=str(folder), files=files)

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def tables(self) -> dict[str, "TableRef"]:
        """Each table on its own. A source's only table is named ROWS."""
        files = defaultdict(list)
        for file in self.files:
            table, _, name = file.path.rpartition("/")
            files[table].append(file.model_copy(update={"path": name}))
        return {
            table or ROWS: TableRef(location=f"{self.location}/{table}".rstrip("/"), files=own)
            for table, own in files.items()
        }

    def open(self) -> ParquetSource:
        folder = self.folder()
        self._check(all((folder / file.path).sha256() == file.sha256 for file in self.files))
        where = folder / self.files[0].path if len(self.files) == 1 else folder
        return ParquetSource(where, may_be_empty=True)

    def arrow_schema(self) -> pa.Schema:
        with (Location(self.location) / self.files[0].path).open() as file:
            return plain_schema(pq.read_schema(file))

    def read(self) -> pa.Table:
        return self.open().read()

    def read_all(self) -> Tables:
        return {name: table.read() for name, table in self.tables().items()}

    def blocks(self) -> dict[str, Iterable[pa.Table]]:
        return {name: own.open().blocks() for name, own in self.tables().items() if own.rows}


def write_part(
    blocks: Iterable[pa.Table], schema: pa.Schema, folder: Location, path: str
) -> DataFile:
    rows = write_blocks(blocks, schema, folder / path)
    return DataFile(path=path, sha256=(folder / path).sha256(), rows=rows)


def part_path(table: str, is_database: bool, number: int = 0) -> str:
    return f"{table}/" * is_database + f"part-{number:05}.parquet"


class BoundedRef(TableRef):
    subset: TableRef
    """What training and scoring read: the same rows, or a bounded subset of very many."""


def bounded(whole: TableRef, is_related: bool, seed: int, min_rows: int) -> BoundedRef:
    subset = whole
    if is_related:  # The first shard holds whole families, and the public tables.
        first = [file for file in whole.files if file.path.endswith(part_path(ROWS, False))]
        subset = TableRef(location=whole.location, files=first)
    elif not is_bounded((source := whole.open()).rows, len(source.schema)):
        rows = bounded_subset(source, seed, min_rows)
        subset = TableRef.write({ROWS: rows}, Location(f"{whole.location}-subset"))
    return BoundedRef(**dict(whole), subset=subset)


class Snapshot(BoundedRef):
    """A run's own copy of its source."""

    content: str
    """A digest of the cells, which is the same however the source's files were written."""
    secret: str = Field(repr=False)
    """Another such digest. It is never logged, so only someone who has the source knows it."""
    version: int | None = None
    """The source's own number for this version, where it has one."""
    is_related: bool = False
    """Whether it is a database, a history, or a table with list columns."""
    declared: str | None = None
    """The file with what a SQL source declares, which can hold real values."""
    identifiers: list[str] = []
    """What tells a SQL source from other databases, so that no export goes into it."""

    def declared_schema(self) -> DeclaredSchema | None:
        return DeclaredSchema.load(Location(self.declared)) if self.declared else None


class ModelRef(Reference):
    """A model folder. It counts as whole once its digest has been written beside it."""

    sha256: str

    @classmethod
    def save(cls, engine: "Engine", folder: Location) -> Self:
        folder.remove()
        engine.save(str(folder))
        return cls.seal(folder)

    @classmethod
    def seal(cls, folder: Location) -> Self:
        digest = _folder_digest(folder)
        Location(f"{folder}.sha256").write(digest)
        return cls(location=str(folder), sha256=digest)

    @classmethod
    def find(cls, folder: Location) -> Self | None:
        seal = Location(f"{folder}.sha256")
        if not seal.exists() or (digest := seal.read().decode()) != _folder_digest(folder):
            return None
        return cls(location=str(folder), sha256=digest)

    def checked(self) -> str:
        self._check(_folder_digest(self.folder()) == self.sha256)
        return self.location


def _folder_digest(folder: Location) -> str:
    files = [(file.name, file.sha256()) for file in folder.children()]
    return hashlib.sha256(repr(files).encode()).hexdigest()
