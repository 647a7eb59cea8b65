"""Releases under differential privacy, through the whole flow."""

import html
import re
from pathlib import Path

import pyarrow.csv
import pytest

from prefect_synth import sample
from prefect_synth.tasks.tracking.record import REPORT, Record, client
from synth.release.ledger import LEDGER, Ledger
from tests.harness import whole_release
from tests.replay import Tape
from tests.synth.fitting.noisy.tables import LONE_TEXT, clinic, stranger, with_first

OPTIONS = {"components": 16, "steps": 10, "rounds": 5}


def configure(project, table=None, **protection):
    project.write(clinic().select(["ward", "bed", "urgent"]) if table is None else table)
    project.configure(model="marginals", options=OPTIONS, protection={"epsilon": 6} | protection)


def charged(project):
    return len(Ledger(project.folder).entries())


def consumers_files(project, scratch):
    """The release and the model, with times and the ids of runs and fits blanked."""
    release = whole_release(project.folder)
    root = Path(project.folder.location.path, release.release_id)
    scratch.mkdir()
    model = client().download_artifacts(release.mlflow_run_id, "model/artifacts", str(scratch))
    own = [release.release_id, release.mlflow_run_id, release.prefect_run_id, release.privacy.fit]
    blank = re.compile("|".join([*own, r'"created_at": "[^"]+"']).encode())
    return {
        str(file.relative_to(folder)): blank.sub(b"", file.read_bytes())
        for folder in (root, Path(model))
        for file in folder.rglob("*.*")
    }


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_what_consumers_get_follows_from_the_noisy_answers_alone(synth, project, tmp_path, kind):
    table, tape, got = clinic(), Tape(), []
    neighbour = with_first(stranger(table.schema), table)
    for at, (rows, playing) in enumerate([(table, tape.recording), (neighbour, tape.replaying)]):
        configure(project, rows, epsilon=12)
        if kind == "csv":
            pyarrow.csv.write_csv(rows, tmp_path / "source.csv")
        # No holdout may hide the stranger from the fit.
        project.configure(out=f"out{at}", source=f"source.{kind}", holdout=0.05)
        with playing():
            outcome = synth("release", project.spec)
        assert outcome.status == 0, outcome.error
        more = Path(sample(project.spec, 50, seed=1).location).read_bytes()
        got.append(consumers_files(project, tmp_path / f"model{at}") | {"more rows": more})
    assert tape.moved > 5
    assert {"card.html", "manifest.json", "data/part-00000.parquet"} < set(got[0])
    assert [name for name in got[0] if got[0][name] != got[1][name]] == []
    assert not any(LONE_TEXT.encode() in content for content in got[1].values())


def test_the_card_names_its_unit_and_only_the_owner_hears_how_many_rows_had_no_id(synth, project):
    table = clinic().select(["ward", "bed", "urgent"])
    ids = [None if row < 137 else f"p{row}" for row in range(len(table))]
    configure(project, table.append_column("who", [ids]), person="who", rows_per_person=1)
    outcome = synth("release", project.spec)
    assert outcome.status == 0, outcome.error
    assert f"137 of {len(table):,} rows have no id" in outcome.out + outcome.error
    card = project.folder.location / whole_release(project.folder).release_id / "card.html"
    words = html.unescape(card.read().decode())
    assert re.search(r"come to epsilon [\d.]+ at delta 1e-06, for one person by 'who'", words)
    assert ("no row without an id" in words, "137 " in words) == (True, False)


def test_only_a_new_fit_is_charged_and_a_spent_budget_stops_the_run(synth, project):
    configure(project, lifetime_epsilon=10)
    assert synth("release", project.spec).status == 0
    release = whole_release(project.folder)
    card = (project.folder.location / release.release_id / "card.html").read().decode()
    assert ("epsilon 6 and delta 1e-06" in card, "AUC" in card) == (True, False)
    assert "outside the guarantee" in Record(run_id=release.mlflow_run_id).read_text(REPORT)
    assert project.records()[0].data.metrics["budget/epsilon"] == 6
    assert "Unchanged" in synth("release", project.spec).out
    assert (synth("release", project.spec, "--rows", 2000).status, charged(project)) == (0, 1)
    assert "covers 1 more run " in synth("deploy", project.spec).out

    project.configure(seed=1, gate={"max_efficacy_loss": 0})  # With no target, this refuses.
    assert (synth("release", project.spec).status, charged(project)) == (4, 2)
    live = project.folder.live()
    outcome = synth("release", project.spec, "--seed", 2)
    assert (outcome.status, "budget is spent" in outcome.error) == (3, True)
    assert (charged(project), project.folder.live()) == (2, live)
    assert "covers 0 more runs" in synth("budget", project.spec).out

    project.configure(model="independent", options={}, protection={})
    assert "without epsilon" in synth("release", project.spec).error


def test_a_lifetime_budget_that_comes_with_no_new_fit_still_holds(synth, project):
    configure(project)
    assert synth("release", project.spec).status == 0
    configure(project, lifetime_epsilon=7)
    assert "Unchanged" in synth("release", project.spec).out
    configure(project)
    assert (synth("release", project.spec, "--seed", 1).status, charged(project)) == (3, 1)


def test_a_lifetime_holds_after_a_run_that_never_read_the_source(synth, project):
    configure(project, lifetime_epsilon=7)
    project.configure(source="sqlite:///absent.db", table="t")
    assert synth("release", project.spec).status == 2
    project.configure(source=project.source.name, table=None)
    project.configure(model="independent", options={}, protection={})
    outcome = synth("release", project.spec)
    assert (outcome.status, "lifetime budget" in outcome.error) == (3, True)


def test_a_categorical_is_released_and_then_another_unit_is_refused(synth, project):
    frame = clinic().select(["ward", "urgent"]).to_pandas().astype({"ward": "category"})
    configure(project, pyarrow.table(frame))
    assert synth("release", project.spec).status == 0
    assert "indices=int32" in whole_release(project.folder).columns[0].type
    configure(project, rows_per_person=2)
    outcome = synth("release", project.spec)
    assert (outcome.status, "protected one row" in outcome.error, charged(project)) == (3, True, 1)


def test_a_crash_stays_charged_and_a_missing_ledger_stops_the_run(synth, project, monkeypatch):
    configure(project)
    with monkeypatch.context() as crashing:
        crashing.setattr("synth.fitting.noisy.fit.learn", lambda *given: 1 / 0)
        assert (synth("release", project.spec).status, charged(project)) == (1, 1)
    assert (synth("release", project.spec).status, charged(project)) == (0, 2)
    (project.folder.location / LEDGER).remove()
    outcome = synth("release", project.spec)
    assert (outcome.status, "ledger.json is missing" in outcome.error) == (3, True)
