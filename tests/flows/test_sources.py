"""Releases of sources other than Parquet, and of values written as text."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from prefect.blocks.system import Secret

from prefect_synth.deployments.servers.connection import flush_prefect
from synth.spec.reading import load_spec
from tests.harness import small_table, whole_release


def orders():
    frame = small_table().select(["merchant_kind", "customer_age"]).to_pandas()
    placed = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index * 7 % 300, "D"))
    shipped = placed + pd.to_timedelta(frame.index % 5, "D")
    return frame.assign(
        placed=placed.dt.strftime("%d/%m/%Y"), shipped=shipped.dt.strftime("%d/%m/%Y")
    )


def test_a_sql_table_keeps_its_written_dates_and_its_password_secret(synth, project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        orders().to_sql("orders", database, index=False)
    keys = {"source": "sqlite:///shop.db", "table": "orders", "password_block": project.name}
    project.configure(**keys, rules=[{"order": ["placed", "shipped"]}])
    assert "no Secret block" in synth("release", project.spec).error
    Secret(value="zq-password").save(project.name)

    assert synth("release", project.spec).status == 0
    rows = pd.read_parquet(str(project.folder.data(whole_release(project.folder))))
    placed, shipped = (pd.to_datetime(rows[c], format="%d/%m/%Y") for c in ("placed", "shipped"))
    assert (placed <= shipped).all()
    assert "Unchanged" in synth("release", project.spec).out
    assert "Drift" not in synth("release", project.spec, "--seed", 1).out
    flush_prefect()
    files = [*Path(os.environ["SYNTH_HOME"]).rglob("*"), *Path("out").rglob("*")]
    assert [file for file in files if file.is_file() and b"zq-password" in file.read_bytes()] == []


def test_the_manifest_has_a_delta_tables_version(synth, project, tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for seed in (0, 1):
        deltalake.write_deltalake(tmp_path / "delta", small_table(seed), mode="overwrite")
    project.configure(source="delta")
    assert synth("release", project.spec).status == 0
    live = whole_release(project.folder)
    assert (live.source_version, live.rows) == (1, 400)


@pytest.mark.parametrize(
    ("source", "table", "name"),
    [
        ("exports/orders.csv.gz", None, "orders"),
        ("warehouse/shop.db", None, "shop.db"),
        ("sqlite:///shop.db", None, "shop"),
        ("postgresql://me@db/shop?sslmode=require", None, "shop"),
        ("postgresql://me@db/shop", "sales.orders", "sales.orders"),
    ],
)
def test_a_release_is_named_after_its_source(source, table, name):
    assert load_spec(source, table=table).name == name
