"""Deployed runs, on a real Prefect server with a password, real workers and `mlflow server`."""

import datetime as dt
import shutil
from zoneinfo import ZoneInfo

import httpx
import pyarrow.parquet as pq
import pytest

from prefect_synth.deployments.silences import TAG
from prefect_synth.flows.forms import LEFT
from tests.harness import wait_until, whole_release

NEVER_SOON = {"cron": "0 2 29 2 *", "timezone": "Asia/Tokyo"}


@pytest.mark.slow
def test_a_release_trains_on_the_gpu_pool_and_its_champion_gives_more_rows(stack, table):
    # Scheduled for a moment that was 1 March in Tokyo, and 29 February in UTC.
    table.source.rename(table.source.with_name("2024-03-01.parquet"))
    table.configure(source="{date}.parquet", schedule=NEVER_SOON)
    stack.synth("deploy", table.spec)
    first = stack.deployment(f"release/{table.name}")
    stack.synth("deploy", table.spec)
    deployment = stack.deployment(f"release/{table.name}")
    assert deployment["id"] == first["id"]
    (schedule,) = deployment["schedules"]
    assert NEVER_SOON.items() <= schedule["schedule"].items()
    form = deployment["parameter_openapi_schema"]["properties"]
    assert all(form[field]["type"] and form[field]["description"] for field in form)
    assert httpx.post(f"{stack.url}/api/flow_runs/filter", trust_env=False).status_code == 401

    due = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2024-02-29T17:00:00Z"}}
    path = f"/deployments/{deployment['id']}/create_flow_run"
    run = stack.call(path, parameters={"rows": 250}, state=due)["id"]

    assert stack.final_state(run)["type"] == "COMPLETED", stack.logs(run)
    release = whole_release(table.folder)
    assert (release.rows, release.as_of) == (250, dt.date(2024, 3, 1))
    assert (release.prefect_run_id, release.mlflow_run_id) == (run, table.champion())
    (training,) = stack.runs(f"train/{table.name}")
    assert (training["work_pool_name"], training["state_type"]) == ("gpu", "COMPLETED")
    assert "The 'gpu' worker " in stack.logs(run)
    shown = stack.shown(run)
    assert shown["Train the model"] == 100
    assert "Detection AUC" in shown["Scorecard"]
    assert f"/runs/{release.mlflow_run_id}?" in shown["MLflow run"]
    assert "/artifacts/report.html?" in shown["Report"]
    assert str(table.folder.location / release.release_id / "data") in shown["Outcome"]

    more = stack.submit(f"sample/{table.name}", rows=30, where=["merchant_kind=fuel"])
    assert stack.final_state(more)["type"] == "COMPLETED", stack.logs(more)
    rows = pq.read_table((table.folder.location / "samples" / f"{more}.parquet").path)
    assert rows["merchant_kind"].to_pylist() == ["fuel"] * 30
    assert len(stack.runs(f"train/{table.name}")) == 1


@pytest.mark.slow
def test_with_no_live_worker_the_run_says_so_and_leaves_no_orphan(stack, table):
    table.configure(pools={"gpu": "nobody", "wait_minutes": 0.01})
    stack.synth("deploy", table.spec)
    state = stack.final_state(stack.submit(f"release/{table.name}"))
    assert state["type"] == "FAILED"
    assert "The work pool 'nobody' had no live worker" in state["message"]
    assert [run["state_type"] for run in stack.runs(f"train/{table.name}")] == ["CANCELLED"]
    assert not list(stack.home.rglob("rows/**/*.parquet"))


@pytest.mark.slow
def test_a_wrong_parameter_is_named_with_no_traceback(stack, table):
    stack.synth("deploy", table.spec)
    run = stack.submit(f"release/{table.name}", as_of="2025-13-01")
    assert stack.final_state(run)["type"] == "FAILED"
    wait_until(lambda: "\nas_of: Input should be a valid date" in stack.logs(run))
    assert "Traceback" not in stack.logs(run)


@pytest.mark.slow
def test_a_schedule_made_in_the_ui_fires_by_itself_and_its_zone_gives_the_date(stack, table):
    now = dt.datetime.now(dt.UTC)
    zone = ZoneInfo("Pacific/Kiritimati" if now.hour >= 10 else "Pacific/Pago_Pago")  # Another day.
    for days in (-1, 0, 1):
        shutil.copy(table.source, table.source.with_stem(str(now.date() + dt.timedelta(days))))
    table.configure(source="{date}.parquet", schedule=NEVER_SOON | {"timezone": "UTC"})
    stack.synth("deploy", table.spec)
    path = f"/deployments/{stack.deployment(f'release/{table.name}')['id']}/schedules"
    every_minute = {"schedule": {"cron": "* * * * *", "timezone": zone.key}}
    (schedule,) = stack.api.post(path, json=[every_minute]).json()
    run = wait_until(lambda: stack.runs(f"release/{table.name}"))[0]
    stack.api.patch(f"{path}/{schedule['id']}", json={"active": False}).raise_for_status()

    assert stack.final_state(run["id"])["type"] == "COMPLETED", stack.logs(run["id"])
    release, due = whole_release(table.folder), run["expected_start_time"]
    assert (release.prefect_run_id, run["auto_scheduled"]) == (run["id"], True)
    assert release.as_of == dt.datetime.fromisoformat(due).astimezone(zone).date()
    # Prefect holds this run's states back from the automation that would crash it for its silence.
    own = {"event": {"name": [LEFT]}, "resource": {"id": [f"prefect.flow-run.{run['id']}"]}}
    (left,) = wait_until(lambda: stack.call("/events/filter", filter=own)["events"])
    assert left["follows"] is None
    assert f"prefect.tag.{TAG}" in [one["prefect.resource.id"] for one in left["related"]]


def training_has_begun(stack, table):
    runs = stack.runs(f"train/{table.name}")
    return runs and list(stack.home.rglob("checkpoint.safetensors")) and runs[-1]["id"]


@pytest.mark.slow
def test_cancelling_a_release_stops_its_training(stack, table):
    table.configure(model="ctgan", max_minutes=30, epochs=10**6, checkpoint_seconds=1)
    stack.synth("deploy", table.spec)
    run = stack.submit(f"release/{table.name}")
    training = wait_until(lambda: training_has_begun(stack, table))
    stack.call(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
    assert stack.final_state(training)["type"] == stack.final_state(run)["type"] == "CANCELLED"
    wait_until(lambda: not list(stack.home.rglob("rows/**/*.parquet")))
    assert table.folder.releases() == []
    for checkpoint in stack.home.rglob("checkpoint.safetensors"):
        checkpoint.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_a_run_whose_worker_is_gone_ends_crashed(stack, table, tmp_path, how):
    table.configure(pools={"cpu": f"doomed {how}", "gpu": "nobody"})
    stack.synth("deploy", table.spec)
    with stack.worker(f"doomed {how}", tmp_path / "home") as worker:
        run = stack.submit(f"release/{table.name}")
        wait_until(lambda: stack.runs(f"train/{table.name}"))
        if how == "stopped":
            worker.terminate()
        else:
            stack.power_off(worker)
        assert stack.final_state(run)["type"] == "CRASHED"
    assert table.folder.releases() == []
