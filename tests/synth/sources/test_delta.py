import pyarrow as pa
import pytest

from synth.errors import InputError
from synth.sources.opening import open_source

deltalake = pytest.importorskip("deltalake")


def test_only_live_rows_are_read_and_always_in_one_order(tmp_path):
    for start in range(0, 40, 10):
        rows = pa.table({"n": range(start, start + 10), "zip": ["00501", "10001"] * 5})
        deltalake.write_deltalake(tmp_path, rows, mode="append", partition_by=["zip"])
    deltalake.DeltaTable(tmp_path).delete("n >= 25")
    source = open_source(tmp_path)
    assert (source.version, source.rows, source.schema) == (4, 25, rows.schema)
    assert source.read().sort_by("n").to_pydict() == {
        "n": list(range(25)),
        "zip": (["00501", "10001"] * 13)[:25],
    }
    assert all(open_source(tmp_path).read() == source.read() for _ in range(5))


def test_a_damaged_log_is_refused(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1]}))
    next((tmp_path / "_delta_log").glob("*.json")).write_text("{MARKER")
    with pytest.raises(InputError, match="cannot be read as a Delta table") as error:
        open_source(tmp_path)
    assert "MARKER" not in str(error.value)
