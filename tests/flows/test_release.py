"""One release, from the command line to the files, Prefect and MLflow."""

import os
import re
import subprocess
import sys
from pathlib import Path
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter

from prefect_synth.tasks.tracking.record import Record, client
from synth.sources.example import example_table
from tests.harness import small_table, whole_release

MARKER, EXTREME = "zq-marker-7731", 592_641_837


def artifacts_of(flow_run_id):
    with get_client(sync_client=True) as prefect:
        return prefect.read_artifacts(
            artifact_filter=ArtifactFilter(flow_run_id={"any_": [flow_run_id]})
        )


def version_of(run):
    (version,) = client().search_model_versions(f"run_id = '{run.info.run_id}'")
    return version


def test_a_release_is_published_and_recorded(synth, project):
    source = example_table(1000)
    project.write(source)
    project.configure(gate={})
    flags = ["--model", "autoregressive", "--target", "disputed", "--rows", 700]
    outcome = synth("release", project.spec, *flags)
    assert (outcome.status, outcome.error) == (0, "")
    assert "'paid_at' < 'settled_at'" in outcome.out

    release, latest = whole_release(project.folder), Path("out", project.name, "latest")
    written = pq.read_table(latest / "data")
    assert written.schema == pq.read_schema(project.source)
    assert written.schema.metadata[b"synthetic"] == b"true"
    assert len(pd.read_parquet(latest / "data")) == release.rows == 700
    assert project.real_rows_left() == []
    assert Path(os.environ["SYNTH_HOME"]).stat().st_mode & 0o777 == 0o700

    (run,) = project.records()
    assert (run.info.status, run.info.run_id) == ("FINISHED", release.mlflow_run_id)
    assert project.champion() == run.info.run_id
    assert run.data.params["model"] == "autoregressive"
    groups = {name.partition("/")[0] for name in run.data.metrics}
    assert groups >= {"train", "likelihood", "efficacy", "fidelity", "privacy"}
    assert run.info.run_name == f"{project.name} autoregressive {release.release_id}"
    detection, metrics = run.data.metrics["fidelity/detection"], run.data.metrics
    assert sorted(metrics).index("Headline/Detection AUC") < 20
    assert 0 < metrics["seconds/train the model"] < (run.info.end_time - run.info.start_time) / 1000
    tags = version_of(run).tags
    assert (tags["state"], tags["release_id"]) == ("published", release.release_id)
    assert tags["Detection AUC"] == f"{detection:.3f}"
    assert "Unchanged" in synth("release", project.spec, *flags).out
    assert project.records()[0].info == run.info
    assert run.data.metrics["likelihood/holdout_log_prob"] < 0
    digest = run.inputs.dataset_inputs[0].dataset.digest
    assert run.data.tags["source_digest"].startswith(digest)
    docs = {file.path for file in client().list_artifacts(run.info.run_id, "data_docs")}
    assert docs == {"data_docs/source", "data_docs/output"}
    page = Record(run_id=run.info.run_id).read_text("data_docs/source/index.html")
    assert re.search(rf"Data asset:(\s|<[^>]*>)*{project.name} source", page)
    public = (latest / "manifest.json").read_text() + (latest / "card.html").read_text()
    assert not any(secret in public for secret in (digest, '"seed"', str(project.source)))

    shown = artifacts_of(UUID(release.prefect_run_id))
    assert [artifact.data for artifact in shown if artifact.type == "progress"] == [100, 100]
    (summary,) = (artifact.data for artifact in shown if artifact.description == "Scorecard")
    (place,) = (artifact.data for artifact in shown if artifact.description == "Outcome")
    assert f"    {latest.resolve()}" in place
    assert "Detection AUC" in summary
    assert "Relations kept" in summary


@pytest.mark.slow
def test_the_champion_loads_in_a_fresh_process_and_samples(synth, project):
    assert synth("release", project.spec).status == 0
    script = f"""
import mlflow
model = mlflow.pyfunc.load_model("models:/{project.name}@champion")
rows = model.predict(None, params={{"rows": 7, "seed": 1, "where": ["merchant_kind=fuel"]}})
print(list(rows["merchant_kind"]), len(model.predict(None)))"""
    environment = os.environ | {"MLFLOW_TRACKING_URI": client().tracking_uri}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == f"{['fuel'] * 7} 1000"
    assert not list(Path(os.environ["SYNTH_HOME"]).rglob("*.pkl"))


def test_a_refusal_leaves_the_last_release_live_and_is_not_rolled_again(synth, project):
    assert synth("release", project.spec).status == 0
    live = whole_release(project.folder)
    project.configure(seed=1, gate={"max_dependence_loss": 0.1})

    first, second = synth("release", project.spec), synth("release", project.spec)

    assert (first.status, second.status) == (4, 4)
    assert "lost dependence" in first.error
    assert "over the limit of" in first.error
    assert second.error.splitlines()[:-1] == first.error.splitlines()[:-1]
    assert Path(first.error.split("The report: ")[1].strip()).exists()
    assert "already trained" in second.out
    assert project.folder.releases() == [live]
    assert project.champion() == live.mlflow_run_id
    outcomes = [(run.info.status, run.data.tags["outcome"]) for run in project.records()]
    assert outcomes == [("FINISHED", "published"), ("FAILED", "refused"), ("FAILED", "refused")]
    refused = version_of(project.records()[-1])
    assert (refused.tags["state"], refused.description[:10]) == ("refused", "DO NOT USE")
    assert project.real_rows_left() == []


def expectation(kind, **kwargs):
    return [{"type": f"expect_column_{kind}", "kwargs": kwargs}]


@pytest.mark.parametrize(
    ("keys", "status", "cause"),
    [
        ({"expectations": {"source": expectation("values_to_not_be_null", column="customer_age")}},
         3, "'customer_age': expect_column_values_to_not_be_null failed in"),
        ({"columns": {"customer_age": "key"}}, 3, "'customer_age': is unique, as a key failed"),
        ({"expectations": {"output": expectation("values_to_be_uniq", column="amount")}},
         2, "did you mean 'expect_column_values_to_be_unique'"),
        ({"target": "amont"}, 2, "did you mean 'amount'"),
        ({"gate": {"min_rows": 401}}, 4, "400 rows, too few to protect"),
    ],
)  # fmt: skip
def test_what_can_be_known_before_training_stops_the_run_there(synth, project, keys, status, cause):
    project.configure(**keys)
    outcome = synth("release", project.spec)
    assert outcome.status == status
    assert cause in outcome.error
    assert Record(run_id=project.records()[0].info.run_id).read_text("model_report.json") is None
    assert project.folder.releases() == []


def test_awkward_names_stay_text_and_rare_values_reach_no_file(synth, project):
    table = small_table()
    kinds = pa.array([MARKER, *table["merchant_kind"].to_pylist()[1:]])
    counts = pa.array([EXTREME, *(i % 50 for i in range(1, len(table)))])
    names = ["<script>alert(1)</script>", "a", "A", "", "50% 'größe'.x", "nested"]
    columns = [kinds, counts, table["online"], table["amount"], kinds.dictionary_encode()]
    project.write(pa.table([*columns, pa.array([[MARKER]] * len(table))], names=names))
    refused = synth("release", project.spec)
    assert (refused.status, "'nested'" in refused.error) == (2, True)

    too_big = expectation("max_to_be_between", column="a", max_value=1)
    unknown = expectation("values_to_be_in_set", column=names[0], value_set=["fuel"])
    outcomes = []
    for stage in ("source", "output", None):
        checks = {stage: too_big + unknown} if stage else {}
        project.configure(columns={"nested": "drop"}, expectations=checks)
        outcomes.append(synth("release", project.spec))

    assert [outcome.status for outcome in outcomes] == [3, 4, 0]
    written = pq.read_table(project.folder.data(project.folder.live()).path)
    assert written.column_names == names[:-1]
    files = [*Path(os.environ["SYNTH_HOME"]).rglob("*"), *Path("out").rglob("*")]
    contents = {file: file.read_bytes() for file in files if file.is_file()}
    contents[Path("printed")] = repr((outcomes, written.to_pydict())).encode()
    for file, content in contents.items():
        assert MARKER.encode() not in content, file
        assert str(EXTREME).encode() not in content, file
        if file.suffix in (".html", ".md"):
            assert b"<script" not in content, file
    card = Path("out", project.name, "latest/card.html").read_text()
    assert "&lt;script&gt;alert(1)" in card
