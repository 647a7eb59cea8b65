"""What tasks hand each other in place of rows and weights: a location and a digest."""

import hashlib
from collections.abc import Iterable
from typing import Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from synth.errors import SynthError
from synth.release.manifest import DataFile
from synth.storage.location import Location
from synth.tables import Source, bounded_subset, is_bounded, write_blocks


class Reference(BaseModel):
    model_config = ConfigDict(frozen=True)

    location: str

    def _check(self, is_unchanged: bool) -> None:
        if not is_unchanged:
            raise SynthError(f"{self.location} changed during the run. Run again.")


class TableRef(Reference):
    """A folder of Parquet files."""

    files: list[DataFile]

    @classmethod
    def write(cls, blocks: Iterable[pa.Table], schema: pa.Schema, folder: Location) -> Self:
        return cls(location=str(folder), files=[write_part(blocks, schema, folder, 0)])

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def open(self) -> Source:
        folder = Location(self.location)
        if not folder.exists():
            raise SynthError(
                f"This worker cannot see {folder}. Set SYNTH_ARTIFACTS to storage that all share."
            )
        self._check(all((folder / file.path).sha256() == file.sha256 for file in self.files))
        return Source(folder)

    def read(self) -> pa.Table:
        return self.open().read()


def write_part(
    blocks: Iterable[pa.Table], schema: pa.Schema, folder: Location, number: int
) -> DataFile:
    file = folder / f"part-{number:05}.parquet"
    rows = write_blocks(blocks, schema, file)
    return DataFile(path=file.name, sha256=file.sha256(), rows=rows)


class BoundedRef(TableRef):
    subset: TableRef
    """What training and scoring read: the same rows, or a bounded subset of very many."""


def bounded(whole: TableRef, seed: int, min_rows: int) -> TableRef:
    source = whole.open()
    if is_bounded(source.rows, len(source.schema)):
        return whole
    rows = bounded_subset(source, seed, min_rows)
    return TableRef.write([rows], rows.schema, Location(f"{whole.location}-subset"))


class Snapshot(BoundedRef):
    """A run's own copy of its source."""

    content: str
    """A digest of the cells, which is the same however the source's files were written."""


class ModelRef(Reference):
    """A model folder. It counts as whole once its digest has been written beside it."""

    sha256: str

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
        self._check(_folder_digest(Location(self.location)) == self.sha256)
        return self.location


def _folder_digest(folder: Location) -> str:
    files = [(file.name, file.sha256()) for file in folder.children()]
    return hashlib.sha256(repr(files).encode()).hexdigest()
