"""Releases under differential privacy, through the whole flow."""

import html
import re
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from prefect_synth import release, sample
from prefect_synth.tasks.runtime.references import ModelRef
from prefect_synth.tasks.tracking.record import REPORT, Record, client
from prefect_synth.tasks.tracking.registry import download_model
from synth import Synthesizer
from synth.release.ledger import LEDGER, Ledger
from synth.seeds import derive_seed
from synth.storage.location import Location
from tests.harness import Project, whole_release
from tests.replay import Tape
from tests.synth.fitting.noisy.tables import LONE_TEXT, clinic, stranger, with_first

OPTIONS = {"components": 16, "steps": 10, "rounds": 5}


def configure(project, table=None, **protection):
    project.write(clinic().select(["ward", "bed", "urgent"]) if table is None else table)
    project.configure(model="marginals", options=OPTIONS, protection={"epsilon": 6} | protection)


def charged(project):
    return len(Ledger(project.folder).entries())


@pytest.fixture(scope="module")
def published(prefect_server, tmp_path_factory):
    """One private release of a Delta table, which has a version of its own."""
    deltalake = pytest.importorskip("deltalake")
    folder = tmp_path_factory.mktemp("private")
    project = Project(folder, "private")
    configure(project)
    deltalake.write_deltalake(folder / "delta", pq.read_table(project.source))
    project.configure(source="delta", seed=5, holdout=0.25)
    return release(project.spec)


@pytest.fixture(scope="module")
def model_folder(published, tmp_path_factory):
    folder = Location(tmp_path_factory.mktemp("registered")) / "model"
    return ModelRef.seal(download_model(Record(run_id=published.mlflow_run_id), folder))


def test_the_number_of_rows_is_the_models_noisy_count(published, model_folder):
    noisy_training_rows = Synthesizer.load(model_folder.location).spending.rows
    assert published.rows == round(noisy_training_rows / 0.75)


def test_the_rows_can_be_drawn_again_from_the_model_and_the_spec(published, model_folder):
    seed = derive_seed(5, model_folder.sha256)
    again = Synthesizer.load(model_folder.location).sample(published.rows, seed=seed)
    assert pq.read_table(published.location).to_pydict() == again.to_pydict()


def test_the_manifest_leaves_out_the_sources_version(published):
    assert (published.release.source_version, published.release.privacy.budget.epsilon) == (None, 6)


def test_the_card_shows_none_of_the_reports_scores(published):
    card = html.unescape(Path(published.location).with_name("card.html").read_text())
    report = html.unescape(Record(run_id=published.mlflow_run_id).read_text(REPORT))
    figures = [f"{score.value:.3f}" for score in published.scores if score.value]
    names = [score.name for score in published.scores]
    assert all(words in report for words in [*names, *figures])
    assert [name for name in names if name in card] == []
    assert [figure for figure in figures if f">{figure}<" in card] == []
    assert len(figures) > 2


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
@pytest.mark.slow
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


@pytest.mark.slow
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

    project.configure(rows=2000)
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
