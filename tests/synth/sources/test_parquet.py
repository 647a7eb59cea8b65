import datetime as dt
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.errors import InputError
from synth.parsing.schema import synthetic_schema
from synth.sources.opening import read_table
from synth.sources.parquet import ParquetSource
from synth.sources.source import SourceChangedError
from synth.sources.writing import write_blocks


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_hive_partitions_become_columns_and_marker_files_are_skipped(tmp_path):
    write(tmp_path / "year=2023/city=S%C3%A3o%20Paulo/a.parquet", x=[1, 2])
    write(tmp_path / "year=2024/city=__HIVE_DEFAULT_PARTITION__/000000_0", x=[3])
    write(tmp_path / "_temporary/0/b.parquet", x=[99])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "year=2023/.a.parquet.crc").write_bytes(b"crc")
    assert read_table(tmp_path).to_pydict() == {
        "x": [1, 2, 3],
        "year": [2023, 2023, 2024],
        "city": ["São Paulo", "São Paulo", None],
    }


def test_a_column_that_only_later_files_have_is_not_lost(tmp_path):
    write(tmp_path / "a.parquet", x=[1], y=[None])
    write(tmp_path / "b.parquet", x=[2], y=["b"], z=[0.5])
    assert read_table(tmp_path).to_pydict() == {"x": [1, 2], "y": [None, "b"], "z": [None, 0.5]}


def test_a_partition_value_keeps_its_zeros_unless_they_only_sort_months(tmp_path):
    write(tmp_path / "zip=00501/month=01/a.parquet", x=[1])
    write(tmp_path / "zip=10001/month=12/a.parquet", x=[2])
    expected = {"x": [1, 2], "zip": ["00501", "10001"], "month": [1, 12]}
    assert read_table(tmp_path).to_pydict() == expected


@pytest.mark.parametrize(
    ("paths", "columns"),
    [
        (["customers.parquet", "orders.parquet"], ["id name city", "id customer amount"]),
        (["customers/part-0.parquet", "orders/part-0.parquet"], ["id at", "id at customer sum"]),
        (["genre.parquet", "media.parquet"], ["id name at by a", "id name at by b"]),
        (["1.parquet", "2.parquet"], ["a b c", "a d e"]),
    ],
)
def test_a_folder_of_different_tables_is_refused_by_name(tmp_path, paths, columns):
    for path, names in zip(paths, columns, strict=True):
        write(tmp_path / path, **{name: [1] for name in names.split()})
    with pytest.raises(InputError, match=f"different tables: {paths[0]} and {paths[1]}"):
        read_table(tmp_path)


def test_parts_of_one_table_may_gain_many_columns(tmp_path):
    write(tmp_path / "day=1/part-0a1f.parquet", a=[1])
    write(tmp_path / "day=2/part-77bc.parquet", a=[2], b=[2], c=[2], d=[2])
    assert read_table(tmp_path)["a"].to_pylist() == [1, 2]


def test_files_that_disagree_on_a_type_are_refused_by_column(tmp_path):
    write(tmp_path / "a.parquet", amount=[1])
    write(tmp_path / "b.parquet", amount=["one"])
    with pytest.raises(InputError, match=r"not one table.*amount"):
        read_table(tmp_path)


def test_pandas_unnamed_index_goes_and_a_named_one_is_a_column(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 9])
    frame.to_parquet(tmp_path / "unnamed.parquet")
    frame.rename_axis("customer").to_parquet(tmp_path / "named.parquet")
    assert read_table(tmp_path / "unnamed.parquet").column_names == ["x"]
    assert list(read_table(tmp_path / "named.parquet").to_pandas()) == ["x", "customer"]


def test_output_keeps_pandas_dtypes_and_no_other_metadata(tmp_path):
    frame = pd.DataFrame({"n": pd.array([2**53 + 1, None], "Int64")})
    frame.attrs = {"query": "MARKER"}
    table = pa.Table.from_pandas(frame)
    field = table.schema.field("n").with_metadata({"comment": "MARKER"})
    schema = pa.schema([field], table.schema.metadata | {b"owner": b"MARKER"})
    pq.write_table(table.cast(schema), tmp_path / "in.parquet")

    source = read_table(tmp_path / "in.parquet")
    write_blocks([source], synthetic_schema(source.schema), tmp_path / "out.parquet")

    written = pq.read_schema(tmp_path / "out.parquet")
    assert written.metadata[b"synthetic"] == b"true"
    assert "MARKER" not in repr(written.metadata) + repr(written.field("n").metadata)
    assert json.loads(written.metadata[b"pandas"])["index_columns"] == []
    assert pd.read_parquet(tmp_path / "out.parquet")["n"].tolist() == [2**53 + 1, pd.NA]


@pytest.mark.parametrize(("year", "unit"), [(2024, "ns"), (9999, "us")])
def test_sparks_old_timestamps_do_not_wrap_round(tmp_path, year, unit):
    table = pa.table({"until": [dt.datetime(year, 12, 31)]})
    path = tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(path)["until"].equals(table["until"].cast(pa.timestamp(unit)))


def test_glob_characters_in_a_path_are_literal(tmp_path):
    write(tmp_path / "a[1]::*/t.parquet", x=[1])
    assert read_table(tmp_path / "a[1]::*").num_rows == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.parquet", "does not exist"),
        ("empty.parquet", "no rows"),
        ("cut.parquet", "truncated"),
        ("mixed", "all Parquet files, or all files named"),
        ("notes.txt", "not a Parquet file"),
        ("twice.parquet", "two columns 'x'"),
        ("wide.parquet", "50,000,000 rows, 1,000 columns"),
        ("folder", "no Parquet files"),
        ("lake", "holds a Delta table"),
    ],
)
def test_unusable_sources_are_refused_with_the_cause(tmp_path, name, cause):
    write(tmp_path / "empty.parquet", x=pa.array([], pa.int64()))
    write(tmp_path / "wide.parquet", **{f"c{i}": [1] for i in range(1001)})
    whole = write(tmp_path / "lake/t/a.parquet", x=range(100)).read_bytes()
    write(tmp_path / "lake/t/_delta_log/0.checkpoint.parquet", x=[1])
    (tmp_path / "cut.parquet").write_bytes(whole[:-20])
    write(tmp_path / "mixed/a.parquet", x=[1]).with_name("b.csv").write_text("x\n1\n")
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "folder").mkdir()
    pq.write_table(pa.table([[1], [2]], names=["x", "x"]), tmp_path / "twice.parquet")
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name)


def test_an_error_does_not_show_a_partitions_value(tmp_path):
    (tmp_path / "patient=MARKER").mkdir()
    (tmp_path / "patient=MARKER/part.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"part\.parquet") as error:
        read_table(tmp_path)
    assert "MARKER" not in str(error.value)


def test_a_source_rewritten_between_two_files_is_not_read_as_a_mixture(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.parquet", version=[1])
    blocks = ParquetSource(tmp_path).blocks()
    next(blocks)
    for name in "ab":
        write(tmp_path / f"{name}.parquet", version=[2])
    with pytest.raises(SourceChangedError):
        list(blocks)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = write(tmp_path / "t.parquet", x=[1])

    def blocks():
        yield pa.table({"x": [2]})
        raise RuntimeError

    with pytest.raises(RuntimeError):
        write_blocks(blocks(), pa.schema({"x": pa.int64()}), path)
    assert read_table(tmp_path).to_pydict() == {"x": [1]}
    assert list(tmp_path.iterdir()) == [path]


def test_a_table_past_the_limit_is_refused_from_its_footer(tmp_path):
    file = tmp_path / "long.parquet"
    pq.write_table(pa.table({"a": pa.nulls(50_000_001)}), file)
    with file.open("r+b") as stream:  # Had a row been read, the error would be about damage.
        stream.write(b"PAR1" + bytes(200))
    with pytest.raises(InputError, match="50,000,001 rows"):
        ParquetSource(file)


def test_chosen_columns_are_read_by_their_whole_name(tmp_path):
    (tmp_path / "k=1").mkdir()
    pq.write_table(pa.table({"a": [1], "a.b": [2], "": [3]}), tmp_path / "k=1/x.parquet")
    for name, value in {"a": 1, "a.b": 2, "": 3, "k": 1}.items():
        assert ParquetSource(tmp_path).read([name]).to_pydict() == {name: [value]}


@pytest.mark.parametrize(
    ("folder", "columns"),
    [
        ("k=MARKER", {"x": [1], "rare": [1]}),
        ("k=MARKER", {"x": [1.5]}),
        ("k=b/rare=MARKER", {"x": [1]}),
    ],
    ids=["column", "type", "partition key"],
)
def test_without_inferring_no_file_changes_the_schema(tmp_path, folder, columns):
    write(tmp_path / "k=a/1.parquet", x=[1])
    write(tmp_path / "k=a/empty.parquet")
    assert read_table(tmp_path, infer_types=False).to_pydict() == {"x": [1], "k": ["a"]}
    write(tmp_path / folder / "2.parquet", **columns)
    with pytest.raises(InputError, match="differ in their columns") as error:
        read_table(tmp_path, infer_types=False)
    assert "MARKER" not in str(error.value)
