"""The flows, as a user's own flow calls them."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from prefect import flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import flow_run

from prefect_synth import GateRefusedError, release, sample, train
from synth import InputError, Synthesizer
from synth.spec.reading import load_spec
from tests.harness import logged, small_table


def test_a_users_flow_trains_releases_and_samples(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = json.loads(project.spec.read_text()) | {"source": project.source.name}

    @flow
    def nightly():
        return train(project.spec), release(keys), release(load_spec(str(project.spec)))

    trained, published, again = nightly()
    assert (trained.rows, len(Synthesizer.load(trained.location).sample(3))) == (320, 3)
    assert len(pd.read_parquet(published.location)) == published.rows == 400
    assert published.verdict.passed
    assert published.verdict.checks > 0
    assert again == published.model_copy(update={"is_new": False, "scores": []})
    outcomes = {run.info.run_id: run.data.tags["outcome"] for run in project.records()}
    assert outcomes == {trained.mlflow_run_id: "trained", published.mlflow_run_id: "published"}
    assert project.real_rows_left() == []

    more = sample(str(project.spec), 7, "online=true")
    assert pd.read_parquet(more.location).online.tolist() == [True] * 7
    assert more.mlflow_run_id == published.mlflow_run_id


def test_a_refusal_holds_its_verdict_and_logs_no_traceback(project):
    project.configure(gate={"min_rows": 401})
    state = release(project.spec, return_state=True)
    with pytest.raises(GateRefusedError) as refusal:
        state.result()
    assert [finding.check for finding in refusal.value.verdict.failures] == ["source rows"]
    lines = logged(state)
    assert lines.count(str(refusal.value)) == 1
    assert not any("Traceback" in line for line in lines)


@pytest.mark.parametrize(
    "given",
    [
        {"source": "postgresql://me:zq-secret@db/shop"},
        small_table().to_pandas().assign(a="zq-secret"),
    ],
    ids=["password", "rows"],
)
def test_a_bad_spec_is_not_stored_as_a_parameter(prefect_server, given):
    @flow
    def careless():
        with pytest.raises(InputError):
            release(given)
        return flow_run.id

    parent = FlowRunFilter(parent_flow_run_id={"any_": [careless()]})
    with get_client(sync_client=True) as client:
        (run,) = client.read_flow_runs(flow_run_filter=parent)
    assert "zq-secret" not in run.model_dump_json()


def test_a_spec_that_is_too_long_for_prefect_to_store_reaches_the_flow(project):
    wards = {"ward": {"values": [f"ward number {at}" for at in range(50_000)]}}
    keys = {"source": f"{project.source}.gone", "out": str(project.source.parent / "out")}
    keys |= {"name": "long", "protection": {"epsilon": 1}, "columns": wards}
    with pytest.raises(InputError, match="does not exist"):
        train(keys)


@pytest.mark.slow
def test_importing_every_module_changes_nothing():
    script = """
import importlib, logging, os, pkgutil, great_expectations, mlflow, torch, sklearn
from prefect import flow  # Prefect sets up its own logging here.
def state():
    loggers = map(logging.getLogger, ("", "synth", "great_expectations", "prefect.flow_runs"))
    # Compiled libraries set variables of their own, for threads and memory.
    names = {name for name in os.environ if not name.startswith(("_", "KMP_", "TORCH"))}
    return names, [(l.level, l.propagate, l.handlers[:], l.filters[:]) for l in loggers]
before = state()
import prefect_synth
for module in pkgutil.walk_packages(prefect_synth.__path__, "prefect_synth."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert state() == before, (state(), before)"""
    kept = ("PATH", "PYTHONPATH", "PREFECT_HOME", "DO_NOT_TRACK", "MLFLOW_DISABLE_TELEMETRY")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    subprocess.run([sys.executable, "-P", "-c", script], env=environment, check=True)
