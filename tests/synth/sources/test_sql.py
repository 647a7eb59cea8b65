import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest

from synth.errors import InputError, OutageError
from synth.sources.opening import open_source
from synth.spec.source import SourceOptions
from synth.spec.table import TableSpec
from tests.databases import run


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(request.param)


def read(url, **keys):
    return open_source(url, SourceOptions.parse(keys)).read()


def test_a_table_has_its_declared_types_and_its_keys_order(url):
    run(
        url,
        "CREATE TABLE t (id TEXT PRIMARY KEY, n BIGINT, ok BOOLEAN, day DATE, at TIMESTAMP)",
        "INSERT INTO t VALUES ('b', NULL, true, '2024-02-29', '2024-02-29 10:30:00')",
        "INSERT INTO t VALUES ('a', NULL, false, NULL, NULL)",
    )
    assert read(url, table="t") == pa.table(
        {
            "id": ["a", "b"],
            "n": pa.nulls(2, pa.int64()),
            "ok": [False, True],
            "day": [None, dt.date(2024, 2, 29)],
            "at": [None, dt.datetime(2024, 2, 29, 10, 30)],
        }
    )


def test_a_name_stays_a_name_and_a_query_stays_as_written(url):
    odd = 'a.b"; DROP TABLE t; -- %s'
    quoted = '"' + odd.replace('"', '""') + '"'
    run(url, f"CREATE TABLE {quoted} ({quoted} INT)", f"INSERT INTO {quoted} VALUES (7)")
    assert read(url, table=odd).to_pydict() == {odd: [7]}
    assert read(url, query="SELECT '5% :x' AS t;").to_pydict() == {"t": ["5% :x"]}


def test_a_query_cannot_write(url):
    run(url, "CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
    with pytest.raises(InputError):
        read(url, query="DELETE FROM t RETURNING n")
    assert read(url, table="t")["n"].to_pylist() == [1]


def test_a_type_is_decided_over_all_batches(url, monkeypatch):
    monkeypatch.setattr("synth.sources.sql._BATCH_CELLS", 1)
    run(url, "CREATE TABLE t (x FLOAT)", "INSERT INTO t VALUES (NULL), (1), (2.5)")
    assert read(url, query="SELECT x FROM t") == pa.table({"x": [None, 1.0, 2.5]})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "needs `table` or `query`.*choose from orders"),
        ({"table": "order"}, "did you mean 'orders'"),
        ({"table": "orders"}, "no rows"),
        ({"query": "SELECT nope FROM orders"}, "nope"),
        ({"query": "SELECT 1 AS a, 2 AS a"}, "two columns 'a'"),
        ({"table": "orders", "query": "SELECT 1"}, "not both"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(url, keys, cause):
    run(url, "CREATE TABLE orders (n INT)")
    with pytest.raises(InputError, match=cause):
        read(url, **keys)


def test_sqlite_columns_may_hold_what_they_were_not_declared_for(sqlite):
    run(
        sqlite,
        "CREATE TABLE t (n INTEGER, day DATE, at DATETIME, price NUMERIC(10, 2))",
        "INSERT INTO t VALUES (1, '31.01.2024', 1700000000, 2), ('N/A', NULL, NULL, 2.5)",
    )
    assert read(sqlite, table="t").to_pydict() == {
        "n": ["1", "N/A"],
        "day": ["31.01.2024", None],
        "at": [1700000000, None],
        "price": [2.0, 2.5],
    }


def test_a_missing_sqlite_file_is_not_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read("sqlite:///shop.db", table="t")
    assert not list(tmp_path.iterdir())


def test_postgresqls_own_types(postgres):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    run(
        postgres,
        "CREATE TABLE t (n INT, price NUMERIC(9, 2), free NUMERIC, at TIMESTAMPTZ, id UUID, "
        "doc JSONB, tags TEXT[], took INTERVAL)",
        f"""INSERT INTO t VALUES (1, 2.5, 12345678901234567890, '2024-01-01 00:00+00', '{uuid}',
        '{{"k": 1}}', '{{a}}', '1 hour')""",
    )
    assert read(postgres, table="public.t") == pa.table(
        {
            "n": pa.array([1], pa.int32()),
            "price": pa.array([Decimal("2.50")], pa.decimal128(9, 2)),
            "free": pa.array([Decimal(12345678901234567890)], pa.decimal128(38, 0)),
            "at": pa.array([dt.datetime(2024, 1, 1)], pa.timestamp("us", "UTC")),
            "id": [uuid],
            "doc": pa.array(['{"k": 1}'], pa.json_()),
            "tags": [["a"]],
            "took": [dt.timedelta(hours=1)],
        }
    )


@pytest.mark.parametrize("infer_types", [True, False])
@pytest.mark.parametrize("keys", [{"table": "t"}, {"query": "SELECT * FROM t"}])
def test_json_is_text_whatever_it_holds(postgres, keys, infer_types):
    run(
        postgres,
        "CREATE TABLE t (list JSONB, number JSON, word JSONB)",
        """INSERT INTO t VALUES ('[1, 2]', '1', '"a"'), ('[]', '2.5', NULL)""",
    )
    table = open_source(postgres, SourceOptions.parse(keys), infer_types=infer_types).read()
    assert table.to_pydict() == {
        "list": ["[1, 2]", "[]"],
        "number": ["1", "2.5"],
        "word": ['"a"', None],
    }
    assert set(table.schema.types) == {pa.json_()}


def test_declared_types_alone_read_a_sound_table_as_inferring_does(url):
    is_sqlite = url.startswith("sqlite")
    run(
        url,
        "CREATE TABLE t (n INT, x FLOAT, price NUMERIC(12, 9), ok BOOLEAN, day DATE, at TIMESTAMP, "
        f"word TEXT, bytes {'BLOB' if is_sqlite else 'BYTEA, zoned TIMESTAMPTZ, hour TIME'})",
        "INSERT INTO t VALUES (-7, 1e-20, 0.00000001, true, '0099-02-28', '2024-02-29 10:30:00.5', "
        + (
            "'é', x'ff00')" if is_sqlite else r"'é', '\xff00', '2024-01-01 00:00+00', '10:30:00.5')"
        ),
        "INSERT INTO t (n) VALUES (NULL)",
    )
    declared = open_source(url, SourceOptions(table="t"), infer_types=False).read()
    assert declared == read(url, table="t")


def test_with_declared_types_alone_a_few_misfits_are_null_and_many_are_refused(sqlite, caplog):
    run(sqlite, "CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (1), ('MARKER'), (2)")
    table = open_source(sqlite, SourceOptions(table="t"), infer_types=False).read()
    assert table["n"].to_pylist() == [1, None, 2]
    run(sqlite, "INSERT INTO t VALUES (2.5), ('MARKER')")
    with pytest.raises(InputError, match="most cells of 'n'") as error:
        open_source(sqlite, SourceOptions(table="t"), infer_types=False)
    assert "count as null" in caplog.text
    assert "MARKER" not in f"{caplog.text} {error.value}"


def test_no_error_shows_a_cell_or_the_password(postgres):
    run(postgres, "CREATE TABLE t (x TEXT)", "INSERT INTO t VALUES ('MARKER')")
    with pytest.raises(InputError, match="InvalidTextRepresentation") as bad_cell:
        read(postgres, query="SELECT x::int FROM t")
    with pytest.raises(OutageError, match="authentication failed") as refused:
        open_source(postgres, SourceOptions(table="t"), password="wrong-MARKER")
    assert "MARKER" not in f"{bad_cell.value} {refused.value}"


@pytest.mark.parametrize(
    "source",
    [
        "postgresql+psycopg://me:MARKER@host/db",
        "postgresql://me:MAR/KER@host/db",
        "postgresql://me@host/db?sslmode=require&password=MARKER",
    ],
)
def test_a_password_in_the_spec_is_refused(source):
    with pytest.raises(InputError, match="password") as error:
        TableSpec.parse({"source": source})
    assert "KER" not in str(error.value)
