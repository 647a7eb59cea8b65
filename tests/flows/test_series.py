"""A release continues the one before it, and says so when it does not."""

import datetime as dt
import shutil
import uuid
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from prefect_synth import sample
from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.runtime.origins import origin_file
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth import InputError
from synth.gate import Question
from tests.harness import small_table, whole_release
from tests.shop import SCHEMA, shop

PAYMENTS = small_table(rows=1000)
ANEW = "Every row is drawn anew: "


@pytest.fixture
def released(synth, project):
    """Releases a source, and gives the newest release and the log, on one line."""

    def run(source=None, *flags):
        if source is not None:
            project.write(source)
        outcome = synth("release", project.spec, *flags)
        assert outcome.status == 0, outcome.error
        return project.folder.releases()[-1], " ".join(outcome.out.split())

    return run


class Consumer:
    """Keeps a DuckDB copy up to date, as the manual says to."""

    def __init__(self, folder):
        self.folder, self.database, self.held = folder, duckdb.connect(), None

    def update(self, release):
        """Whether the changes were enough. Either way, the copy must then equal the release."""
        is_next = release.previous is not None and release.previous == self.held
        for name in release.tables or [""]:
            root, table = Path(self.folder.location.path, release.release_id), f"t_{name}"
            whole = f"FROM '{root / 'data' / name}/*.parquet'"
            changes = root / "changes" / name
            applied = (
                f"FROM {table} EXCEPT ALL FROM '{changes}/removed.parquet' "
                f"UNION ALL FROM '{changes}/added.parquet'"
            )
            self.database.sql(f"CREATE OR REPLACE TABLE {table} AS {applied if is_next else whole}")
            ours, theirs = (
                self.database.sql(f"{q} ORDER BY ALL") for q in (f"FROM {table}", whole)
            )
            assert (ours.types, ours.fetchall()) == (theirs.types, theirs.fetchall())
        self.held = release.release_id
        return is_next


def rows_of(project, release):
    return pq.read_table(project.folder.data(release).path)


def card_of(project, release):
    text = (project.folder.location / release.release_id / "card.html").read().decode()
    return " ".join(text.split())


def series_of(project):
    (record, *_) = project.records()
    return artifacts() / "tables" / record.data.tags["workspace"] / "series"


def is_whole_alone(project, release):
    has_changes = (project.folder.location / release.release_id / "changes").exists()
    return (release.previous, release.changes, has_changes) == (None, None, False)


def test_a_copy_that_applies_the_changes_equals_each_release(synth, project, released):
    source, consumer = PAYMENTS.select(["merchant_kind", "online"]), Consumer(project.folder)
    first, log = released(source[:700])
    assert (consumer.update(first), is_whole_alone(project, first)) == (False, True)
    assert f"{ANEW}there is no live release" in log

    waiting, log = released(source[:730])
    assert (consumer.update(waiting), "30 people joined" in log) == (True, True)
    assert (waiting.rows, [file.rows for file in waiting.changes]) == (700, [0, 0])
    cards = [card_of(project, release) for release in (first, waiting)]
    assert cards[0].partition("Good for")[2] == cards[1].partition("Good for")[2]

    grown, log = released(source[20:780])
    assert (consumer.update(grown), "60 people joined" in log) == (True, True)
    added, removed = (grown.changed_rows(kind) for kind in ("added", "removed"))
    assert (grown.rows, added - removed, removed < 70) == (760, 60, True)
    counts = f"{760 - added} rows were kept, {added} added and {removed} removed"
    assert counts in card_of(project, grown)
    report = Record(run_id=grown.mlflow_run_id).read_text(REPORT)
    assert ("All 3 releases, pooled" in report, "Scores over time" in report) == (True, True)
    assert {path.name for path in Path("out", project.name, "latest").rglob("*.*")} == {
        *("card.html", "manifest.json", "part-00000.parquet", "added.parquet", "removed.parquet")
    }

    Path("out", project.name, "latest/changes/added.parquet").write_text("other bytes")
    assert "changes/added.parquet has changed" in synth("verify", project.spec).error


@pytest.mark.slow
def test_what_is_drawn_anew_has_new_rows_and_keys_no_changes_and_a_reason(project, released):
    first, _ = released(PAYMENTS[:400])

    def reason(source, *flags):
        release, log = released(source, *flags)
        assert (is_whole_alone(project, release), whole_release(project.folder)) == (True, release)
        return log.partition(ANEW)[2]

    assert reason(None, "--fresh").startswith("--fresh")
    old, new = (rows_of(project, release) for release in (first, project.folder.live()))
    assert old["amount"] != new["amount"]
    assert not pc.any(pc.is_in(new["payment_id"], old["payment_id"])).as_py()
    assert "Unchanged" in released()[1]
    assert whole_release(project.folder) != first

    assert reason(small_table(seed=1)).startswith("most of the source has changed")
    shutil.rmtree(series_of(project).path)
    with pytest.raises(InputError, match="--fresh"):
        sample(project.spec, 5)
    assert reason(small_table(seed=1)[1:]).startswith("the live release is older than the fixed")


@pytest.mark.slow
def test_rollback_backfill_and_retention_leave_the_series_whole(synth, project, released):
    project.configure(keep=2)
    consumer = Consumer(project.folder)
    good, _ = released(PAYMENTS[:600])
    bad, _ = released(PAYMENTS[:700])
    assert [consumer.update(release) for release in (good, bad)] == [False, True]
    keys = [set(rows_of(project, release)["payment_id"].to_pylist()) for release in (good, bad)]
    assert synth("rollback", project.spec).status == 0

    later, log = released(PAYMENTS[:760])
    assert (later.previous, "160 people joined" in log) == (good.release_id, True)
    assert not consumer.update(later)
    assert set(rows_of(project, later)["payment_id"].to_pylist()).isdisjoint(keys[1] - keys[0])

    backfill, log = released(PAYMENTS[:500], "--as-of", dt.date.today() - dt.timedelta(9))
    assert (is_whole_alone(project, backfill), f"{ANEW}a backfill" in log) == (True, True)
    assert whole_release(project.folder) == later

    last, log = released(PAYMENTS[:820])
    assert (consumer.update(last), "60 people joined" in log) == (True, True)
    assert bad not in project.folder.releases()
    assert set(rows_of(project, last)["payment_id"].to_pylist()).isdisjoint(keys[1] - keys[0])
    assert "All 5 releases, pooled" in Record(run_id=last.mlflow_run_id).read_text(REPORT)
    assert not (series_of(project) / "states" / bad.release_id).exists()
    assert [origin_file(one.name, one.release_id).exists() for one in (bad, last)] == [False, True]
    assert len({record.data.params["holdout_sides"] for record in project.records()}) == 1


@pytest.mark.slow
def test_a_key_that_the_source_takes_stays_and_a_failed_check_retires_more(project, released):
    rng = np.random.default_rng(0)
    ids = [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(len(PAYMENTS))]
    first, _ = released(PAYMENTS.set_column(0, "payment_id", [ids])[:600])
    issued = rows_of(project, first)["payment_id"].to_pylist()
    ids[600:606] = issued[:6]
    few_kept = {"column": "payment_id", "value_set": issued, "mostly": 0.2}
    kind = "expect_column_values_to_not_be_in_set"
    project.configure(expectations={"output": [{"type": kind, "kwargs": few_kept}]})

    later, log = released(PAYMENTS.set_column(0, "payment_id", [ids])[:660])

    assert (later.previous, log.count("so more of them are retired")) == (first.release_id, 1)
    assert 150 <= later.changed_rows("removed") < 250
    assert set(issued[:6]) & set(rows_of(project, later)["payment_id"].to_pylist())
    checks = Record(run_id=later.mlflow_run_id).verdict().results
    judged = {check.question for check in checks if check.is_judged}
    assert {Question.ADDED_COPIES, Question.REPLAYED_VALUES} <= judged


@pytest.mark.slow
@pytest.mark.parametrize(
    "sources",
    [[slice(0, 480), slice(10, 560)], [slice(0, 70), slice(1, 72), slice(18, 104)]],
    ids=["learned", "too small to learn"],
)
def test_a_copy_of_a_database_that_applies_the_changes_equals_each_release(
    project, released, tmp_path, sources
):
    whole, consumer = shop(560), Consumer(project.folder)
    project.configure(model="autoregressive", gate={}, source=str(tmp_path / "shop"), **SCHEMA)
    (tmp_path / "shop").mkdir()
    for people in sources:
        tables = whole | {"customers": whole["customers"][people]}
        for name, parent, key in [
            ("cards", "customers", "customer_id"),
            ("orders", "customers", "customer_id"),
            ("lines", "orders", "order_id"),
        ]:
            tables[name] = whole[name].filter(pc.is_in(whole[name][key], tables[parent][key]))
        for name, table in tables.items():
            pq.write_table(table, tmp_path / "shop" / f"{name}.parquet")
        release, log = released()
        assert consumer.update(release) == bool(people.start), log
    assert release.tables["customers"].rows == people.stop - people.start
    assert release.changed_rows("added") < 0.5 * release.rows


@pytest.mark.slow
def test_a_word_that_is_erased_after_the_first_release_goes(project, released):
    rng = np.random.default_rng(0)
    things = rng.choice(["lamp", "chair", "table", "shelf", "clock", "piano"], 400)
    faults = rng.choice(["is broken", "came late", "was the wrong size", "never arrived"], 400)
    things = np.where(np.arange(400) < 25, "harpsichord", things)
    parts = zip(things, PAYMENTS["payment_id"][:400].to_pylist(), faults, strict=True)
    notes = [f"The {thing} of order {key} {fault}, please help." for thing, key, fault in parts]
    source = PAYMENTS[:400].append_column("note", [notes])
    project.configure(columns={"note": "prose"})
    first, later = (released(rows)[0] for rows in (source, source[25:]))
    texts = (" ".join(rows_of(project, one)["note"].to_pylist()) for one in (first, later))
    assert ["harpsichord" in text for text in texts] == [True, False]
    assert later.previous == first.release_id
