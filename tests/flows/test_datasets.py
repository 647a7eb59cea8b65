"""Databases and histories go through the same flow as one table."""

import datetime as dt
import json
import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import mlflow.pyfunc
import pyarrow.parquet as pq
import pytest

from prefect_synth.tasks.tracking.record import REPORT, Record, client
from prefect_synth.tasks.tracking.registry import download_model
from synth.gate import Question
from synth.spec.reading import parse_spec
from synth.storage.location import Location
from tests.harness import whole_release
from tests.shop import QUICK, SCHEMA, shop, statements


def configure(project, **keys):
    project.configure(model="autoregressive", gate={}, **keys)


def write_shop(file, tables):
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as connection:
        for name, table in tables.items():
            table.to_pandas().convert_dtypes().to_sql(name, connection, index=False)


def test_a_database_is_released_whole_joins_and_rolls_back(synth, project, tmp_path):
    write_shop(tmp_path / "shop.db", real := shop())
    configure(project, source="sqlite:///shop.db", **SCHEMA)
    outcome = synth("release", project.spec)
    assert outcome.status == 0, outcome.error
    first = whole_release(project.folder)
    data = tmp_path / "out" / project.name / "latest" / "data"
    customers, orders, lines = (
        duckdb.read_parquet(f"{data}/{name}/*.parquet") for name in ("customers", "orders", "lines")
    )
    joined = customers.join(orders, "customer_id").join(lines, "order_id")
    assert (len(customers), len(joined)) == (400, first.tables["lines"].rows)
    assert pq.read_table(data / "products").to_pydict() == real["products"].to_pydict()

    report = Record(run_id=first.mlflow_run_id).read_text(REPORT)
    pages = report + (data.parent / "card.html").read_text()
    assert ('class="schema"' in report, "Some synthetic histories" in report) == (True, True)
    assert not any(key in pages for key in real["customers"]["customer_id"].to_pylist())
    folder = client().download_artifacts(first.mlflow_run_id, "model", str(tmp_path))
    drawn = mlflow.pyfunc.load_model(folder).predict(
        None, params={"rows": 7, "where": ["tier=gold"]}
    )
    assert (set(drawn), list(drawn["customers"].tier)) == (set(real), ["gold"] * 7)

    assert "Unchanged" in synth("release", project.spec).out
    assert synth("release", project.spec, "--rows", 500).status == 0
    assert len(pq.read_table(data / "customers")) == 500
    assert synth("rollback", project.spec).status == 0
    assert whole_release(project.folder) == first
    versions = client().search_model_versions(f"name = '{project.name}'")
    assert {int(one.version): one.tags["state"] for one in versions} == {
        1: "published",
        2: "rolled back",
    }


def test_orphans_past_the_tolerance_stop_the_run(synth, project, tmp_path):
    real = shop()
    write_shop(tmp_path / "shop.db", real | {"orders": real["orders"][200:]})
    few = {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 1}, "table": "staff"}
    configure(project, source="sqlite:///shop.db", expectations={"source": [few]}, **SCHEMA)
    outcome = synth("release", project.spec)
    assert outcome.status == 3
    assert all(told in outcome.error for told in ("lines.order_id", "staff: "))

    configure(project, expectations={"source": [few | {"type": "expect_rows"}]}, target="nothing")
    outcome = synth("release", project.spec)
    assert outcome.status == 2
    assert all(told in outcome.error for told in ("lines.order_id", "'expect_rows'", "'nothing'"))


def test_a_history_is_released_as_one_table(synth, project):
    project.write(source := statements())
    configure(project, history={"of": "account", "order": "day"})
    project.configure(gate={"max_broken": 0.2})
    outcome = synth("release", project.spec)
    assert outcome.status == 0, outcome.error
    rows = pq.read_table(str(project.folder.data(whole_release(project.folder))))
    people = rows.to_pandas().groupby("account")
    assert (rows.schema, people.ngroups) == (source.schema, 400)
    assert people.day.is_monotonic_increasing.all()
    live = project.folder.live()
    card = (project.folder.location / live.release_id / "card.html").read().decode()
    for page in (card, Record(run_id=live.mlflow_run_id).read_text(REPORT)):
        assert "<code>max_broken</code> is 0.2 instead of 0.01" in page
        assert "Wrong totals, shapes and links: with a loosened limit" in page


@pytest.mark.slow
def test_a_history_is_released_at_the_best_quality_and_audited(synth, project, tmp_path):
    project.write(statements())
    configure(project, history={"of": "account", "order": "day"}, **QUICK)
    assert synth("fit", project.spec, "default").status == 0
    project.configure(quality="best", audit=True)
    outcome = synth("release", project.spec)
    assert outcome.status == 0, outcome.error
    record = Record(run_id=project.folder.live().mlflow_run_id)
    assert json.loads(record.read_text("audit.json"))["members"] == 400 // 5
    assert Question.AUDIT in {one.question for one in record.verdict().results if one.is_judged}
    download_model(record, Location(tmp_path / "best"))
    default, best = (tmp_path / name / "weights.safetensors" for name in ("default", "best"))
    assert best.stat().st_size > 2 * default.stat().st_size


@pytest.mark.slow
def test_a_column_that_a_table_no_longer_learns_is_not_drawn_from_the_old_model(
    synth, project, tmp_path
):
    source = statements()
    tables = {"rows": {"parents": {"account": "accounts"}}, "accounts": {"key": "account"}}
    accounts = source.group_by("account").aggregate([("day", "min")])
    write_shop(tmp_path / "bank.db", {"rows": source, "accounts": accounts})
    spec = {"source": "sqlite:///bank.db", "root": "accounts", "tables": tables}
    configure(project, **spec)
    assert synth("release", project.spec).status == 0
    tables["rows"]["columns"] = {"mood": "blank"}
    configure(project, **spec)
    outcome = synth("release", project.spec)
    assert outcome.status == 0, outcome.error
    moods = pq.read_table(tmp_path / "out" / project.name / "latest" / "data" / "rows")["mood"]
    assert set(moods.to_pylist()).isdisjoint(source["mood"].to_pylist())


def test_a_database_is_fitted_and_sampled_with_no_server(synth, tmp_path):
    (tmp_path / "shop").mkdir()
    for name, table in shop().items():
        pq.write_table(table, tmp_path / "shop" / f"{name}.parquet")
    (tmp_path / "shop.yaml").write_text(json.dumps(SCHEMA | {"source": "shop", "epochs": 1}))
    assert synth("fit", "shop.yaml", "model").status == 0
    asked = ["--where", "joined>=2022-06-01", "--share", "tier=gold:0.8"]
    assert synth("sample", "model", "drawn", "--rows", 30, *asked).status == 0
    customers = pq.read_table(tmp_path / "drawn" / "customers").to_pydict()
    assert Counter(customers["tier"]) == {"gold": 24, "plain": 6}
    assert min(customers["joined"]) >= dt.date(2022, 6, 1)
    assert {folder.name for folder in (tmp_path / "drawn").iterdir()} == set(SCHEMA["tables"])


def test_init_keeps_two_links_that_share_a_column(synth, tmp_path):
    with closing(sqlite3.connect(tmp_path / "tenants.db")) as connection:
        connection.executescript("""
            create table customers (tenant int, id int, primary key (tenant, id));
            create table products (tenant int, sku int, primary key (tenant, sku));
            create table orders (tenant int, buyer int, sku int,
                foreign key (tenant, buyer) references customers (tenant, id),
                foreign key (tenant, sku) references products (tenant, sku));
            insert into customers values (1, 1);
            insert into products values (1, 1);
            insert into orders values (1, 1, 1);
        """)
    outcome = synth("init", f"sqlite:///{tmp_path}/tenants.db")
    assert outcome.status == 0, outcome.error
    assert set(parse_spec(outcome.out).tables["orders"].parents) == {"tenant, buyer", "tenant, sku"}
