"""What a run does about the releases before it."""

import os
import socket

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.harness import small_table, whole_release


def test_only_new_content_makes_a_new_release(synth, project):
    assert synth("release", project.spec).status == 0
    pq.write_table(small_table(), project.source, compression="gzip", row_group_size=50)
    project.configure(keep=5, seed=0)
    again = synth("release", project.spec)
    assert (again.status, "Unchanged" in again.out) == (0, True)
    assert len(project.records()) == len(project.folder.releases()) == 1

    before, table = project.source.stat(), small_table()
    project.write(
        table.set_column(3, "amount", pc.multiply(table["amount"], 3).cast(table.schema[3].type))
    )
    os.utime(project.source, ns=(before.st_atime_ns, before.st_mtime_ns))
    changed = synth("release", project.spec)
    assert changed.status == 0
    assert "Drift since the last release, in 'amount'." in changed.out
    assert whole_release(project.folder) == project.folder.releases()[1]


def test_a_changed_source_stops_with_a_diff_until_it_is_accepted(synth, project):
    project.configure(columns={"online": "category"})
    assert synth("release", project.spec).status == 0
    table = small_table(rows=190).drop_columns("online")
    table = table.set_column(2, "amount", table["amount"].cast(pa.float64()))
    table = table.set_column(3, "customer_age", pa.nulls(190, pa.int16()))
    project.write(table.append_column("diagnosis", pa.array(["a", "b"] * 95)))

    stopped = synth("release", project.spec)

    assert stopped.status == 3
    null_share = small_table()["customer_age"].null_count / 400
    assert [line.strip() for line in stopped.error.splitlines()[1:-1]] == [
        "- 'online' is gone",
        "~ 'amount' was decimal128(12, 2), and is double",
        "+ 'diagnosis' (string) is new",
        f"~ 'customer_age' was {null_share:.0%} null, and is all null",
        "~ rows fell from 400 to 190",
        "~ the release would shrink from 400 rows to 190",
    ]
    project.configure(columns={})
    assert synth("release", project.spec, "--accept-changes").status == 0
    assert synth("release", project.spec, "--seed", 1).status == 0

    project.write(small_table())
    project.configure(columns={"online": "category"})
    stale = synth("release", project.spec)
    assert (stale.status, "- 'diagnosis' is gone" in stale.error) == (3, True)
    assert "moves back" in synth("release", project.spec, "--accept-changes").out
    assert whole_release(project.folder) == project.folder.releases()[0]


def test_a_rollback_moves_latest_and_champion_and_outlasts_a_retry(synth, project, monkeypatch):
    for seed in (0, 1):
        assert synth("release", project.spec, "--seed", seed).status == 0
    good, bad = project.folder.releases()

    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "MLflow is unreachable" in synth("rollback", project.spec).error
    assert whole_release(project.folder) == bad

    assert synth("rollback", project.name, "--out", "out").status == 0
    retried = synth("release", project.spec, "--seed", 1)

    assert (retried.status, "not live" in retried.out) == (0, True)
    assert (whole_release(project.folder), project.champion()) == (good, good.mlflow_run_id)
    assert len(project.records()) == 2
    lines = synth("history", project.spec).out.splitlines()[1:]
    assert [(line.split()[0], line.split()[-1]) for line in lines] == [
        (bad.release_id, "back"),
        (good.release_id, "live"),
    ]


def test_a_backfill_is_kept_but_not_made_live_and_retention_spares_the_live_one(synth, project):
    for day in (1, 2, 3):
        pq.write_table(small_table(day), project.source.with_name(f"2024-03-0{day}.parquet"))
    project.configure(source="{date}.parquet", keep=1)
    for day in (3, 1, 2):
        assert synth("release", project.spec, "--as-of", f"2024-03-0{day}").status == 0
    live = whole_release(project.folder)
    assert (live.as_of.day, project.champion()) == (3, live.mlflow_run_id)
    assert [release.as_of.day for release in project.folder.releases()] == [3, 2]
