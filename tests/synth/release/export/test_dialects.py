"""The user's own cycles, triggers, rules, partitions and rights, in each dialect."""

import pyarrow as pa
import pytest

from synth.release.export.database import ExportError
from tests.databases import engine, run
from tests.exports import Release, ask
from tests.postgres import PASSWORD

STORES = """
    CREATE SEQUENCE staff_ids;
    CREATE TABLE store (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, boss int NOT NULL);
    CREATE TABLE staff (id int PRIMARY KEY DEFAULT nextval('staff_ids'), version int,
        store int NOT NULL REFERENCES store ON DELETE RESTRICT);
    ALTER TABLE store ADD FOREIGN KEY (boss) REFERENCES staff ON DELETE RESTRICT;
    CREATE TABLE payment (id serial, staff int REFERENCES staff, version int);
    CREATE TABLE late_payment (FOREIGN KEY (staff) REFERENCES staff) INHERITS (payment);
    CREATE RULE late AS ON INSERT TO payment WHERE new.version > 1
        DO INSTEAD INSERT INTO late_payment VALUES (DEFAULT, new.staff, new.version);
    CREATE TABLE diary (note text);
    INSERT INTO diary VALUES ('mine');
    CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN DELETE FROM diary; RETURN NULL; END';
"""
MEDDLING = "CREATE TRIGGER meddle AFTER INSERT OR DELETE ON staff EXECUTE FUNCTION meddle()"
VERSIONS = "SELECT version FROM staff UNION SELECT version FROM payment"


def stores(out, version):
    tables = {
        "payment": pa.table({"id": [40], "staff": [20], "version": [version]}),
        "store": pa.table({"id": [30], "boss": [20]}),
        "staff": pa.table({"id": [20], "store": [30], "version": [version]}),
    }
    return Release(out, tables)


@pytest.fixture
def app(postgres):
    """The URL for a role that is no superuser."""
    if not ask(postgres, "SELECT 1 FROM pg_roles WHERE rolname = 'app'"):
        run(postgres, f"CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'")
    run(postgres, "GRANT ALL ON SCHEMA public TO app")
    return postgres.replace("tests@", "app@")


def test_an_owner_loads_a_cycle_past_its_triggers_and_rules(app, tmp_path):
    run(app, STORES, MEDDLING, "CREATE RULE kept AS ON DELETE TO payment DO INSTEAD NOTHING")
    indexes = ask(app, "SELECT indexname FROM pg_indexes WHERE tablename = 'staff'")
    for version in (1, 2, 3):
        stores(tmp_path, version).export(app)
        assert ask(app, "SELECT * FROM payment") == [(40, 20, version)]
        run(app, "INSERT INTO payment (staff, version) VALUES (20, 9)")
        run(app, "INSERT INTO store (boss) VALUES (20)")
    assert ask(app, "SELECT id > 40 FROM late_payment") == [(True,)]
    assert ask(app, "SELECT min(id) FROM store") == [(30,)]
    assert ask(app, "SELECT indexname FROM pg_indexes WHERE tablename = 'staff'") == indexes
    assert ask(app, "SELECT * FROM diary") == [("mine",)]
    run(app, "INSERT INTO staff (store) VALUES (30)")
    assert ask(app, "SELECT max(id) FROM staff") == [(21,)]
    assert ask(app, "SELECT * FROM diary") == []


def test_grants_suffice_unless_a_trigger_changes_another_table(postgres, app, tmp_path):
    grants = (
        f"GRANT ALL ON ALL {kind} IN SCHEMA public TO app" for kind in ("TABLES", "SEQUENCES")
    )
    run(postgres, STORES, *grants)
    for version in (1, 2):
        stores(tmp_path, version).export(app)
    run(postgres, MEDDLING)
    with pytest.raises(ExportError, match="would change rows of 'diary'"):
        stores(tmp_path, 3).export(app)
    assert (ask(app, VERSIONS), ask(app, "SELECT * FROM diary")) == ([(2,)], [("mine",)])


def test_rows_in_a_table_that_inherits_are_not_ours(postgres, tmp_path):
    run(postgres, STORES, "INSERT INTO late_payment (version) VALUES (0)")
    with pytest.raises(ExportError, match="'late_payment' has rows"):
        stores(tmp_path, 1).export(postgres)


def test_rows_that_a_policy_hides_are_not_taken_for_none(postgres, app, tmp_path):
    run(postgres, "CREATE TABLE shop (id int)", "INSERT INTO shop VALUES (1)")
    run(postgres, "ALTER TABLE shop ENABLE ROW LEVEL SECURITY", "GRANT ALL ON shop TO app")
    with pytest.raises(ExportError, match="row-level security"):
        Release(tmp_path, pa.table({"id": [2]})).export(app)


def test_partitions_are_filled_and_a_trigger_fills_what_the_release_lacks(postgres, tmp_path):
    run(
        postgres,
        "CREATE TABLE shop (id serial, title text, words tsvector NOT NULL) PARTITION BY LIST (id)",
        "CREATE TABLE one PARTITION OF shop FOR VALUES IN (1)",
        "CREATE TABLE rest PARTITION OF shop DEFAULT",
        """CREATE TRIGGER words BEFORE INSERT OR UPDATE ON shop FOR EACH ROW
            EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', title)""",
    )
    for _ in range(2):
        Release(tmp_path, pa.table({"id": [1, 2], "title": ["a", "b"]})).export(postgres)
    run(postgres, "INSERT INTO shop (title) VALUES ('c')")
    assert ask(postgres, "SELECT id, words FROM rest") == [(2, "'b':1"), (3, "'c':1")]


@pytest.mark.parametrize("kind", ["postgres", pytest.param("mariadb", marks=pytest.mark.slow)])
def test_an_open_snapshot_keeps_the_old_rows_of_tables_it_has_yet_to_read(kind, request, tmp_path):
    url = request.getfixturevalue(kind)
    stores(tmp_path, 1).export(url)
    with engine(url).execution_options(isolation_level="REPEATABLE READ").connect() as reader:
        assert reader.exec_driver_sql("SELECT version FROM staff").all() == [(1,)]
        stores(tmp_path, 2).export(url)
        assert reader.exec_driver_sql("SELECT version FROM payment").all() == [(1,)]
    assert ask(url, VERSIONS) == [(2,)]


@pytest.mark.parametrize(
    "kind", ["postgres", "duck", pytest.param("mariadb", marks=pytest.mark.slow)]
)
def test_a_schema_is_made_and_used(kind, request, tmp_path):
    url = request.getfixturevalue(kind)
    stores(tmp_path, 1).export(url, "other")
    stores(tmp_path, 2).export(url)
    assert ask(url, "SELECT version FROM other.staff") == [(1,)]


def test_triggers_in_a_file_are_held_back_and_kept(sqlite, duck, tmp_path):
    noting = "INSERT INTO diary VALUES (1)"
    for url, body in [(sqlite, f"BEGIN {noting}; END"), (duck, f"FOR EACH STATEMENT {noting}")]:
        run(url, "CREATE TABLE shop (id INT)", "CREATE TABLE diary (note INT)")
        run(url, f"CREATE TRIGGER noting AFTER INSERT ON Shop {body}")
        Release(tmp_path, pa.table({"id": [1]})).export(url)
        run(url, "INSERT INTO shop VALUES (2)")
        assert ask(url, "SELECT * FROM diary") == [(1,)]


def test_duckdb_loads_a_table_that_points_at_itself_and_keeps_its_comment(duck, tmp_path):
    run(duck, "CREATE TABLE shop (id INT PRIMARY KEY, boss INT REFERENCES shop (id))")
    run(duck, "COMMENT ON TABLE shop IS 'mine'")
    for _ in range(2):
        Release(tmp_path, pa.table({"id": [1, 2, 3], "boss": [2, 3, None]})).export(duck)
    assert ask(duck, "SELECT * FROM shop ORDER BY id") == [(1, 2), (2, 3), (3, None)]
    comments = ask(duck, "SELECT comment FROM duckdb_tables() WHERE table_name = 'shop'")
    assert comments == [("mine (replaced by synth export)",)]


@pytest.mark.slow
def test_mysql_replaces_what_a_trigger_copies_and_refuses_one_that_deletes(mariadb, tmp_path):
    run(mariadb, *(f"CREATE TABLE {name} (id INT PRIMARY KEY)" for name in ("copy", "film", "own")))
    trigger = "CREATE TRIGGER {0} AFTER {1} ON film FOR EACH ROW {2}"
    run(mariadb, trigger.format("copying", "INSERT", "INSERT INTO copy VALUES (new.id)"))
    release = Release(
        tmp_path, {"copy": pa.table({"id": [1, 5]}), "film": pa.table({"id": [1, 2]})}
    )
    release.export(mariadb)
    assert ask(mariadb, "SELECT * FROM copy") == [(1,), (5,)]
    run(mariadb, trigger.format("deleting", "DELETE", "DELETE FROM own"))
    with pytest.raises(ExportError, match="trigger 'deleting'"):
        release.export(mariadb)


@pytest.mark.slow
def test_mysql_moves_a_sequence_and_refuses_an_engine_without_transactions(mariadb, tmp_path):
    run(mariadb, "CREATE SEQUENCE ids", "CREATE TABLE shop (id INT DEFAULT nextval(ids))")
    release = Release(tmp_path, pa.table({"id": [5000]}))
    release.export(mariadb)
    assert ask(mariadb, "SELECT nextval(ids)") == [(5001,)]
    run(mariadb, "ALTER TABLE shop ENGINE = MyISAM")
    with pytest.raises(ExportError, match="without transactions"):
        release.export(mariadb)
