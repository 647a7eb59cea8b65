"""A database with MySQL's own types goes from MariaDB to MariaDB, and is released a second time."""

from pathlib import Path

import pytest

from tests.databases import mariadb, mariadb_process, run  # noqa: F401
from tests.exports import ask
from tests.postgres import PASSWORD

SCHEMA = """
CREATE TABLE town (id smallint unsigned AUTO_INCREMENT PRIMARY KEY,
    name varchar(20) NOT NULL UNIQUE CHECK (name NOT LIKE '(%'),
    loud varchar(20) AS (upper(name)) STORED);
CREATE TABLE org (id tinyint unsigned AUTO_INCREMENT PRIMARY KEY, name varchar(30) NOT NULL,
    founded year NOT NULL, logo blob);
CREATE TABLE product (id int AUTO_INCREMENT PRIMARY KEY, title varchar(40) NOT NULL,
    price decimal(6, 2) NOT NULL CHECK (price > 0), FULLTEXT (title));
CREATE TABLE customer (id int unsigned AUTO_INCREMENT PRIMARY KEY,
    email varchar(50) NOT NULL UNIQUE,
    org tinyint unsigned NOT NULL, town smallint unsigned NOT NULL, invited_by int unsigned,
    active tinyint(1) NOT NULL DEFAULT 1, verified bit(1) NOT NULL,
    tier enum('free', 'paid') NOT NULL,
    topics set('news', 'deals', 'tips'), settings json, born date NOT NULL,
    joined datetime NOT NULL,
    changed timestamp NOT NULL DEFAULT current_timestamp ON UPDATE current_timestamp,
    FOREIGN KEY (org) REFERENCES org (id), FOREIGN KEY (town) REFERENCES town (id),
    FOREIGN KEY (invited_by) REFERENCES customer (id));
CREATE TABLE sale (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, customer int unsigned NOT NULL,
    product int NOT NULL, price decimal(6, 2) NOT NULL, units mediumint NOT NULL CHECK (units > 0),
    total decimal(8, 2) AS (price * units) VIRTUAL, slot time NOT NULL, weight float,
    FOREIGN KEY (customer) REFERENCES customer (id), FOREIGN KEY (product) REFERENCES product (id))
"""
LISTS = """
INSERT INTO town (name) SELECT if(seq = 33, 'ann@mail.org', concat('Ward ', seq)) FROM seq_1_to_40;
INSERT INTO org SELECT seq, concat('Firm ', seq), 1990 + seq, NULL FROM seq_1_to_12;
INSERT INTO product SELECT seq, concat('Part ', seq), 20 + 300 * rand(seq * 7919) FROM seq_1_to_25
"""
PEOPLE = """
INSERT INTO customer SELECT seq, concat(left(md5(seq), 9), '@mail.org'), 1 + seq % 12,
    1 + floor(40 * rand(1)),
    if(seq > 24, seq - 12 * (1 + floor(rand(2) * ((seq - 13) DIV 12))), NULL),
    rand(3) < 0.9, crc32(seq) % 2, 1 + crc32(seq * 3) % 2, crc32(seq * 5) % 8,
    json_object('dark', crc32(seq * 7) % 3),
    if(seq % 9, concat(1950 + crc32(seq) % 50, '-03-', 10 + seq % 17), '0000-00-00'),
    '2020-01-01' + INTERVAL seq * 61234 SECOND,
    '2024-01-01' + INTERVAL crc32(seq) % 9000000 SECOND FROM seq_{first}_to_{last};
INSERT INTO sale (customer, product, price, units, slot, weight)
    SELECT c.id, p.id, p.price, 1 + crc32(concat(c.id, 'u', p.id)) % 4,
        sec_to_time(crc32(concat(c.id, 's', p.id)) % 86400),
        crc32(concat(c.id, 'w', p.id)) % 900 / 10
    FROM customer c, product p WHERE c.id >= {first}
    AND conv(left(md5(concat(c.id, '-', p.id)), 4), 16, 10) % 8 = 0
"""
FAULTS = """SELECT
    (SELECT count(*) FROM customer c JOIN customer i ON i.id = c.invited_by WHERE i.org <> c.org),
    (SELECT count(*) FROM sale s JOIN product p ON p.id = s.product WHERE p.price <> s.price),
    (SELECT count(*) FROM town WHERE name LIKE '%@%'),
    (SELECT count(*) FROM customer JOIN tests.customer AS r USING (email))
"""


@pytest.mark.slow
def test_the_draft_releases_loads_and_continues(synth, project, mariadb, monkeypatch):  # noqa: F811
    staging = f"{mariadb}_{project.name}"
    run(mariadb, *SCHEMA.split(";"), *LISTS.split(";"), f"CREATE DATABASE tests_{project.name}")
    run(staging, *SCHEMA.split(";"))
    monkeypatch.setenv("SYNTH_EXPORT_PASSWORD", PASSWORD)
    for first, last in [(1, 400), (401, 470)]:
        run(mariadb, *PEOPLE.format(first=first, last=last).split(";"))
        if first == 1:
            Path("draft.yaml").write_text(synth("init", mariadb).out + "\npublic: [town]\n")
        outcome = synth("release", "draft.yaml", "--name", project.name, "--out", "out")
        assert outcome.status == 0, outcome.error
        outcome = synth("export", project.name, staging, "--out", "out")
        assert outcome.status == 0, outcome.error
        assert ask(staging, "SELECT count(*), count(invited_by) > 300 FROM customer") == [(last, 1)]
        assert ask(staging, FAULTS) == [(0, 0, 0, 0)]
    assert project.folder.live().previous
    run(staging, "INSERT INTO org (name, founded) VALUES ('a', 2020)")
