import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from synth.dataset import subset
from synth.dataset.subset import bounded_subset, is_bounded
from synth.sources.parquet import ParquetSource

ROWS, BOUND = 200_000, 5_000


@pytest.fixture(autouse=True)
def small_bound(monkeypatch):
    monkeypatch.setattr(subset, "MAX_ROWS", BOUND)


def big_table():
    """Sorted by `id`, with a class of 30 rows at its very end and one of 3 rows at its start."""
    kinds = ["secret"] * 3 + ["common"] * (ROWS - 33) + ["rare"] * 30
    flag = np.arange(ROWS) % 25_000 == 7
    coded = pa.array([f"v{i // 2}" for i in range(ROWS)]).dictionary_encode()
    return pa.table({"id": np.arange(ROWS), "kind": kinds, "flag": flag, "coded": coded})


def test_a_subset_spans_the_source_and_keeps_its_rare_classes():
    rows = bounded_subset(big_table(), seed=0, min_rows=5)
    assert BOUND < len(rows) <= 1.02 * BOUND
    assert is_bounded(len(rows), rows.num_columns)
    tenths = np.bincount(rows["id"].to_numpy() * 10 // ROWS)
    assert abs(tenths / len(rows) - 0.1).max() < 0.02
    assert rows["kind"].to_pylist().count("rare") == 20
    assert "secret" not in rows["kind"].to_pylist()
    assert pc.sum(rows["flag"]).as_py() == 8


def test_row_groups_change_nothing_and_no_unsampled_level_comes_along(tmp_path):
    table = big_table()
    pq.write_table(table, tmp_path / "big.parquet", row_group_size=70_000)
    rows = bounded_subset(ParquetSource(tmp_path / "big.parquet"), seed=0, min_rows=5)
    assert rows.to_pydict() == bounded_subset(table, seed=0, min_rows=5).to_pydict()
    assert rows["id"] != bounded_subset(table, seed=1, min_rows=5)["id"]
    assert set(rows["coded"].chunk(0).dictionary.to_pylist()) == set(rows["coded"].to_pylist())


def test_a_column_of_very_many_rare_classes_cannot_swamp_the_subset():
    table = big_table().append_column("tail", pa.array(np.maximum(np.arange(ROWS), 191_000) // 10))
    rows = bounded_subset(table, seed=0, min_rows=5)
    assert len(rows) <= 1.02 * BOUND
    assert rows["kind"].to_pylist().count("rare") == 20


def test_a_small_table_is_used_whole():
    table = big_table().slice(0, BOUND)
    assert bounded_subset(table, seed=0, min_rows=5) == table
