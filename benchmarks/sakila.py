"""Release Sakila from PostgreSQL by its unedited draft, and export it into its own schema.

    python benchmarks/sakila.py DATA OUT [--seed 0]

DATA holds schema.sql and rows.sql.gz. Run it from the repository's root, with PostgreSQL's
programs on the PATH. It starts a server of its own, and stops at the first step that fails.
Then 60 customers leave and come back, and each time the source is released and exported again.
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.postgres import PASSWORD, postgres_server

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename !~ '_p2|synth_'"
VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'public'"
PERSONAL = """
    SELECT lower(value) FROM (
        SELECT unnest(ARRAY[first_name || last_name, last_name, email]) FROM customer
        UNION SELECT unnest(ARRAY[first_name, last_name, email, username, password]) FROM staff
        UNION SELECT first_name || last_name FROM actor
        UNION SELECT unnest(ARRAY[address, phone]) FROM address
    ) AS own (value) WHERE trim(value) <> ''
"""
# Each new row points at new parents, and so is unique where it must be.
INSERTS = """
    INSERT INTO country (country) VALUES ('a');
    INSERT INTO city (city, country_id) VALUES ('a', {country});
    INSERT INTO address (address, district, city_id, phone) VALUES ('a', 'a', {city}, '1');
    INSERT INTO staff (first_name, last_name, address_id, store_id, username)
        SELECT 'a', 'a', {address}, min(store_id), 'a' FROM store;
    INSERT INTO store (manager_staff_id, address_id) VALUES ({staff}, {address});
    INSERT INTO customer (store_id, first_name, last_name, address_id)
        VALUES ({store}, 'a', 'a', {address});
    INSERT INTO language (name) VALUES ('a');
    INSERT INTO film (title, language_id) VALUES ('a', {language});
    INSERT INTO actor (first_name, last_name) VALUES ('a', 'a');
    INSERT INTO category (name) VALUES ('a');
    INSERT INTO film_actor (actor_id, film_id) VALUES ({actor}, {film});
    INSERT INTO film_category (film_id, category_id) VALUES ({film}, {category});
    INSERT INTO inventory (film_id, store_id) VALUES ({film}, {store});
    INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id)
        VALUES (now(), {inventory}, {customer}, {staff});
    INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date)
        VALUES ({customer}, {staff}, {rental}, 1, now());
"""
LEAVING = """
    CREATE SCHEMA gone;
    CREATE TABLE gone.customer AS SELECT * FROM customer WHERE customer_id % 10 = 5;
    CREATE TABLE gone.address AS SELECT a.* FROM address a JOIN gone.customer USING (address_id);
    CREATE TABLE gone.rental AS SELECT r.* FROM rental r JOIN gone.customer USING (customer_id);
    CREATE TABLE gone.payment AS SELECT * FROM payment WHERE rental_id IN
        (SELECT rental_id FROM gone.rental)
        OR customer_id IN (SELECT customer_id FROM gone.customer);
"""
OWN = ["payment", "rental", "customer", "address"]
CHANGES = {
    "60 customers left": LEAVING
    + "".join(f"DELETE FROM {t} WHERE {t}_id IN (SELECT {t}_id FROM gone.{t});" for t in OWN),
    "They came back": "".join(f"INSERT INTO {t} SELECT * FROM gone.{t};" for t in OWN[::-1]),
}


def ask(url: str, sql: str, *, may_fail: bool = False) -> list[str]:
    command = ["psql", "-qAt", "-v", f"ON_ERROR_STOP={int(not may_fail)}", url]
    done = subprocess.run(command, input=sql, text=True, stdout=subprocess.PIPE, check=True)
    return done.stdout.splitlines()


def synth(out: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "prefect_synth.deployments.cli", *arguments]
    done = subprocess.run(command, cwd=out, text=True, stdout=subprocess.PIPE, check=False)
    with (out / "log.txt").open("a") as log:
        log.write(done.stdout)
    done.check_returncode()
    return done.stdout


def created(server: str, name: str, data: Path) -> str:
    """The schema file sets a few things that later servers no longer have."""
    ask(server, f"CREATE DATABASE {name}")
    url = f"{server.rpartition('/')[0]}/{name}"
    ask(url, (data / "schema.sql").read_text().replace("TO postgres", "TO tests"), may_fail=True)
    return url


def check(source: str, staging: str) -> None:
    for name in (*ask(staging, TABLES), *ask(staging, VIEWS)):
        print(name, *(ask(url, f"SELECT count(*) FROM {name}")[0] for url in (source, staging)))
    real, made = (set(ask(url, PERSONAL)) for url in (source, staging))
    print(f"{len(real & made)} of {len(real):,} real personal values are in the copy")
    newest = {name: f"currval('{name}_{name}_id_seq')" for name in ask(staging, TABLES)}
    ask(staging, INSERTS.format(**newest))
    print("An insert into each table works")


def carried(out: Path) -> dict[str, str]:
    """The share of each table's rows that the release before had too."""
    latest = out / "releases/sakila/latest"
    if not (latest / "changes").exists():
        return {}
    tables = sorted(table.name for table in (latest / "data").iterdir())
    rows = {name: len(pq.read_table(latest / "data" / name)) for name in tables}
    added = {n: len(pq.read_table(latest / "changes" / n / "added.parquet")) for n in tables}
    return {name: f"{1 - added[name] / max(rows[name], 1):.0%}" for name in tables}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", default="0")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in ("PGPASSWORD", "SYNTH_SOURCE_PASSWORD", "SYNTH_EXPORT_PASSWORD"):
        os.environ[name] = PASSWORD
    with postgres_server() as server:
        source, staging = (created(server, name, args.data) for name in ("sakila", "staging"))
        ask(source, gzip.decompress((args.data / "rows.sql.gz").read_bytes()).decode())
        (args.out / "sakila.yaml").write_text(synth(args.out, "init", source))
        synth(args.out, "release", "sakila.yaml", "--seed", args.seed)
        print(synth(args.out, "export", "sakila", staging))
        print(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime:.0f} CPU seconds")
        check(source, staging)
        for what, sql in CHANGES.items():
            ask(source, sql)
            synth(args.out, "release", "sakila.yaml", "--seed", args.seed)
            print(what, synth(args.out, "export", "sakila", staging), carried(args.out), sep="\n")
            check(source, staging)


if __name__ == "__main__":
    main()
