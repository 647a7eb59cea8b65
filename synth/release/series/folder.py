"""A table's series, as it is kept with the private artifacts. One run holds it at a time.

key.json                           the holdout's key, written before anything is fitted
states/ID/state.json               a release's state, written before the release is published
states/ID/people.parquet           the keyed digests of that state
pool.json, pooled/, keys/          what was published; each file only grows, and pool.json is last

What is missing or damaged counts as lost. What a newer version wrote is refused, and left alone.
"""

import json
import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from synth.errors import InputError
from synth.release.manifest import Document, ReleaseId
from synth.release.series.census import Census
from synth.release.series.holdout import HoldoutKey
from synth.release.series.pool import Pool
from synth.release.series.state import State
from synth.sources.writing import write_blocks
from synth.storage.location import Location

log = logging.getLogger(__name__)
D = TypeVar("D", bound=Document)


class _PoolIndex(Document):
    releases: list[ReleaseId] = []
    rows: list[str] = []
    keys: list[str] = []


class SeriesFolder:
    def __init__(self, location: Location) -> None:
        self.location = location

    def key(self) -> HoldoutKey | None:
        return _read(HoldoutKey, self.location / "key.json")

    def keep_key(self, key: HoldoutKey) -> None:
        key.write(self.location / "key.json")

    def state(self, release_id: str) -> tuple[State, Census] | None:
        folder = self.location / "states" / release_id
        state, people = _read(State, folder / "state.json"), _table(folder / "people.parquet")
        if state is None or people is None:
            return None
        return state, Census(people, state.cells, state.sketch)

    def keep_state(self, release_id: str, state: State, census: Census) -> None:
        folder = self.location / "states" / release_id
        write_blocks([census.people], census.people.schema, folder / "people.parquet")
        (folder / "state.json").write(state.model_dump_json())

    def retain(self, release_ids: Collection[str]) -> None:
        """Delete the state of every other release, and what a killed run was writing."""
        for folder in (self.location / "states").children():
            if folder.name not in release_ids:
                folder.remove()
        self.location.remove_unfinished()

    def pool(self) -> Pool:
        """If a file is lost it names no release, so that all which are stored are read again."""
        index = _read(_PoolIndex, self.location / "pool.json") or _PoolIndex()
        rows, keys = self._tables("pooled", index.rows), self._tables("keys", index.keys)
        is_whole = len(rows) + len(keys) == len(index.rows) + len(index.keys)
        return Pool(index.releases if is_whole else [], rows, keys)

    def keep_pool(self, pool: Pool) -> None:
        parts: Mapping[str, Mapping[str, pa.Table]] = {"pooled": pool.rows, "keys": pool.keys}
        for part, tables in parts.items():
            for name, table in tables.items():
                write_blocks([table], table.schema, self.location / part / f"{name}.parquet")
        index = _PoolIndex(releases=pool.releases, rows=list(pool.rows), keys=list(pool.keys))
        index.write(self.location / "pool.json")

    def _tables(self, part: str, names: list[str]) -> dict[str, pa.Table]:
        found = {name: _table(self.location / part / f"{name}.parquet") for name in names}
        return {name: table for name, table in found.items() if table is not None}


def _read(kind: type[D], file: Location) -> D | None:
    try:
        return kind.read(file)
    except InputError:
        if _is_newer(file):
            raise
        log.warning("%s is damaged.", file)
        return None


def _is_newer(file: Location) -> bool:
    with suppress(ValueError, KeyError, TypeError):
        return bool(json.loads(file.read())["format_version"] > 1)
    return False


def _table(file: Location) -> pa.Table | None:
    """The bytes are fetched first, so that a store's outage is not taken for damage."""
    if not file.exists():
        return None
    content = pa.BufferReader(file.read())
    try:
        return pq.ParquetFile(content, page_checksum_verification=True).read()
    except (pa.ArrowException, OSError):
        log.warning("%s is damaged.", file)
        return None
