"""What holds in every kind of database: replacing, owning and refusing."""

import os
import signal
from pathlib import Path

import pyarrow as pa
import pytest

from synth.errors import InputError, OutageError
from synth.release.export.connecting import shown
from synth.release.export.database import ExportError
from synth.release.export.origin import Origin, declared_by_spec
from synth.sources.identity import source_identifiers
from synth.spec.database import RelatedTable
from tests.databases import run
from tests.exports import Release, ask
from tests.harness import run_process
from tests.postgres import PASSWORD

LINKED = {
    "people": RelatedTable(key=["id"]),
    "orders": RelatedTable(key=["id"], parents={"person": "people"}),
}
MIGRATIONS = (
    "CREATE TABLE people (id INTEGER PRIMARY KEY, version INTEGER NOT NULL)",
    """CREATE TABLE orders (id INTEGER PRIMARY KEY, person INTEGER NOT NULL,
        version INTEGER CHECK (version <> 666), FOREIGN KEY (person) REFERENCES people (id))""",
)
VERSIONS = "SELECT version FROM people UNION SELECT version FROM orders"


def shop(out, version, name="shop", people=(1, 2, 3), **more):
    tables = {
        "people": pa.table({"id": people, "version": [version] * 3, **more}),
        "orders": pa.table({"id": [7, 8], "person": [3, 1], "version": [version] * 2}),
    }
    return Release(out, tables, Origin(declared=declared_by_spec(LINKED)), name)


@pytest.mark.parametrize("migrations", [(), MIGRATIONS], ids=["created", "migrated"])
def test_a_later_export_replaces_the_tables_whole(url, tmp_path, migrations):
    if migrations:
        run(url, *migrations)
    shop(tmp_path, 1).export(url)
    assert ask(url, VERSIONS) == [(1,)]
    run(url, "DELETE FROM orders", "INSERT INTO people VALUES (99, 0)")
    run(url, "INSERT INTO orders VALUES (1, 99, 0)")
    shop(tmp_path, 2).export(url)
    assert ask(url, "SELECT * FROM orders ORDER BY id") == [(7, 3, 2), (8, 1, 2)]
    assert ask(url, "SELECT * FROM people ORDER BY id") == [(1, 2), (2, 2), (3, 2)]


def test_the_next_insert_works_in_created_tables(url, tmp_path):
    shop(tmp_path, 1).export(url)
    run(url, "INSERT INTO orders (person, version) VALUES (1, 5)")
    assert ask(url, "SELECT id > 8 FROM orders WHERE version = 5") == [(True,)]


def test_a_table_with_other_rows_is_refused_and_nothing_is_created(url, tmp_path):
    run(url, MIGRATIONS[0], "INSERT INTO people VALUES (1, 0)")
    with pytest.raises(ExportError, match="'people' has rows that this export did not load"):
        shop(tmp_path, 1).export(url)
    assert ask(url, "SELECT * FROM people") == [(1, 0)]
    run(url, MIGRATIONS[1])


def test_the_tables_of_another_name_are_refused(url, tmp_path):
    shop(tmp_path, 1).export(url)
    with pytest.raises(ExportError, match="rows that the export of 'shop' loaded"):
        shop(tmp_path, 2, name="rival").export(url)


def test_a_claim_outlasts_a_migration_but_not_a_new_table_of_the_same_name(url, tmp_path):
    def release(version):
        return Release(tmp_path, pa.table({"id": [1, 2], "version": [version] * 2}))

    release(1).export(url)
    run(url, "ALTER TABLE shop ADD COLUMN note TEXT")
    release(2).export(url)
    assert ask(url, "SELECT DISTINCT version, note FROM shop") == [(2, None)]
    if url.startswith("mysql"):  # It tells tables apart by the second in which they were made.
        ask(url, "SELECT SLEEP(1)")
    run(url, "DROP TABLE shop", "CREATE TABLE shop (id INTEGER, version INTEGER)")
    run(url, "INSERT INTO shop VALUES (1, 0)")
    with pytest.raises(ExportError, match="did not load"):
        release(3).export(url)


def test_a_claim_ends_with_its_table_though_the_new_one_is_defined_alike(url, tmp_path):
    def release(version):
        return Release(tmp_path, pa.table({"id": [1, 2], "version": [version] * 2}))

    run(url, create := "CREATE TABLE shop (id INTEGER, version INTEGER)")
    release(1).export(url)
    run(url, "CREATE TABLE other (id INTEGER)")
    release(2).export(url)
    run(url, "UPDATE shop SET version = 0")
    release(3).export(url)
    if url.startswith("mysql"):
        ask(url, "SELECT SLEEP(1)")
    run(url, "DROP TABLE shop", create, "INSERT INTO shop VALUES (1, 0)")
    with pytest.raises(ExportError, match="did not load"):
        release(4).export(url)
    assert ask(url, "SELECT * FROM shop") == [(1, 0)]


def test_rows_of_another_table_that_point_at_ours_are_never_deleted(url, tmp_path):
    shop(tmp_path, 1).export(url)
    action = "" if url.startswith("duckdb") else "ON DELETE CASCADE"
    run(url, f"CREATE TABLE notes (who BIGINT, FOREIGN KEY (who) REFERENCES people (id) {action})")
    shop(tmp_path, 2).export(url)
    run(url, "INSERT INTO notes VALUES (1)")
    with pytest.raises(ExportError, match="'notes' is not the export's"):
        shop(tmp_path, 3).export(url)
    assert (ask(url, "SELECT * FROM notes"), ask(url, VERSIONS)) == ([(1,)], [(2,)])


@pytest.mark.parametrize("fault", [{"version": 666}, {"version": 2, "people": (1, 2, 666)}])
def test_rows_that_break_a_constraint_leave_the_old_ones(url, tmp_path, fault):
    run(url, *MIGRATIONS)
    shop(tmp_path, 1).export(url)
    bad = shop(tmp_path, **fault)
    with pytest.raises(ExportError, match="'orders' would not take the rows") as error:
        bad.export(url)
    assert "666" not in str(error.value).partition(shown(url))[2]
    assert ask(url, VERSIONS) == [(1,)]


def test_a_table_that_a_later_release_lacks_is_emptied(url, tmp_path):
    run(url, *MIGRATIONS)
    shop(tmp_path, 1).export(url)
    Release(tmp_path, {"people": pa.table({"id": [5], "version": [2]})}).export(url)
    assert ask(url, VERSIONS) == [(2,)]


def test_created_tables_follow_a_new_column(url, tmp_path):
    shop(tmp_path, 1).export(url)
    wider = shop(tmp_path, 2, town=["a", "b", "c"])
    wider.export(url)
    assert ask(url, "SELECT version, town FROM people WHERE id = 2") == [(2, "b")]
    shop(tmp_path, 1).export(url)
    assert ask(url, VERSIONS) == [(1,)]


def test_the_users_own_tables_get_no_new_column(sqlite, tmp_path):
    run(sqlite, *MIGRATIONS)
    with pytest.raises(ExportError, match="'people' has no column 'town'"):
        shop(tmp_path, 2, town=["a", "b", "c"]).export(sqlite)


def test_a_release_that_is_there_is_loaded_again_only_when_asked_or_gone(url, tmp_path):
    release = shop(tmp_path, 1)
    assert [release.export(url, again=False) for _ in "12"] == [True, False]
    run(url, "DELETE FROM orders")
    assert release.export(url, again=False)


def test_names_are_quoted(url, tmp_path):
    names = ['a "b" `c`; --', "50% ?'s \\ :x", "select", "é" * 40]
    for _ in range(2):
        Release(tmp_path, {"order x.y": pa.table([["v"]] * 4, names)}).export(url)
    table = "`order x.y`" if url.startswith("mysql") else '"order x.y"'
    assert ask(url, f"SELECT * FROM {table}") == [("v",) * 4]


def test_the_source_is_refused_however_its_url_is_spelt(url, tmp_path):
    run(url, *MIGRATIONS)
    release = shop(tmp_path, 1)
    release.origin = Origin(identifiers=source_identifiers(url, None))
    other = url.replace("127.0.0.1", "localhost").replace("mysql+pymysql", "mariadb")
    if ":///" in url:
        scheme, _, path = url.partition(":///")
        os.link(path, tmp_path / "link")
        other = f"{scheme}:///{tmp_path}/link"
    with pytest.raises(ExportError, match="the release's source"):
        release.export(other, "other" if url.startswith("postgres") else None)
    assert ask(url, VERSIONS) == []


def test_a_damaged_release_is_refused(sqlite, tmp_path):
    release = shop(tmp_path, 1)
    data = release.folder.location / release.manifest.release_id
    (data / release.manifest.files[1].path).write("other rows")
    with pytest.raises(ExportError, match="has changed"):
        release.export(sqlite)
    assert not Path(tmp_path, "shop.db").exists()


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    release, file = shop(tmp_path, 1), tmp_path / "real.csv"
    file.write_text("a,b\n" + "1,2\n" * 500)
    for scheme in ("sqlite", "duckdb"):
        with pytest.raises(ExportError, match="database"):
            release.export(f"{scheme}:///{file}")
    assert file.read_text().startswith("a,b")


def test_no_error_shows_the_password(postgres, tmp_path):
    release, server = shop(tmp_path, 1), postgres.partition("@")[2]
    for url in (
        f"postgresql://tests:{PASSWORD}@{server}",
        f"postgresql://tests:MARKER@{server}",
        f"postgresql://nobody@{server}?password=MARKER",
        f"postgresql://tests:MARKER{server}",
        f"oracle://tests:MARKER@{server}",
    ):
        with pytest.raises((InputError, OutageError)) as error:
            release.export(url)
        assert "MARKER" not in str(error.value)


def _export_until_killed(release, url):
    from synth.release.export.claims import Claims

    write = Claims.write

    def killing(*arguments):
        write(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    Claims.write = killing
    shop(*release).export(url)


@pytest.mark.slow
def test_a_kill_just_before_the_commit_leaves_the_old_rows(url, tmp_path):
    shop(tmp_path, 1).export(url)
    assert run_process(_export_until_killed, (tmp_path, 2), url) == -signal.SIGKILL
    assert ask(url, VERSIONS) == [(1,)]
    shop(tmp_path, 3).export(url)
    assert ask(url, VERSIONS) == [(3,)]
