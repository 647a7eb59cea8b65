import re

import pytest
from prefect import get_client
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments import run_deployment
from prefect.states import Pending

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.deployed import release_table
from prefect_synth.tasks.stages import train_on_pool
from synth.errors import InputError, OutageError
from synth.spec.models import MODELS
from synth.spec.reading import load_spec


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"pools": {"gpu": "Prefect-gpu"}}, "'Prefect-gpu'"), ({"schedule": "0 25 * * *"}, "0 25")],
)
def test_what_prefect_would_refuse_registers_nothing(synth, project, keys, cause):
    project.configure(**keys)
    outcome = synth("deploy", project.spec)
    assert (outcome.status, cause in outcome.error) == (2, True)
    with pytest.raises(InputError, match="There is no spec"):
        SpecBlock.spec_of(project.name)


def test_the_block_holds_the_spec_and_a_bad_edit_is_named(synth, project):
    project.configure(columns={"größe 🙂": "drop", "no": {"sensitive": True}}, max_minutes=1e-7)
    assert synth("deploy", project.spec).status == 0
    assert SpecBlock.spec_of(project.name).model_dump() == load_spec(str(project.spec)).model_dump()
    with pytest.raises(ValueError, match="did you mean 'rows'"):
        SpecBlock(yaml="source: /a\nrowz: 1")
    with get_client(sync_client=True) as client:  # as the UI saves it, with no check
        block = client.read_block_document_by_name(project.name, "synth-table-spec")
        edit = {"data": {"yaml": "source: /a\nrowz: 1"}}
        client.request("PATCH", f"/block_documents/{block.id}", json=edit)
    with pytest.raises(InputError, match=f"^The block {project.name}: unknown key 'rowz'"):
        SpecBlock.spec_of(project.name)


def test_only_the_release_decides_how_long_a_training_may_take_to_start(synth, project):
    assert synth("deploy", project.spec).status == 0
    with get_client(sync_client=True) as client:
        (tag,) = client.read_deployment_by_name(f"train/{project.name}").tags
        watched = {
            kind: f"prefect.tag.{tag}"
            in automation.trigger.match_related.get("prefect.resource.id")
            for kind in ("runs", "starts")
            for automation in client.read_automations_by_name(f"prefect-synth: crash silent {kind}")
        }
    assert watched == {"runs": True, "starts": False}


def test_a_cron_line_is_judged_by_prefect_alone(synth, project):
    for line in ("0 2 L * *", "0 2 */2 * MON"):
        project.configure(schedule=line)
        assert f"to run at {line} (UTC)" in synth("deploy", project.spec).out


@pytest.mark.slow
def test_deploying_keeps_a_pause_and_the_uis_schedules_and_says_what_it_replaces(synth, project):
    def redeployed(**keys):
        project.configure(**keys)
        said = synth("deploy", project.spec).out
        found = client.read_deployment_by_name(f"release/{project.name}").schedules
        return said, {(one.schedule.cron, one.active) for one in found}

    with get_client(sync_client=True) as client:
        said, found = redeployed(schedule="0 2 * * *")
        assert ("Replaced" in said, found) == (False, {("0 2 * * *", True)})
        on = client.read_deployment_by_name(f"release/{project.name}")
        client.update_deployment_schedule(on.id, on.schedules[0].id, active=False)
        client.create_deployment_schedules(on.id, [(CronSchedule(cron="0 9 * * 1"), True)])
        edit = {"paused": True, "parameters": {"table": project.name, "rows": 5}}
        client.request("PATCH", f"/deployments/{on.id}", json=edit)

        said, found = redeployed(schedule="0 3 * * *", seed=4)
        assert found == {("0 3 * * *", False), ("0 9 * * 1", True)}
        assert client.read_deployment(on.id).paused
        assert [line.strip() for line in said.splitlines()[1:-1]] == [
            "Replaced the block's schedule, seed.",
            f"Replaced the default parameters of release/{project.name}.",
            "Replaced the schedule 0 2 * * * (UTC).",
            "It is paused, and stays so until you resume it in the UI.",
            "Kept the schedule 0 9 * * 1 (UTC), which is not the spec's.",
        ]
        said, found = redeployed(schedule=None)
        assert ("Removed the schedule 0 3" in said, found) == (True, {("0 9 * * 1", True)})


def test_the_form_says_what_each_model_is_for():
    described = release_table.parameters.properties["model"]["description"]
    assert set(MODELS) <= set(re.findall(r"\w+", described))


def test_a_training_that_never_starts_is_given_up_after_the_specs_wait(synth, project, monkeypatch):
    taken = []

    def taken_by_a_worker(*given, **named):
        taken.append(run_deployment(*given, **named))
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(taken[-1].id, Pending(), force=True)
        return taken[-1]

    monkeypatch.setattr(train_on_pool, "run_deployment", taken_by_a_worker)
    monkeypatch.setattr(train_on_pool, "MIN_START_MINUTES", 0)
    project.configure(pools={"wait_minutes": 0.001})
    assert synth("deploy", project.spec).status == 0
    with pytest.raises(OutageError, match="never started it"):
        release_table(project.name)
    with get_client(sync_client=True) as client:
        assert [client.read_flow_run(run.id).state_name for run in taken] == ["Cancelled"] * 2
