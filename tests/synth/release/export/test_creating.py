"""Tables that the export creates have what the source declared."""

import pyarrow as pa
import pytest

from synth.release.export.origin import Origin, declared_by_spec
from synth.release.export.translating import translated
from synth.sources.sql import connect
from synth.sources.sql_reflection import reflect
from synth.spec.database import RelatedTable
from tests.databases import engine, run
from tests.exports import Release, ask

SOURCE = """
    CREATE TABLE shops (id INTEGER PRIMARY KEY, code VARCHAR(4) NOT NULL UNIQUE);
    CREATE TABLE sales (
        id INTEGER PRIMARY KEY,
        shop VARCHAR(4) NOT NULL,
        price DECIMAL(6, 2) DEFAULT 9.5 NOT NULL CHECK (price > 0),
        doubled DECIMAL(8, 2) GENERATED ALWAYS AS (price * 2) STORED,
        FOREIGN KEY (shop) REFERENCES shops (code));
    CREATE UNIQUE INDEX one_price ON sales (shop, price);
    INSERT INTO shops VALUES (1, 'a'), (2, 'b');
    INSERT INTO sales (id, shop, price) VALUES (1, 'a', 1.5), (2, 'b', 1.5)
"""


@pytest.mark.parametrize(
    "kind",
    [
        "sqlite",
        "postgres",
        pytest.param("duck", marks=pytest.mark.slow),
        pytest.param("mariadb", marks=pytest.mark.slow),
    ],
)
def test_the_sources_constraints_hold_in_any_dialect(kind, url, request, tmp_path):
    source = request.getfixturevalue(kind)
    run(source, *SOURCE.replace("STORED", "" if kind == "duck" else "STORED").split(";"))
    release = Release.copy_of(source, ["sales", "shops"], tmp_path)
    run(source, "DROP TABLE sales", "DROP TABLE shops")
    release.origin = release.origin.model_copy(update={"identifiers": []})
    for _ in range(2):
        release.export(url)
    run(url, "INSERT INTO sales (id, shop) VALUES (3, 'a')")
    assert ask(url, "SELECT doubled FROM sales ORDER BY id") == [(3,), (3,), (19,)]
    strict = ["PRAGMA foreign_keys = ON"] if url.startswith("sqlite") else []
    for row in ("1, 'a', 2", "4, 'a', 1.5", "4, 'a', -1", "4, 'z', 1", "4, NULL, 1"):
        with pytest.raises(Exception, match=r"(?i)constraint|duplicate|null"):
            run(url, *strict, f"INSERT INTO sales (id, shop, price) VALUES ({row})")


def test_postgres_gets_its_own_types_and_indexes_back(postgres, tmp_path, caplog):
    run(
        postgres,
        "CREATE SCHEMA other",
        "CREATE TYPE mood AS ENUM ('it''s ok', 'sad')",
        "CREATE DOMAIN year AS integer CHECK (VALUE > 1900)",
        "CREATE FUNCTION token() RETURNS text LANGUAGE sql AS 'SELECT ''t'''",
        """CREATE TABLE people (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, feels mood,
            born year, name char(3), tags text[], until date, words tsvector, doc jsonb,
            wait interval, key uuid DEFAULT gen_random_uuid(), secret text DEFAULT token())""",
        "CREATE UNIQUE INDEX few ON people (lower(name)) WHERE born > 2000",
        "CREATE INDEX found ON people USING gin (words)",
        "COMMENT ON TABLE people IS 'private'",
        "CREATE TABLE other.pets (owner bigint REFERENCES people ON DELETE CASCADE DEFERRABLE)",
        """INSERT INTO people VALUES (DEFAULT, 'it''s ok', 1999, 'ab', '{x,"y z"}', 'infinity',
            'a:1 b:2', '{"a": [1]}', '3 days 1 second')""",
        "INSERT INTO other.pets VALUES (1)",
    )
    names, rows = ["people", "other.pets"], "SELECT p::text FROM people p, other.pets"
    release = Release.copy_of(postgres, names, tmp_path)
    with engine(postgres).execution_options(isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql("CREATE DATABASE created")
    staging = postgres.rpartition("/")[0] + "/created"
    release.export(staging)
    assert ask(staging, rows) == ask(postgres, rows)
    assert ask(staging, "SELECT obj_description('people'::regclass)") == [(None,)]
    assert caplog.messages == [
        "'people' is created without the default of 'secret': this database cannot express it."
    ]
    run(postgres, "ALTER TABLE people ALTER secret DROP DEFAULT")
    with connect(postgres) as real, connect(staging) as copy:
        assert reflect(copy, names).model_dump() == reflect(real, names).model_dump()


def test_files_get_a_link_to_a_column_that_is_not_the_key(url, tmp_path):
    linked = {"a": RelatedTable(key=["id"]), "b": RelatedTable(parents={"code": "a(code)"})}
    tables = {"a": pa.table({"id": [1], "code": ["x"]}), "b": pa.table({"code": ["x", None]})}
    Release(tmp_path, tables, Origin(declared=declared_by_spec(linked))).export(url)
    strict = ["PRAGMA foreign_keys = ON"] if url.startswith("sqlite") else []
    with pytest.raises(Exception, match=r"(?i)foreign key"):
        run(url, *strict, "INSERT INTO b VALUES ('y')")


def test_a_link_that_the_rows_do_not_keep_is_left_out_and_named(sqlite, tmp_path, caplog):
    linked = {"a": RelatedTable(key=["id"]), "b": RelatedTable(parents={"a": "a"})}
    tables = {"a": pa.table({"id": [1]}), "b": pa.table({"a": [1, 2]})}
    Release(tmp_path, tables, Origin(declared=declared_by_spec(linked))).export(sqlite)
    assert "without the foreign key from a to 'a'" in caplog.text


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("(kind)::text = ANY ((ARRAY['a'::character varying])::text[])", "\"Kind\" IN ('a')"),
        ("now()", "CURRENT_TIMESTAMP"),
        ("kind ~ '^a'", None),
        ("kind::integer > 1", None),
        ("gone > 1", None),
    ],
)
def test_only_what_means_the_same_is_translated(sql, expected):
    assert translated(sql, "postgresql", "sqlite", ["Kind"]) == expected
