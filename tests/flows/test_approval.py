"""With `approval: true`, nothing reaches a consumer until a person has signed it."""

import datetime as dt
import json
import re
import shlex
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from prefect import get_client

from prefect_synth import RejectedError, Waiting, approve, release, sample
from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.runtime.workspace import table_key
from prefect_synth.tasks.tracking.record import client
from synth import InputError, SynthError
from synth.release.ledger import LEDGER, BudgetError, Ledger
from synth.spec.reading import load_spec
from synth.storage.location import Location
from tests.deployments.test_examples import events_of
from tests.exports import ask
from tests.flows.test_datasets import write_shop
from tests.flows.test_private import configure as configure_epsilon
from tests.harness import small_table, wait_until, whole_release
from tests.payloads import payloads
from tests.shop import QUICK, SCHEMA, shop

NAME, NOTE = "Données <b>*and* 'privacy'</b>", "NOTE-MARKER: it's fine\nreally"
PAYMENTS = small_table(rows=600)
LOOSE = {f"max_{loss}_loss": 1 for loss in ("dependence", "column", "predictability")}


@pytest.fixture
def project(project):
    project.configure(approval=True)
    return project


def waits(project, **options):
    waiting = release(project.spec, **options)
    assert isinstance(waiting, Waiting)
    return waiting


def signed(project, waiting):
    return approve(project.spec, waiting.release.release_id, NAME).release


def consumers_files(project):
    found = Path(project.folder.location.path).rglob("*")
    return {path: path.read_bytes() for path in found if path.is_file() and path.name != ".lock"}


def tags_of(manifest):
    return client().get_run(manifest.mlflow_run_id).data.tags


def workspace_of(project):
    return artifacts() / "tables" / table_key(load_spec(str(project.spec)))


def test_a_release_waits_until_the_printed_command_signs_it(project, synth, tmp_path):
    staging = f"sqlite:///{tmp_path}/staging.db"
    project.configure(export=staging)
    first, again = synth("release", project.spec), synth("release", project.spec)
    assert (first.status, again.status) == (5, 5)
    (command,) = {re.search("synth (approve .*) WHO", one.out)[1] for one in (first, again)}
    assert [record.data.tags["outcome"] for record in project.records()] == ["waiting"]
    assert not (tmp_path / "out").exists()
    assert not (tmp_path / "staging.db").exists()
    assert not client().get_registered_model(project.name).aliases
    assert not project.real_rows_left()
    with_no_spec = ("release", project.source, "--name", project.name, "--out", "out")
    assert "does not say so" in synth(*with_no_spec).error

    before = dt.datetime.now(dt.UTC)
    approved = synth(*shlex.split(command), NAME, "--note", NOTE)
    assert approved.status == 0, approved.error
    live = whole_release(project.folder)
    assert live.release_id in command
    assert (live.approval.by, project.champion()) == (NAME, live.mlflow_run_id)
    assert before < live.approval.at < dt.datetime.now(dt.UTC)
    assert ask(staging, f"SELECT count(*) FROM {project.name}") == [(400,)]
    assert (tags_of(live)["outcome"], tags_of(live)["decision_note"]) == ("published", NOTE)
    assert not any(b"NOTE-MARKER" in content for content in consumers_files(project).values())
    with get_client(sync_client=True) as prefect:
        assert "NOTE-MARKER" not in str(prefect.read_flow_runs(sort="START_TIME_DESC", limit=5))
    assert not (workspace_of(project) / "candidate").exists()

    assert synth(*shlex.split(command), "someone else").status == 2
    assert "does not say so" in synth(*with_no_spec).error
    assert (synth("release", project.spec).status, project.folder.live()) == (0, live)


@pytest.mark.parametrize("by", [" ", "two\nlines", "\x1b[2J", "\udcff", "x" * 201])
def test_a_name_must_be_one_line_of_text(synth, by):
    outcome = synth("approve", "orders", "20270101T000000Z-000001", "--by", by)
    assert (outcome.status, outcome.error[:15]) == (2, "by: give a name")


@pytest.mark.slow
def test_a_newer_candidate_replaces_one_and_a_refusal_or_a_rejection_is_final(project, synth):
    older = waits(project).release
    project.configure(rows=300)
    newer = waits(project).release
    assert tags_of(older)["outcome"] == "replaced"

    kept = json.loads(project.spec.read_text())["gate"]
    project.configure(gate={"max_dependence_loss": 0.001})
    assert synth("release", project.spec).status == 4
    refused = project.records()[-1].info.run_id
    for gone in (older.release_id, refused, "../..", ""):
        assert synth("approve", project.name, gone, "--by", NAME).status == 2
        with pytest.raises(InputError, match="waits for approval"):
            approve(project.spec, gone, NAME)
    assert synth("approve", "another", newer.release_id, "--by", NAME).status == 2

    project.configure(gate=kept)
    decision = ("approve", project.name, newer.release_id, "--by", NAME)
    assert synth(*decision, "--reject", "--note", NOTE).status == 0
    assert (tags_of(newer)["outcome"], tags_of(newer)["decision_note"]) == ("rejected", NOTE)
    assert synth(*decision).status == 2
    with pytest.raises(RejectedError, match=re.escape(f"{newer.release_id}, which {NAME} rej")):
        release(project.spec)
    silent = load_spec(str(project.spec)).model_dump(exclude_unset=True, exclude={"approval"})
    with pytest.raises(InputError, match="does not say so"):  # It would draw the rejected rows.
        release(silent)
    assert not consumers_files(project)
    told = [f"synth.release.{one}" for one in ("waiting", "waiting", "refused", "rejected")]
    wait_until(lambda: events_of(project.name) == told, 60)
    assert waits(project, fresh=True).release.files != newer.files
    assert release(silent | {"approval": False}).is_live
    assert not release(silent).is_new


@pytest.mark.slow
def test_a_signature_is_for_the_scored_files_and_the_release_that_they_continue(project, synth):
    project.write(PAYMENTS.slice(0, 400))
    first = signed(project, waits(project))
    project.write(PAYMENTS.slice(0, 480))
    waiting, before = waits(project), consumers_files(project)
    file = Path(waiting.preview, "part-00000.parquet")
    pq.write_table(PAYMENTS.slice(0, 480), file)
    with pytest.raises(SynthError, match="changed after it was scored"):
        signed(project, waiting)
    assert consumers_files(project) == before

    waiting = waits(project)
    # A refused run in between must not take away what the next release continues.
    kept = json.loads(project.spec.read_text())["gate"]
    project.configure(gate={"max_dependence_loss": 0.001})
    assert synth("release", project.spec).status == 4
    project.configure(gate=kept)
    second = signed(project, waiting)
    assert (second.previous, whole_release(project.folder)) == (first.release_id, second)

    project.write(PAYMENTS)
    waiting = waits(project)
    assert waiting.release.previous == second.release_id
    assert synth("rollback", project.spec, waiting.release.release_id).status == 2
    assert synth("rollback", project.spec).status == 0
    with pytest.raises(SynthError, match="is no longer live"):
        signed(project, waiting)
    assert waits(project).release.previous == first.release_id


@pytest.mark.slow
def test_a_release_from_before_approval_was_on_goes_no_further(project, synth, tmp_path):
    project.configure(approval=False)
    unsigned = release(project.spec).release
    staging = f"sqlite:///{tmp_path}/staging.db"
    project.configure(approval=True, export=staging)
    waiting = waits(project)
    assert synth("export", project.spec, staging).status == 2
    assert not (tmp_path / "staging.db").exists()
    with pytest.raises(InputError, match="only a release can be approved"):
        sample(project.spec)

    live = signed(project, waiting)
    for name in (project.spec, project.name):
        outcome = synth("rollback", name, "--out", "out")
        assert (outcome.status, "Nobody approved" in outcome.error) == (2, True)
    assert (project.folder.live(), project.champion()) == (live, live.mlflow_run_id)

    project.write(small_table(seed=1))
    backfill = signed(project, waits(project, as_of=dt.date(2020, 1, 1)))
    assert project.folder.releases()[-1] == backfill
    assert project.folder.live() == live

    project.configure(approval=False)
    assert synth("rollback", project.spec).status == 0
    assert project.folder.live() == unsigned


@pytest.mark.slow
def test_an_approval_that_stopped_halfway_is_finished_under_its_first_name(project, monkeypatch):
    waiting = waits(project)
    release_id = waiting.release.release_id
    with monkeypatch.context() as patch:
        patch.setattr("prefect_synth.flows.approval.promote", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            signed(project, waiting)
    with pytest.raises(InputError, match="approved already"):
        approve(project.spec, release_id, "someone else", reject=True)
    assert approve(project.spec, release_id, "someone else").release.approval.by == NAME
    assert tags_of(whole_release(project.folder))["decided_by"] == NAME


@pytest.mark.slow
def test_a_private_fit_is_charged_once_whatever_is_decided(project):
    configure_epsilon(project)
    approve(project.spec, waits(project).release.release_id, NAME, reject=True)
    waiting, ledger = waits(project, fresh=True), Path((project.folder.location / LEDGER).path)
    ledger.rename(lost := ledger.with_suffix(".lost"))
    with pytest.raises(SynthError, match="ledger lacks its fit"):
        signed(project, waiting)
    with pytest.raises(BudgetError, match="which waits for approval"):
        release(project.spec, fresh=True)
    lost.rename(ledger)
    (entry,) = Ledger(project.folder).entries()
    assert signed(project, waiting).privacy.fit == entry.id


@pytest.mark.slow
def test_a_table_with_json_waits_and_is_signed(project):
    texts = [json.dumps({"plan": one["plan"]}) for one in payloads(400)]
    project.write(small_table().append_column("payload", [texts]))
    project.configure(model="autoregressive", columns={"payload": "json"}, gate=LOOSE, **QUICK)
    assert signed(project, waits(project)).learned_texts == ["payload"]


@pytest.mark.slow
def test_neither_a_lost_record_nor_a_failing_export_keeps_a_person_from_deciding(
    project, monkeypatch, tmp_path
):
    waits(project)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/another.db")
    monkeypatch.chdir(tmp_path)
    waiting = waits(project)
    assert waiting.is_new
    signed(project, waiting)
    project.configure(rows=300, export=f"sqlite:///{project.source}")
    with pytest.raises(SynthError, match="The release is live"):
        signed(project, waits(project))
    assert whole_release(project.folder).rows == 300


@pytest.mark.slow
def test_a_database_is_signed_on_s3_with_a_new_home_for_every_command(
    project, synth, s3_server, monkeypatch, tmp_path
):
    bucket, staging = f"s3://tests/{project.name}", f"sqlite:///{tmp_path}/staging.db"
    monkeypatch.setenv("SYNTH_ARTIFACTS", f"{bucket}/private")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client().tracking_uri)
    write_shop(tmp_path / "shop.db", shop())
    project.configure(source="sqlite:///shop.db", out=f"{bucket}/out", export=staging, **SCHEMA)
    project.configure(model="autoregressive", gate={})

    def elsewhere(status, *command):
        monkeypatch.setenv("SYNTH_HOME", tempfile.mkdtemp(dir=tmp_path))
        outcome = synth(*command)
        assert outcome.status == status, outcome.error
        return outcome.out

    def customers():
        return ask(staging, "SELECT count(*) FROM customers")[0][0]

    def decision(*options):
        said = elsewhere(5, "release", project.spec, *options)
        assert not project.real_rows_left()
        return *shlex.split(re.search("synth (approve .*) WHO", said)[1]), NAME

    command = decision()
    assert not Location(f"{bucket}/out").children()
    elsewhere(0, *command)
    first, command = whole_release(project.folder), decision("--rows", 500)
    assert (project.folder.releases(), customers()) == ([first], 400)
    elsewhere(0, *command)
    second = whole_release(project.folder)
    assert (second.previous, customers()) == (first.release_id, 500)
    assert (project.folder.damage(second), project.champion()) == ([], second.mlflow_run_id)
    elsewhere(0, "rollback", project.spec)
    assert (whole_release(project.folder), customers()) == (first, 400)
