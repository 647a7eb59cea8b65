"""A sign-off, a rejection and a rollback, done in Prefect's pages in headless Chromium."""

import re

import psutil
import pytest
from prefect.settings import temporary_settings

from prefect_synth import approve, release
from prefect_synth.tasks.tracking.record import client
from synth.spec.reading import load_spec
from synth.spec.release import slug
from tests.deployments.test_browser import page, press  # noqa: F401
from tests.harness import wait_until, whole_release

NAME, NOTE = "Données <b>& 'privacy'</b>", "NOTE-MARKER"


@pytest.fixture(autouse=True)
def _flows_on_the_stack(stack, monkeypatch):
    """Flows in this process stand for a shell's, and save a process its imports."""
    monkeypatch.setenv("SYNTH_HOME", str(stack.home))
    api = {"PREFECT_API_URL": f"{stack.url}/api", "PREFECT_API_AUTH_STRING": stack.password}
    with temporary_settings(api):
        yield


def suspended(stack, table, **form):
    """A deployed run, once it waits and its process has gone, and the id of its release."""
    run = stack.submit(f"release/{table.name}", **form)
    wait_until(lambda: stack.call(f"/flow_runs/{run}")["state_type"] in ("PAUSED", "FAILED"))
    state = stack.call(f"/flow_runs/{run}")
    assert state["state_name"] == "Suspended", stack.logs(run)
    wait_until(lambda: not psutil.pid_exists(int(state["infrastructure_pid"].split(":")[-1])))
    assert not list(stack.home.glob("artifacts/tables/*/rows/**/*.parquet"))
    return run, re.search(r"Release (\S+) passed", stack.shown(run)["Outcome"])[1]


def decide(stack, page, run, release_id, decision):  # noqa: F811
    page.goto(f"{stack.url}/v2/runs/flow-run/{run}")
    page.get_by_text(f"Waiting. Release {release_id} passed the gate").first.wait_for()
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Resume").click()
    form = page.get_by_role("dialog")
    form.get_by_text(release_id).wait_for()
    assert "report.html" in form.get_by_role("link", name="Report").get_attribute("href")
    form.get_by_role("button", name="Select Decision").click()
    page.get_by_role("option", name=decision).click()
    page.get_by_role("option").first.wait_for(state="detached")
    form.get_by_role("textbox", name="Your name").fill(NAME)
    form.get_by_role("textbox", name="Note").fill(NOTE)
    assert press(page, "Resume", "POST", "/resume").json()["status"] == "ACCEPT"
    page.goto("about:blank")  # An open page keeps drawing, and asking the server.
    return stack.final_state(run)["type"]


@pytest.mark.slow
def test_a_release_is_rejected_approved_and_rolled_back_in_the_browser(stack, table, page):  # noqa: F811
    table.configure(approval=True, gate={"max_attack": 1, "max_dependence_loss": 1})
    stack.synth("deploy", table.spec)

    page.goto("about:blank")
    release(table.spec)
    run, first = suspended(stack, table)
    approve(table.spec, first, "a shell")
    assert stack.final_state(run)["message"].startswith("a shell approved")
    assert stack.shown(run)["Outcome"].startswith("## Approved")
    assert f"{table.folder.location}/{first}/data" in stack.shown(run)["Outcome"]

    run, rejected = suspended(stack, table, rows=350)
    assert decide(stack, page, run, rejected, "reject") == "CANCELLED", stack.logs(run)
    assert [one.release_id for one in table.folder.releases()] == [first]

    release(load_spec(str(table.spec), rows=420))
    assert "Traceback" not in stack.logs(run)  # By now the rejected run's process has ended.
    run, _replaced = suspended(stack, table, rows=420)
    release(load_spec(str(table.spec), rows=450))
    assert stack.final_state(run)["type"] == "CANCELLED"
    assert stack.shown(run)["Outcome"].startswith("## Replaced")

    run, second = suspended(stack, table, rows=450)
    assert decide(stack, page, run, second, "approve") == "COMPLETED", stack.logs(run)
    live = whole_release(table.folder)
    assert (live.release_id, live.approval.by, live.rows) == (second, NAME, 450)
    assert client().get_run(table.champion()).data.tags["decision_note"] == NOTE
    assert NOTE not in str(stack.call(f"/flow_runs/{run}/input/filter", prefix="suspended"))
    outcomes = [record.data.tags["outcome"] for record in table.records()]
    assert outcomes == ["published", "rejected", "replaced", "published"]
    assert stack.shown(run)["Outcome"].startswith("## Live")

    own = {"key": {"any_": [f"{slug(table.name)}-releases"]}}
    listed = stack.call("/artifacts/latest/filter", artifacts=own)[0]["latest_id"]
    page.goto(f"{stack.url}/v2/artifacts/artifact/{listed}")
    page.get_by_role("link", name="run", exact=True).first.click()
    page.wait_for_url(f"{stack.url}/v2/runs/flow-run/{live.prefect_run_id}*")

    rollback = stack.deployment(f"rollback/{table.name}")["id"]
    page.goto(f"{stack.url}/v2/deployments/deployment/{rollback}/run")
    run = press(page, "Submit", "POST", "/create_flow_run").json()["id"]
    page.goto("about:blank")
    assert stack.final_state(run)["type"] == "COMPLETED", stack.logs(run)
    live = whole_release(table.folder)
    assert (live.release_id, table.champion()) == (first, live.mlflow_run_id)
