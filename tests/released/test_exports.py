"""A stored schema and a database's claims, of version 1. The files in `exports` never change."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from synth.release.export.origin import Origin
from synth.storage.location import Location
from tests.exports import Release, ask

STORED = Path(__file__).parent / "exports"


def test_a_restored_database_is_still_claimed_and_a_stored_schema_still_creates(tmp_path):
    with closing(sqlite3.connect(tmp_path / "restored.db")) as restored:
        restored.executescript((STORED / "staging-1.sql").read_text())
    origin = Origin.load(Location(STORED / "origin-1.json"))
    release = Release(tmp_path, {"people": pa.table({"id": [3], "age": [50]})}, origin)
    for url in (f"sqlite:///{tmp_path}/restored.db", f"sqlite:///{tmp_path}/new.db"):
        release.export(url)
        assert ask(url, "SELECT * FROM people") == [(3, 50)]
        assert "age > 0" in ask(url, "SELECT sql FROM sqlite_master WHERE name = 'people'")[0][0]
