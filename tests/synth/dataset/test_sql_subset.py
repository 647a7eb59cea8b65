import datetime as dt

import pytest

from synth.dataset.folding import ROWS
from synth.dataset.opening import open_tables
from synth.errors import InputError
from synth.spec.table import TableSpec
from tests.databases import KINDS, run

SCHEMA = (
    "CREATE TABLE homes (id INT PRIMARY KEY)",
    "CREATE TABLE shops (id INT PRIMARY KEY)",
    "CREATE TABLE users (id INT PRIMARY KEY, home INT, boss INT)",
    "CREATE TABLE orders (id INT PRIMARY KEY, who INT, shop INT)",
    "CREATE TABLE items (bought INT NOT NULL, line INT NOT NULL, PRIMARY KEY (bought, line))",
    "CREATE TABLE returns (bought INT NOT NULL, line INT NOT NULL)",
    "CREATE TABLE follows (a INT NOT NULL, b INT NOT NULL, PRIMARY KEY (a, b))",
)
TABLES = {
    "homes": {"key": "id"},
    "shops": {"key": "id"},
    "users": {"key": "id", "parents": {"home": "homes", "boss": "users"}},
    "orders": {"key": "id", "parents": {"shop": "shops", "who": "users"}},
    "items": {"key": ["bought", "line"], "parents": {"bought": "orders"}},
    "returns": {"parents": {"bought, line": "items"}},
    "follows": {"key": ["a", "b"], "parents": {"b": "users", "a": "users"}},
}


def insert(name, rows):
    values = ", ".join(f"({', '.join(map(str, row))})" for row in rows)
    return f"INSERT INTO {name} VALUES {values.replace('None', 'NULL')}"


def add_users(url, ids):
    """Each has the orders 10 id and 10 id + 1. The order 10 id + 2 is nobody's."""
    orders = [(10 * i + k, None if k == 2 else i, i % 3) for i in ids for k in range(3)]
    run(
        url,
        insert("homes", ((i + 7000,) for i in ids)),
        insert("users", ((i, i + 7000, i // 2 or None) for i in ids)),
        insert("orders", orders),
        insert("items", ((order[0], line) for order in orders for line in (1, 2))),
        insert("returns", ((10 * i, 2) for i in ids)),
        insert("follows", ((i, (i * k) % 397 + 1) for i in ids for k in [7])),
    )


def read(url, **keys):
    sources = open_tables(TableSpec.parse({"source": url, **keys}), dt.date(2024, 1, 1))
    return {name: source.read().to_pandas() for name, source in sources.items()}


def filled(url):
    run(url, *SCHEMA, insert("shops", [(0,), (1,), (2,), (3,)]))
    add_users(url, range(1, 401))
    return url


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_chosen_roots_families_are_read_and_growth_keeps_most(kind, request):
    url = filled(request.getfixturevalue(kind))
    tables = read(url, root="users", tables=TABLES, subset=50)
    users, orders, ids = tables["users"], tables["orders"], set(tables["users"].id)
    assert len(users) == 50
    assert set(tables["homes"].id) == {i + 7000 for i in ids}
    assert len(tables["shops"]) == 4
    assert set(orders.id[orders.who.notna()]) == {10 * i + k for i in ids for k in (0, 1)}
    assert 25 < orders.who.isna().sum() < 80
    assert sorted(tables["items"].bought) == sorted([*orders.id] * 2)
    assert set(tables["returns"].bought) == {10 * i for i in ids}
    assert sorted(tables["follows"].a) == sorted(ids)
    assert set(tables["follows"].b) <= ids
    assert set(users.boss.dropna()) <= ids
    assert users.boss.notna().sum() >= 49

    add_users(url, range(401, 441))
    later = read(url, root="users", tables=TABLES, subset=50)
    assert 40 <= len(ids & set(later["users"].id)) <= 50
    assert {i for i in later["users"].id if i <= 400} <= ids
    both = tables["follows"].merge(later["follows"], on="a")
    assert (both.b_x == both.b_y).mean() > 0.6


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "duck"])
@pytest.mark.parametrize(
    "keys", [{"table": "items"}, {"query": "SELECT bought, line, '5% :x' AS t FROM items;"}]
)
def test_one_table_is_cut_by_person_or_by_row(kind, keys, request):
    url = request.getfixturevalue(kind)
    run(url, SCHEMA[4], insert("items", ((i, line) for i in range(200) for line in range(9))))
    assert len(read(url, subset=30, **keys)[ROWS]) == 30
    assert len(read(url, subset=5000, **keys)[ROWS]) == 1800
    for person in ({"history": {"of": "bought"}}, {"protection": {"person": "bought"}}):
        rows = read(url, subset=30, **keys, **person)[ROWS]
        assert rows.groupby("bought").size().tolist() == [9] * 30


def test_a_link_that_shares_a_column_moves_within_it(sqlite):
    run(
        sqlite,
        "CREATE TABLE users (firm INT, id INT, PRIMARY KEY (firm, id))",
        "CREATE TABLE notes (firm INT NOT NULL, writer INT NOT NULL, reader INT NOT NULL)",
        insert("users", ((i % 4, i) for i in range(200))),
        insert("notes", ((i % 4, i, (i + 8) % 200) for i in range(200))),
    )
    tables = {
        "users": {"key": ["firm", "id"]},
        "notes": {"parents": {"firm, writer": "users", "firm, reader": "users"}},
    }
    users, notes = read(sqlite, root="users", tables=tables, subset=40).values()
    assert sorted(notes.writer) == sorted(users.id)
    assert set(notes.reader) <= set(users.id)
    assert (notes.reader % 4 == notes.firm).all()


def test_past_the_limit_a_subset_is_taken_by_itself(sqlite, monkeypatch, caplog):
    filled(sqlite)
    assert len(read(sqlite, root="users", tables=TABLES)["users"]) == 400
    monkeypatch.setattr("synth.dataset.opening.MAX_CELLS", 10_000)
    monkeypatch.setattr("synth.sources.source.MAX_CELLS", 4000)
    monkeypatch.setattr("synth.dataset.sql_reading.SUBSET_CELLS", 1200)
    assert len(read(sqlite, root="users", tables=TABLES)["users"]) == 40
    assert "40 of the 400 rows of users are read" in caplog.text
    assert len(read(sqlite, table="items")[ROWS]) == 600


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"table": "users", "protection": {"epsilon": 1}}, "displace"),
        ({"table": "users", "history": {"of": "ident"}}, "no column 'ident'"),
        ({"source": "users.parquet"}, "inside a SQL database"),
        ({"root": "users", "tables": {"users": {"key": "di"}}}, "users has no column 'di'"),
    ],
)
def test_what_cannot_be_cut_is_refused(sqlite, keys, cause):
    with pytest.raises(InputError, match=cause):
        read(filled(sqlite), subset=5, **keys)
