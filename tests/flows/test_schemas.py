"""An application's database goes in by its unedited draft, and its copy loads into its schema."""

from pathlib import Path

import pytest

from tests.databases import engine, postgres, postgres_process, run  # noqa: F401
from tests.exports import ask
from tests.postgres import PASSWORD

SCHEMA = """
CREATE TYPE grade AS ENUM ('junior', 'senior');
CREATE TABLE land (code char(2) PRIMARY KEY, name varchar(12) NOT NULL UNIQUE);
CREATE TABLE shop (id serial PRIMARY KEY, manager int NOT NULL UNIQUE,
    land char(2) NOT NULL REFERENCES land);
CREATE TABLE staff (id serial PRIMARY KEY, shop int NOT NULL REFERENCES shop, grade grade NOT NULL,
    last_name varchar(9) NOT NULL, password text NOT NULL, born date CHECK (born > '1980-01-01'));
CREATE TABLE customer (id serial PRIMARY KEY, card int NOT NULL UNIQUE, age int NOT NULL,
    shop int NOT NULL REFERENCES shop);
CREATE TABLE visit (card int NOT NULL REFERENCES customer (card), staff int REFERENCES staff,
    minutes int NOT NULL);
CREATE TABLE note (id serial PRIMARY KEY, customer int REFERENCES customer, body text);
"""
ROWS = """
SELECT setseed(0.5);
INSERT INTO land VALUES ('no', 'Norway'), ('pe', 'Peru');
INSERT INTO shop VALUES (1, 1, 'no'), (2, 2, 'no');
INSERT INTO staff VALUES (1, 1, 'senior', 'Hillyer', 'f00dfeed', '1981-02-03'),
    (2, 2, 'junior', 'Stephens', 'c0ffee11', '1990-04-05');
INSERT INTO customer SELECT n, 70000 + 7 * n, 18 + random() * 50, 1 + mod(n, 2)
    FROM generate_series(1, {count}) n;
INSERT INTO visit SELECT 70007 + 7 * floor(random() * {count}), 1 + random(), 5 + random() * 40
    FROM generate_series(1, 3 * {count});
"""
CYCLE = "ALTER TABLE shop ADD FOREIGN KEY (manager) REFERENCES staff;"


@pytest.mark.slow
@pytest.mark.parametrize("count", [300, 30], ids=["learned", "too few to learn from"])
def test_the_draft_releases_and_loads(synth, project, postgres, monkeypatch, count):  # noqa: F811
    staging = f"{postgres}_{count}"
    run(postgres, SCHEMA + ROWS.format(count=count) + CYCLE)
    with engine(postgres).connect().execution_options(isolation_level="AUTOCOMMIT") as server:
        server.exec_driver_sql(f"CREATE DATABASE postgres_{count}")
    run(staging, SCHEMA + CYCLE)
    for side in ("SOURCE", "EXPORT"):
        monkeypatch.setenv(f"SYNTH_{side}_PASSWORD", PASSWORD)
    Path("draft.yaml").write_text(draft := synth("init", postgres).out)
    assert "# public: [land]" in draft

    outcome = synth("release", "draft.yaml", "--name", project.name, "--out", "out")
    assert outcome.status == 0, outcome.error
    outcome = synth("export", project.name, staging, "--out", "out")
    assert outcome.status == 0, outcome.error
    sizes = [ask(staging, f"SELECT count(*) FROM {name}") for name in ("customer", "staff", "note")]
    assert sizes == [[(count,)], [(2,)], [(0,)]]
    managers = ask(staging, "SELECT s.* FROM staff s, shop WHERE (manager, shop.id) = (s.id, shop)")
    assert len(managers) == 2
    assert not any(text in str(managers) for text in ("Hillyer", "Stephens", "f00dfeed", "c0ffee"))
    card = project.folder.location / project.folder.live().release_id / "card.html"
    assert "too small to learn from" in card.read().decode()
