"""What tasks hand each other in place of rows and weights: a location and a digest."""

import hashlib
from collections.abc import Iterable
from typing import Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from synth.errors import SynthError
from synth.store.location import Location
from synth.tables import read_table, write_blocks


class Reference(BaseModel):
    model_config = ConfigDict(frozen=True)

    location: str
    sha256: str

    def _check(self, found: str) -> None:
        if found != self.sha256:
            raise SynthError(f"{self.location} changed during the run. Run again.")


class TableRef(Reference):
    rows: int

    @classmethod
    def write(cls, blocks: Iterable[pa.Table], schema: pa.Schema, file: Location) -> Self:
        rows = write_blocks(blocks, schema, file)
        return cls(location=str(file), sha256=file.sha256(), rows=rows)

    def read(self) -> pa.Table:
        file = Location(self.location)
        if not file.exists():
            raise SynthError(
                f"This worker cannot see {file}. Set SYNTH_ARTIFACTS to storage that all share."
            )
        self._check(file.sha256())
        return read_table(file)


class Snapshot(TableRef):
    """A run's own copy of its source."""

    content: str
    """A digest of the cells, which is the same however the source's files were written."""


class ModelRef(Reference):
    """A model folder. It counts as whole once its digest has been written beside it."""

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
        self._check(_folder_digest(Location(self.location)))
        return self.location


def _folder_digest(folder: Location) -> str:
    files = [(file.name, file.sha256()) for file in folder.children()]
    return hashlib.sha256(repr(files).encode()).hexdigest()
