"""What the UI's forms start, and what the pages of those runs say. They run in this process."""

import json

import pandas
import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter

from prefect_synth import release
from prefect_synth.flows.check import check
from prefect_synth.flows.deployed import release_table
from prefect_synth.flows.rollback import rollback
from prefect_synth.flows.verify import verify
from prefect_synth.tasks.runtime.home import artifacts
from prefect_synth.tasks.runtime.workspace import table_key
from synth.release.ledger import Ledger
from synth.spec.reading import load_spec
from tests.harness import logged, small_table

pytestmark = pytest.mark.slow


def page(flow, *given, **fields):
    """The first line of the run's log, which its name and its Outcome artifact agree with."""
    state = flow(*given, **fields, return_state=True)
    first, run_id = logged(state)[0], state.state_details.flow_run_id
    with get_client(sync_client=True) as client:
        outcome = client.read_flow_run(run_id).name.partition(":")[0]
        own = ArtifactFilter(flow_run_id={"any_": [run_id]}, key={"any_": ["outcome"]})
        (shown,) = client.read_artifacts(artifact_filter=own)
    assert (first.partition(".")[0], shown.data.splitlines()[0]) == (outcome, f"## {outcome}")
    assert state.is_failed() == (outcome in ("Failed", "Refused"))
    return first


def listed_states(project):
    with get_client(sync_client=True) as client:
        text = client.request("GET", f"/artifacts/{project.name}-releases/latest").json()["data"]
    head, _, *rows = (line for line in text.splitlines() if line.startswith("| "))
    assert ("Detection AUC" in head, all("[run](" in row for row in rows)) == (True, True)
    return [row.split(" | ")[1] for row in rows]


def save_block(project, keys):
    """As the UI does, with no check."""
    with get_client(sync_client=True) as client:
        block = client.read_block_document_by_name(project.name, "synth-table-spec")
        deployed = load_spec(str(project.spec)).model_dump(mode="json", exclude_unset=True)
        edit = {"data": {"yaml": json.dumps(deployed | keys)}}
        client.request("PATCH", f"/block_documents/{block.id}", json=edit)


def test_each_page_starts_with_its_outcome_and_one_artifact_lists_the_releases(
    synth, project, monkeypatch
):
    assert synth("deploy", project.spec).status == 0
    spec, name = load_spec(str(project.spec)), project.name
    heading, data, report = page(release, spec).splitlines()
    first = project.folder.live()
    assert heading.startswith(f"Live. Release {first.release_id} (400 rows")
    assert len(pandas.read_parquet(data.removeprefix("Data: "))) == 400
    assert report.endswith("report.html")
    assert page(release_table, name).startswith("Unchanged.")

    refusal = page(release_table, name, rows=20)
    assert "Refused. The size has changed" in refusal
    assert "from 400 rows to 20\nIf that is intended, run once with Accept changes" in refusal
    assert page(release, spec.overridden(rows=150), accept_changes=True).startswith("Live.")
    second = project.folder.live()

    assert page(rollback, name).startswith(f"Live. Release {first.release_id}")
    assert (project.folder.live(), project.champion()) == (first, first.mlflow_run_id)
    assert "no earlier release. See the table's releases under Artifacts" in page(rollback, name)
    again = page(release_table, name, rows=150)
    assert again.startswith(f"Not live. Release {second.release_id}")
    assert "was rolled back" in again
    assert "is a backfill" in page(release, spec.overridden(seed=1), as_of="2020-01-01")
    strict = spec.overridden(gate={"max_mean_error": 0, "max_column_loss": 0})
    assert page(release, strict).startswith("Refused. The gate refused")
    assert listed_states(project) == ["refused", "never live", "rolled back", "**live**"]
    assert synth("rollback", name, second.release_id, "--out", spec.out).status == 0
    assert listed_states(project) == ["refused", "never live", "**live**", "rolled back"]
    monkeypatch.setattr("prefect_synth.tasks.stages.overview.MAX_LISTED", 2)
    assert page(rollback, name, f" {first.release_id} ").startswith("Live.")
    assert listed_states(project) == ["refused", "never live", "**live**"]

    assert page(verify, name).startswith(f"Verified. Release {first.release_id} matches")
    (project.folder.data(first) / "part-00000.parquet").write("cut")
    assert "has changed\nRun the release again, or go back with the table's" in page(verify, name)


def test_a_history_that_shrinks_is_counted_in_people(synth, project):
    rows = small_table(rows=1200).drop_columns("payment_id")
    project.write(rows.append_column("account", [[n // 4 for n in range(len(rows))]]))
    losses = ("dependence_loss", "column_loss", "predictability_loss", "mean_error")
    loose = {f"max_{loss}": 1 for loss in losses}
    project.configure(model="autoregressive", epochs=1, history={"of": "account"}, gate=loose)
    assert synth("release", project.spec).status == 0
    assert synth("deploy", project.spec).status == 0
    assert " rows to 400\n" in page(release_table, project.name, rows=100)
    save_block(project, {"rows": 250})
    assert page(check, project.name).startswith("Valid.")


WRONG_EDITS = [
    ({"target": "onlin"}, "did you mean 'online'"),
    ({"columns": {"amont": "drop"}}, "did you mean 'amount'"),
    ({"expectations": {"source": [{"type": "expect_nothing"}]}}, "expect_nothing"),
    ({"source": "/nowhere/rows.parquet"}, "/nowhere/rows.parquet"),
    ({"schedule": "every day at 2"}, "Prefect refuses 'every day at 2'"),
    ({"schedule": "0 2 * * *", "name": "other"}, "ignore the block's edit of `name` and `sched"),
    ({"pools": {"gpu": "other"}}, "ignore the block's edit of `pools`"),
]


def test_the_check_finds_what_a_release_would_and_leaves_nothing_behind(synth, project):
    assert synth("deploy", project.spec).status == 0
    for edit, fault in WRONG_EDITS:
        save_block(project, edit)
        said = page(check, project.name)
        assert (said.startswith("Failed."), fault in said) == (True, True), said
    save_block(project, {"target": "online", "pools": {"wait_minutes": 3}})
    assert page(check, project.name).startswith("Valid.")
    private = artifacts() / "tables" / table_key(load_spec(str(project.spec)))
    assert {path.rpartition("/")[2] for path in private.files.find(private.path)} <= {"lock"}
    assert project.folder.releases() == []


def test_the_check_tells_of_a_spent_budget_and_changes_no_ledger(synth, project):
    project.write(small_table().select(["online"]))
    protection = {"epsilon": 1, "lifetime_epsilon": 2}
    project.configure(model="marginals", protection=protection, gate={})
    assert synth("deploy", project.spec).status == 0
    before = Ledger(project.folder).account()
    assert page(check, project.name).startswith("Valid.")
    Ledger(project.folder).charge(load_spec(str(project.spec)).protection, "an earlier run")
    save_block(project, {"protection": {"epsilon": 1, "lifetime_epsilon": 1.1}})
    assert page(check, project.name).startswith("Refused. The privacy budget is spent")
    after = Ledger(project.folder).account()
    assert (after.lifetime, len(after.entries)) == (before.lifetime, 1)
