"""The judge is the database itself: every sampled row is inserted into the source's own schema."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa
from faker import Faker

from prefect_synth.tasks.expectations.declared import declared_suite
from synth.dataset.folding import ROWS
from synth.dataset.opening import declared_schema, open_tables
from synth.fitting.declared.reading import read_declared
from synth.sources.sql import connect
from synth.sources.sql_reflection import reflect
from synth.spec.table import TableSpec
from synth.synthesizer.engine import Engine
from tests.databases import engine as database
from tests.databases import run

DAY = dt.date(2024, 1, 1)
SECRET = "zebedee@hidden.org"


def insert(url, name, rows, skipped=()):
    names = [column for column in rows[0] if column not in skipped]
    marks = ", ".join(["?" if url.startswith("sqlite") else "%s"] * len(names))
    is_sqlite = url.startswith("sqlite")
    cells = [
        tuple(
            str(c) if is_sqlite and isinstance(c, dt.date | Decimal) else c
            for c in map(r.get, names)
        )
        for r in rows
    ]
    with database(url).begin() as connection:
        connection.exec_driver_sql(
            f"INSERT INTO {name} ({', '.join(names)}) VALUES ({marks})", cells
        )


def reload(url, name, table, skipped=()):
    run(url, f"DELETE FROM {name}")
    insert(url, name, table.to_pylist(), skipped)


def fitted(url, **keys):
    spec = TableSpec.parse({"source": url, **keys})
    sources = open_tables(spec, DAY)
    tables = {name: source.read() for name, source in sources.items()}
    return Engine(spec).fit(tables, declared=declared_schema(sources))


def flat(url, **keys):
    """A model that knows of no link between columns, so that only the schema keeps them."""
    return fitted(url, **{"table": "t", "model": "independent", "relations": False} | keys)


def members(rng, count=600):
    faker = Faker()
    faker.seed_instance(0)
    for at in range(count):
        start, low = DAY + dt.timedelta(int(rng.integers(300))), int(rng.integers(1, 50))
        state = "open" if rng.random() < 0.5 else "closed"
        yield {
            "id": at + 1,
            "email": f"{faker.first_name().lower()[:5]}{at}@m.org",
            "name": f"{faker.first_name()[:4]} {faker.last_name()[:4]}",
            "country": rng.choice(["DE", "FR"])
            if at % 6
            else "".join(rng.choice(list("GHIJKLMNOPQRSTUV"), 2)),
            "plan": ["free", "paid"][at % 2] if at > 19 else f"old{at // 4}",
            "state": state,
            "started": start,
            "ended": None if state == "open" else start + dt.timedelta(int(rng.integers(1, 90))),
            "net": low,
            "tax": (tax := int(rng.integers(9))),
            "gross": low + tax,
            "bio": faker.sentence(12),
            "seat": at + 1,
        }


@pytest.mark.parametrize(
    "kind", ["sqlite", "postgres", pytest.param("mariadb", marks=pytest.mark.slow)]
)
def test_a_table_keeps_all_that_it_declares(kind, request, tmp_path, caplog):
    url = request.getfixturevalue(kind)
    plans = ", ".join(f"'{one}'" for one in ["free", "paid", *(f"old{at}" for at in range(5))])
    run(
        url,
        f"""CREATE TABLE t (id INT PRIMARY KEY,
        email VARCHAR(18) NOT NULL UNIQUE CHECK (email LIKE '%@%' AND email <> '{SECRET}'),
        name VARCHAR(9) NOT NULL, country CHAR(2) CHECK (country = upper(country)),
        plan VARCHAR(9) CHECK (plan IN ({plans})), state VARCHAR(9), started DATE, ended DATE,
        net INT, tax INT, gross INT, bio TEXT NOT NULL CHECK (length(bio) >= 10), seat INT UNIQUE,
        twice INT GENERATED ALWAYS AS (net * 2 + tax) STORED,
        CHECK (ended > started), CHECK (gross = net + tax),
        CHECK ((state = 'open') = (ended IS NULL)))""",
    )
    insert(url, "t", list(members(np.random.default_rng(0))))
    flat(url).save(tmp_path / "model")
    table = Engine.load(tmp_path / "model").sample(900, seed=0)[ROWS]
    reload(url, "t", table, ["twice"])
    rows = table.to_pandas()
    assert (rows.twice == 2 * rows.net + rows.tax).all()
    assert rows.email.str.len().max() <= 18
    assert rows.name.str.len().max() <= 9
    assert set(rows.country) == {"DE", "FR", "?"}
    assert set(rows.plan) == {"free", "paid"}
    assert "not kept" not in caplog.text
    stored = (tmp_path / "model" / "model.json").read_text()
    assert SECRET not in stored
    assert "old3" not in stored


def test_no_address_or_long_number_of_a_check_is_stored(postgres, tmp_path):
    run(
        postgres,
        """CREATE TABLE t (age INT, ssn INT CHECK (ssn NOT IN (78051120, 219099999)),
        email TEXT CHECK (email !~ '^zebedee@' AND email NOT LIKE 'ermintrude@%'));
        INSERT INTO t SELECT i % 50, 100000000 + i * 70001, 'u' || i || '@m.org'
        FROM generate_series(1, 300) i""",
    )
    flat(postgres).save(tmp_path / "model")
    reload(postgres, "t", Engine.load(tmp_path / "model").sample(300, seed=0)[ROWS])
    stored = (tmp_path / "model" / "model.json").read_text()
    assert not [own for own in ("78051120", "219099999", "zebedee", "ermintrude") if own in stored]


def test_postgresqls_types_and_partial_indexes(postgres, caplog):
    run(
        postgres,
        "CREATE TYPE mood AS ENUM ('low', 'high', 'a', 'b', 'c', 'd', 'e')",
        r"CREATE DOMAIN zip AS TEXT CHECK (VALUE ~ '^\d{5}$')",
        """CREATE TABLE t (id UUID PRIMARY KEY, mood mood NOT NULL, zip zip, mac MACADDR, ip INET,
        span INT4RANGE, words TSVECTOR NOT NULL, wait INTERVAL, x NUMERIC(4, 1), until DATE,
        room INT, day INT, booked BOOL, title TEXT, a INT, b INT, CHECK (num_nonnulls(a, b) = 1),
        price NUMERIC(6, 2),
        half NUMERIC(6, 2) GENERATED ALWAYS AS (round(price * room / 7, 2)) STORED)""",
        "CREATE UNIQUE INDEX slot ON t (room, day) WHERE booked",
        "CREATE UNIQUE INDEX title ON t (lower(title))",
        """INSERT INTO t SELECT md5(i::text)::uuid,
        (CASE WHEN i <= 20 THEN chr(97 + i % 5) WHEN i % 2 = 0 THEN 'low' ELSE 'high' END)::mood,
        CASE WHEN i % 5 = 0 THEN 10000 + i ELSE 20000 + i % 3 END, left(md5(i::text), 12)::macaddr,
        ('10.0.' || i % 250 || '.' || i / 250)::inet, int4range(i, i * 2),
        to_tsvector('simple', 'w' || i || ' and so on'), i % 40 * interval '1 hour',
        CASE WHEN i % 10 = 0 THEN 'NaN' ELSE i / 7.0 END,
        CASE WHEN i % 4 = 0 THEN 'infinity' ELSE date '2024-01-01' + i % 200 END,
        i % 30, i / 30, i % 7 < 3, 'The long story of ' || md5(i::text) || ' told once more again',
        CASE WHEN i % 2 = 0 THEN i % 9 END, CASE WHEN i % 2 = 1 THEN i % 9 END, i % 97 * 1.37
        FROM generate_series(1, 600) i""",
    )
    table = flat(postgres).sample(600, seed=0)[ROWS]
    reload(postgres, "t", table, ["half"])
    with database(postgres).connect() as connection:
        due = dict(connection.execute(sa.text("SELECT id::text, half FROM t")).all())
    rows = table.to_pandas()
    assert dict(zip(rows.id, rows.half, strict=True)) == due
    assert 0.05 < rows.x.isna().mean() < 0.15
    assert table["x"].null_count == 0
    assert 0.2 < (rows.until == dt.date.max).mean() < 0.3
    assert rows.until[rows.until != dt.date.max].max() < dt.date(2025, 1, 1)
    assert table["wait"].type == pa.duration("us")
    assert "not kept" not in caplog.text


@pytest.mark.parametrize("span", ["daterange(first, last)", "daterange(first, last, '[]')", "span"])
def test_periods_that_an_exclusion_constraint_keeps_apart_stay_so(postgres, span, caplog):
    run(
        postgres,
        "CREATE EXTENSION IF NOT EXISTS btree_gist",
        f"""CREATE TABLE t (room INT, first DATE, last DATE, span DATERANGE, state TEXT,
        EXCLUDE USING gist (room WITH =, ({span}) WITH &&) WHERE (state <> 'void'),
        CONSTRAINT zoo EXCLUDE USING gist (room WITH =, room WITH <>))""",
        """INSERT INTO t SELECT i % 50, day, day + 1 + i % 4, daterange(day, day + 9),
        CASE WHEN i % 7 = 0 THEN 'void' ELSE 'kept' END FROM generate_series(0, 599) i,
        LATERAL (SELECT date '2024-01-01' + i / 25 * 9 AS day) days""",
    )
    model = fitted(postgres, table="t", model="independent", protection={"person": False})
    table = model.sample(400, seed=0)[ROWS]
    reload(postgres, "t", table)
    assert (table.to_pandas().state == "void").mean() < 0.25
    assert caplog.text.count("not kept") == 1
    assert "the exclusion constraint 'zoo', since it cannot be evaluated" in caplog.text


def test_what_cannot_be_kept_is_named_with_no_value(postgres, caplog):
    run(
        postgres,
        "CREATE FUNCTION fine(text) RETURNS bool AS 'SELECT true' LANGUAGE sql IMMUTABLE",
        f"""CREATE TABLE t (n INT, gone INT NOT NULL, word TEXT, CONSTRAINT pair CHECK (n <= gone),
        CONSTRAINT own CHECK (fine(word || '{SECRET}') AND n > 0))""",
        "INSERT INTO t SELECT 1 + i % 9, 10, 'a' FROM generate_series(1, 200) i",
        "ALTER TABLE t ADD CONSTRAINT late CHECK (n > 5) NOT VALID",
    )
    declared = flat(postgres, columns={"gone": "drop"}).decisions.declared[ROWS]
    assert declared.not_kept == [
        "the CHECK 'late', since real rows seem to break it",
        "the CHECK 'own', since it cannot be evaluated outside its database",
        "the CHECK 'pair', since the spec drops 'gone'",
        "'gone' is NOT NULL, since the spec drops it",
    ]
    assert all(words in caplog.text for words in declared.not_kept)
    assert SECRET not in caplog.text + json.dumps(declared.model_dump())


def test_unique_sets_hold_across_blocks(sqlite, monkeypatch):
    monkeypatch.setattr("synth.sampling.sampler.MAX_BLOCK_ROWS", 200)
    run(
        sqlite,
        "CREATE TABLE t (name UNIQUE, room, day, booked, x, y, UNIQUE (x, y))",
        "CREATE UNIQUE INDEX slot ON t (room, day) WHERE booked = 1",
    )
    faker = Faker()
    faker.seed_instance(0)
    rows = [
        {
            "name": faker.unique.name(),
            "room": i % 30,
            "day": i // 30,
            "booked": int(i % 7 < 3),
            "x": i % 41,
            "y": i % 37,
        }
        for i in range(600)
    ]
    insert(sqlite, "t", rows)
    table = flat(sqlite).sample(600, seed=0)[ROWS]
    reload(sqlite, "t", table)
    assert 0.35 < np.mean(table["booked"]) < 0.5


def test_a_table_with_a_row_for_each_day(sqlite):
    run(sqlite, "CREATE TABLE t (day DATE PRIMARY KEY, n INT)")
    insert(sqlite, "t", [{"day": DAY + dt.timedelta(at), "n": at % 7} for at in range(300)])
    table = flat(sqlite).sample(300, seed=0)[ROWS]
    assert len(set(table["day"].to_pylist())) == 300


def test_the_outputs_validation_finds_each_broken_row(sqlite):
    run(
        sqlite,
        "CREATE TABLE t (a VARCHAR(2) UNIQUE, n INT NOT NULL CHECK (n > 0), m INT AS (n + 1))",
    )
    table = pa.table(
        {"a": ["x", "x", "long", None, None], "n": [1, 1, 1, 0, None], "m": [5, 2, 2, 1, None]}
    )
    with connect(sqlite) as connection:
        declared = read_declared(reflect(connection).tables["t"], "sqlite", table.slice(0, 0), [])
    found = {
        str(one): np.flatnonzero(one.broken(table)).tolist() for one in declared_suite(declared)
    }
    assert {
        words.removeprefix("as the schema declares, "): rows for words, rows in found.items()
    } == {
        "'m' is generated": [0],
        "no two rows share 'a'": [1],
        "'a' is at most 2 long": [2],
        "CHECK number 1": [3],
        "'n' is NOT NULL": [4],
    }


@pytest.mark.slow
def test_rows_fit_the_partitions_under_epsilon_too(postgres):
    pytest.importorskip("opendp")
    run(
        postgres,
        "CREATE TABLE t (n INT NOT NULL, m INT CHECK (m <> 7)) PARTITION BY RANGE (n)",
        "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (300)",
        "CREATE TABLE high PARTITION OF t FOR VALUES FROM (400) TO (700)",
        "INSERT INTO t SELECT i % 300 + i % 2 * 400, i % 7 * 2 FROM generate_series(1, 3000) i",
    )
    model = fitted(postgres, table="t", protection={"epsilon": 5, "person": False}, epochs=1)
    table = model.sample(2000, seed=0)[ROWS]
    reload(postgres, "t", table)
    assert len(table) == 2000


@pytest.mark.slow
def test_a_database_keeps_what_it_declares_of_its_links(postgres):
    run(
        postgres,
        "CREATE TYPE tag AS ENUM ('x', 'y', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h')",
        "CREATE TABLE users (id INT PRIMARY KEY, age INT, tags tag[] NOT NULL)",
        """CREATE TABLE cards (id INT PRIMARY KEY, owner INT NOT NULL REFERENCES users, slot INT,
        main BOOL, UNIQUE (owner, slot)); CREATE UNIQUE INDEX one ON cards (owner) WHERE main""",
        """CREATE TABLE friends (a INT REFERENCES users, b INT REFERENCES users, n INT,
        PRIMARY KEY (a, b), CHECK (a < b))""",
        """INSERT INTO users SELECT i, 20 + i % 50, ARRAY[CASE WHEN i <= 24 THEN chr(97 + i % 8)
        ELSE chr(120 + i % 2) END]::tag[] || CASE WHEN i % 3 = 0 THEN '{x}' ELSE '{}' END::tag[]
        FROM generate_series(1, 300) i""",
        """INSERT INTO cards SELECT i * 9 + k, i, (i + 3 * k) % 10, k = i % 3
        FROM generate_series(1, 300) i, generate_series(0, 3) k WHERE k <= i % 4""",
        """INSERT INTO friends SELECT i, i + k * 7, k FROM generate_series(1, 270) i,
        generate_series(1, 3) k""",
    )
    tables = {
        "users": {"key": "id"},
        "cards": {"key": "id", "parents": {"owner": "users"}},
        "friends": {"key": ["a", "b"], "parents": {"a": "users", "b": "users"}},
    }
    model = fitted(postgres, root="users", tables=tables, relations=False, epochs=1)
    sample = model.sample(300, seed=0)
    run(postgres, "TRUNCATE users, cards, friends")
    for name in tables:
        insert(postgres, name, sample[name].to_pylist())
    assert len(sample["cards"]) > 600
    assert len(sample["friends"]) > 700
