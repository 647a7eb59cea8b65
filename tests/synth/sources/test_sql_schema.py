import datetime as dt
import math
from pathlib import Path

import pyarrow as pa
import pytest

from synth.dataset.opening import declared_schema
from synth.errors import InputError
from synth.sources.sql import SqlReader, connect
from synth.sources.sql_reflection import reflect
from synth.sources.sql_schema import DeclaredSchema
from synth.storage.location import Location
from tests.databases import KINDS, run

RELEASED = Path(__file__).parents[2] / "released" / "schema-1.json"


def reflected(url):
    with connect(url) as connection:
        return reflect(connection)


def opened(url, names):
    with connect(url) as connection:
        reader = SqlReader(connection, names)
        return {name: reader.table(name, may_be_empty=True) for name in names}


def read(url, *names):
    sources = opened(url, names)
    return {name: source.read() for name, source in sources.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_database_declares(kind, request):
    url = request.getfixturevalue(kind)
    stored = "VIRTUAL" if kind == "duck" else "STORED"
    run(
        url,
        "CREATE TABLE users (id INT PRIMARY KEY, code VARCHAR(8) NOT NULL UNIQUE, "
        f"n INT DEFAULT 3 CHECK (n > 0), twice INT GENERATED ALWAYS AS (n * (2)) {stored})",
        "CREATE TABLE visits (who VARCHAR(8), day DATE, FOREIGN KEY (who) REFERENCES users (code))",
        "CREATE UNIQUE INDEX once ON visits (who, day)",
        "INSERT INTO users (id, code) VALUES (1, 'a')",
    )
    users, visits = reflected(url).tables.values()
    assert users.unique_sets == [["id"], ["code"]]
    assert visits.unique_sets == [["who", "day"]]
    assert [column.nullable for column in users.columns] == [False, False, True, True]
    assert users.column("code").length == (None if kind == "duck" else 8)
    assert users.column("n").default == "3"
    assert users.column("twice").generated.translate(dict.fromkeys(b"`() ")) == "n*2"
    assert [check.sql.translate(dict.fromkeys(b"`() ")) for check in users.checks] == ["n>0"]
    (link,) = visits.foreign_keys
    assert (link.columns, link.parent, link.parent_columns) == (["who"], "users", ["code"])
    tables = read(url, "users", "visits")
    assert tables["users"].to_pylist() == [{"id": 1, "code": "a", "n": 3, "twice": 6}]
    assert tables["visits"] == pa.schema({"who": pa.string(), "day": pa.date32()}).empty_table()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_index_keeps_its_expressions_and_its_predicate(kind, request):
    url = request.getfixturevalue(kind)
    run(
        url,
        "CREATE TABLE t (a TEXT, n INT)",
        "CREATE UNIQUE INDEX i ON t (lower(a), n) WHERE n > 3",
    )
    table = reflected(url).tables["t"]
    (index,) = table.indexes
    assert (index.columns, index.expressions) == ([None, "n"], ["lower(a)", "n"])
    assert index.where.strip("()") == "n > 3"
    assert not table.unique_sets


@pytest.mark.parametrize("kind", ["postgres", "duck"])
def test_tables_of_several_schemas(kind, request):
    url = request.getfixturevalue(kind)
    run(
        url,
        "CREATE SCHEMA other",
        "CREATE TABLE t (a INT); CREATE TABLE other.t (b INT PRIMARY KEY)",
        "CREATE TABLE other.u (b INT REFERENCES other.t (b)); INSERT INTO other.t VALUES (1)",
    )
    tables = reflected(url).tables
    assert list(tables) == ["t", "other.t", "other.u"]
    assert tables["other.u"].foreign_keys[0].parent == "other.t"
    assert read(url, "t", "other.t")["other.t"].to_pydict() == {"b": [1]}


def test_a_link_from_another_schema_into_the_default_one(postgres):
    run(
        postgres,
        "CREATE SCHEMA other; CREATE TABLE t (a INT PRIMARY KEY); CREATE TABLE other.t ()",
        "CREATE TABLE other.u (a INT REFERENCES public.t)",
    )
    assert reflected(postgres).tables["other.u"].foreign_keys[0].parent == "t"


def test_a_partitioned_table_stands_for_its_partitions(postgres):
    run(
        postgres,
        "CREATE TABLE users (id INT PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE old PARTITION OF users FOR VALUES FROM (0) TO (9) PARTITION BY RANGE (id)",
        "CREATE TABLE oldest PARTITION OF old DEFAULT",
        "CREATE TABLE recent PARTITION OF users DEFAULT",
        "CREATE TABLE logins (who INT REFERENCES users) PARTITION BY HASH (who)",
        "CREATE TABLE logins_0 PARTITION OF logins FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        "CREATE TABLE gifts (who INT REFERENCES recent)",
    )
    tables = reflected(postgres).tables
    parents = {name: [link.parent for link in own.foreign_keys] for name, own in tables.items()}
    assert parents == {"users": [], "logins": ["users"], "gifts": ["users"]}


def test_an_inherited_row_is_read_once_by_the_nearest_named_table(postgres):
    run(
        postgres,
        "CREATE TABLE a (n INT); CREATE TABLE part () INHERITS (a)",
        "CREATE TABLE wide (x INT) INHERITS (a); CREATE TABLE wide_part () INHERITS (wide)",
        "INSERT INTO a VALUES (1); INSERT INTO part VALUES (2)",
        "INSERT INTO wide VALUES (3); INSERT INTO wide_part VALUES (4)",
    )

    def rows(*names):
        return [sorted(table["n"].to_pylist()) for table in read(postgres, *names).values()]

    assert list(reflected(postgres).tables) == ["a", "wide"]
    assert rows("a", "wide") == [[1, 2], [3, 4]]
    assert rows("a") == [[1, 2, 3, 4]]
    assert rows("a", "public.part") == [[1, 3, 4], [2]]


def test_postgresqls_rarer_types_and_values(postgres):
    run(
        postgres,
        "CREATE TYPE mood AS ENUM ('low', 'high'); CREATE DOMAIN age AS SMALLINT CHECK (VALUE > 0)",
        "CREATE TABLE t (moods mood[], age age, x NUMERIC(5, 2), day DATE, at TIMESTAMPTZ, "
        "span INT4RANGE, spot POINT, words TSVECTOR, empty INT[], docs JSONB[], doc JSONB)",
        "INSERT INTO t VALUES ('{low}', 3, 'NaN', 'infinity', '-infinity', '[1,)', '(1,2)', 'a:1', "
        "'{}', '{1}', 'null')",
    )
    sources = opened(postgres, ["t"])
    table, schema = sources["t"].read(), declared_schema(sources)
    (row,) = table.to_pylist()
    assert math.isnan(row.pop("x"))
    assert row == {
        "moods": ["low"],
        "age": 3,
        "day": dt.date.max,
        "at": dt.datetime.min.replace(tzinfo=dt.UTC),
        "span": "[1,)",
        "spot": "(1,2)",
        "words": "'a':1",
        "empty": [],
        "docs": ["1"],
        "doc": "null",
    }
    assert (table["age"].type, table["empty"].type) == (pa.int16(), pa.list_(pa.int32()))
    assert [own.name for own in schema.tables["t"].columns if own.has_infinity] == ["day", "at"]
    assert schema.enums == {"mood": ["low", "high"]}
    assert schema.domains["age"].type == "smallint"


def test_the_first_stored_version_opens(tmp_path):
    schema = DeclaredSchema.load(Location(RELEASED))
    assert schema.tables["t"].column("age").domain_checks[0].sql == "(VALUE > 0)"
    schema.save(copy := Location(tmp_path / "schema.json"))
    assert DeclaredSchema.load(copy) == schema
    copy.write('{"version": 2, "dialect": "MARKER"}')
    with pytest.raises(InputError, match="later") as error:
        DeclaredSchema.load(copy)
    assert "MARKER" not in str(error.value)


def test_an_ip_address_is_read_as_it_is_shown(postgres):
    run(postgres, "CREATE TABLE t (ip INET, ips INET[])")
    run(postgres, "INSERT INTO t VALUES ('10.1.2.3', '{::1,NULL,10.0.0.1/8}'), (NULL, '{}')")
    assert read(postgres, "t")["t"].to_pydict() == {
        "ip": ["10.1.2.3", None],
        "ips": [["::1", None, "10.0.0.1/8"], []],
    }
