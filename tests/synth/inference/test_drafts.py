"""A drafted spec is valid, and finds how the tables hang together."""

import re
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.drafts import draft_spec
from synth.errors import InputError
from synth.fitting.problems import database_problems
from synth.spec.database import History
from synth.spec.reading import load_spec, parse_spec
from tests.shop import shop, statements


def folder_of(tables, folder):
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
    return str(folder)


def test_keys_links_and_the_root_are_guessed_from_a_folder(tmp_path):
    text = draft_spec(load_spec(folder_of(shop(), tmp_path)))
    spec = parse_spec(text)
    assert (spec.root, spec.public, spec.tables["orders"].order) == ("customers", [], "placed")
    assert {name: table.parents for name, table in spec.tables.items() if table.parents} == {
        "cards": {"customer_id": "customers"},
        "customers": {"staff_id": "staff"},
        "lines": {"order_id": "orders", "product_id": "products"},
        "orders": {"customer_id": "customers"},
    }
    assert "# public: [products]" in text
    assert all("guess" in line for line in text.splitlines() if "parents:" in line)


def test_a_link_is_found_by_its_values_but_small_numbers_are_no_sign(tmp_path):
    codes = [f"k{n}x" for n in range(50)]
    tables = {
        "a": pa.table({"id": codes, "size": range(50)}),
        "b": pa.table({"id": range(100), "whose": codes * 2, "count": [1, 2] * 50}),
    }
    spec = parse_spec(draft_spec(load_spec(folder_of(tables, tmp_path))))
    assert (spec.root, spec.tables["b"].parents, spec.tables["a"].parents) == (
        "a",
        {"whose": "a"},
        {},
    )


def test_declared_keys_are_taken_and_not_marked_as_guesses(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript("""
            create table people (a int, b int, primary key (a, b));
            create table "order" (n int primary key, y int, x int, up int references "order",
                foreign key (y, x) references people (b, a));
            insert into people values (1, 2); insert into "order" values (1, 2, 1, null);
        """)
    text = draft_spec(load_spec(f"sqlite:///{tmp_path}/shop.db"))
    tables = parse_spec(text).tables
    assert tables["order"].parents == {"x, y": "people", "up": "order"}
    assert tables["people"].key == ["a", "b"]
    assert not any("guess" in line for line in text.splitlines() if line.startswith("  "))


def test_a_history_is_proposed_for_a_person_and_a_time(tmp_path):
    pq.write_table(statements(), tmp_path / "rows.parquet")
    text = draft_spec(load_spec(str(tmp_path / "rows.parquet")))
    assert parse_spec(text).history is None
    accepted = parse_spec(text.replace("# history:", "history:"))
    assert accepted.history == History(of="account", order="day")


def test_odd_links_are_drafted_and_only_harmless_tables_are_suggested_as_public(tmp_path):
    with closing(sqlite3.connect(tmp_path / "forum.db")) as connection:
        connection.executescript("""
            create table lands (id int primary key, size int);
            create table staff (id int primary key, password text, land int references lands);
            create table desks (id int primary key, head int references staff);
            create table users (id int primary key, no int unique, best int references posts);
            create table posts (id int primary key, user_no int references users (no));
            create table likes (item_type text, item_id int);
            insert into lands values (1, 5), (2, 6); insert into desks values (1, 1), (2, 1);
            insert into staff values (1, 'hunter2', 1), (2, 'letmein', 1);
            insert into users values (1, 71, 8); insert into posts values (8, 71);
            insert into likes values ('App::Post', 8), ('User', 1);
        """)
    text = draft_spec(load_spec(f"sqlite:///{tmp_path}/forum.db"))
    spec = parse_spec(text.replace("# public:", "public:"))
    assert (spec.root, spec.public) == ("users", ["lands"])
    assert spec.tables["users"].parents == {"best": "posts"}
    assert spec.tables["posts"].parents == {"user_no": "users(no)"}
    assert spec.tables["likes"].parents["item_id"].tables == {"App::Post": "posts", "User": "users"}
    assert ("#   password" in text, "hunter2" in text) == (True, False)


def test_an_empty_file_is_an_empty_table(tmp_path):
    tables = shop() | {"notes": pa.table({"text": pa.array([], pa.string())})}
    assert re.search(r"notes: {} .*no rows", draft_spec(load_spec(folder_of(tables, tmp_path))))


def test_a_file_of_column_names_alone_is_an_empty_table(tmp_path):
    (tmp_path / "users.csv").write_text("id,age\n1,30\n2,40\n")
    (tmp_path / "notes.csv").write_text("id,text\n")
    assert re.search(r"notes: {} .*no rows", draft_spec(load_spec(str(tmp_path))))


def test_a_migration_tools_table_is_left_out(tmp_path):
    with closing(sqlite3.connect(tmp_path / "birds.db")) as connection:
        connection.executescript("""
            create table users (id int primary key); insert into users values (1);
            create table migrations (id int primary key, seen_by int references users);
            create table alembic_version (version_num text); insert into alembic_version values (1);
        """)
    text = draft_spec(load_spec(f"sqlite:///{tmp_path}/birds.db"))
    assert set(parse_spec(text).tables) == {"users", "migrations"}
    assert "# Left out: [alembic_version]" in text


@pytest.mark.parametrize(
    "cells",
    [
        ["Open all day", "Shut on Sundays", "Ask ann@mail.org for the key"],
        ['{"owner": {"last_name": "Lee"}}', "{}", "{}"],
        pa.array([[("mail", "ann@mail.org")], [], None], pa.map_(pa.string(), pa.string())),
    ],
    ids=["text", "JSON", "map"],
)
def test_personal_data_inside_a_cell_keeps_a_table_private(tmp_path, cells):
    tables = {
        "users": pa.table({"id": range(30)}),
        "depots": pa.table({"id": [1, 2, 3], "about": cells}),
        "sizes": pa.table({"id": [1, 2], "about": ['{"name": "Small"}', "(0,0)"]}),
    }
    text = draft_spec(load_spec(folder_of(tables, tmp_path)))
    assert "# public: [sizes] " in text
    spec = parse_spec(text.replace("# public: [", "public: [depots, "))
    with pytest.raises(InputError, match=r"depots: .* holds personal data: 'about'"):
        database_problems(spec, tables).check()


def test_a_column_of_one_point_is_not_taken_for_bands(tmp_path):
    users = pa.table({"id": range(200), "home": ["(0,0)"] * 200})
    tables = {"users": users, "sizes": pa.table({"size": [1]})}
    assert "#   home: " in draft_spec(load_spec(folder_of(tables, tmp_path)))
