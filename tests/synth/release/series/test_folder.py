"""What a series keeps with the private artifacts, on a disk and on S3, and a release's changes."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from synth.errors import InputError
from synth.release.series import pool as pooling
from synth.release.series.changes import Changes
from synth.release.series.folder import SeriesFolder
from synth.release.series.holdout import HoldoutKey
from synth.release.series.pool import Pool
from synth.storage.location import Location

RELEASE = "20270101T000000Z-abcdef"


def counted(table):
    return Counter(map(repr, table.to_pylist()))


@pytest.mark.parametrize("seed", range(5))
def test_the_changes_are_the_fewest_that_turn_one_table_into_the_other(seed):
    rng = np.random.default_rng(seed)

    def table(rows):
        lists = [[1] * size for size in rng.integers(0, 3, rows)]
        numbers = pa.array(rng.choice([0, np.nan], rows), mask=rng.random(rows) < 0.3)
        kinds = pa.array(rng.choice(["a", "b"], rows)).dictionary_encode()
        return pa.table({"kind": kinds, "number": numbers, "items": lists})

    before, after = table(40), table(50)
    added, removed = Changes.between(before, after)
    assert counted(added) == counted(after) - counted(before)
    assert counted(removed) == counted(before) - counted(after)


def test_a_pool_is_one_bounded_subset_of_the_distinct_rows_in_todays_columns(monkeypatch):
    monkeypatch.setattr(pooling, "MAX_ROWS", 50)
    rows = pa.table({"a": range(200)})
    schemas = {"t": rows.schema}
    at_once = Pool().with_rows({"t": [rows]}, schemas)
    in_turn = Pool().with_rows({"t": [rows[:150]]}, schemas).with_rows({"t": [rows[90:]]}, schemas)
    assert (at_once.rows, len(at_once.rows["t"])) == (in_turn.rows, 50)
    wider = at_once.with_rows({}, {"t": pa.schema({"a": pa.float64(), "b": pa.string()})}).rows["t"]
    assert wider["a"].to_pylist() == at_once.rows["t"]["a"].to_pylist()
    assert wider["b"].null_count == 50


def test_what_is_damaged_is_lost_and_what_is_newer_is_refused(storage):
    folder, key = SeriesFolder(Location(storage)), HoldoutKey(secret="0" * 64, offsets={"t": 2**63})
    assert (folder.key(), folder.state(RELEASE), folder.pool()) == (None, None, Pool())
    pool = Pool([RELEASE], {"t": pa.table({"a": [1]})}, {"t": pa.table({"id": [2]})})
    folder.keep_key(key)
    folder.keep_pool(pool)
    folder.retain([])
    assert (folder.key(), folder.pool()) == (key, pool)

    (folder.location / "keys/t.parquet").write("other bytes")
    assert folder.pool() == Pool([], pool.rows, {})
    (folder.location / "key.json").write("{")
    assert folder.key() is None
    (folder.location / "key.json").write('{"format_version": 2}')
    with pytest.raises(InputError, match="newer"):
        folder.key()
