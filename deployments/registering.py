"""`synth deploy`: a spec's block, work pools and deployments. Each step is safe to repeat."""

import datetime as dt
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import EntrypointType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.deployment_triggers import DeploymentEventTrigger
from prefect.schedules import Cron

from prefect_synth.deployments.pools import (
    HEARTBEAT_SECONDS,
    Placement,
    check_pools,
    placements,
)
from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.check import check
from prefect_synth.flows.clean import clean
from prefect_synth.flows.deployed import release_table
from prefect_synth.flows.sample import sample
from prefect_synth.flows.train import train
from synth.errors import InputError
from synth.spec.models import MODELS
from synth.spec.whole import Spec

TAG, TRAINING_TAG = "prefect-synth", "prefect-synth-training"
_ENDS = ("Completed", "Failed", "Cancelled", "Crashed", "TimedOut")
# Prefect leaves a run as it was when its worker goes away. Each of these ends one that falls
# silent: the events that start the clock, those that stop it, the seconds in between, and whose
# runs it watches. A training may be slow to start, and its release decides how long to wait.
_SILENCES = {
    "runs": (("heartbeat",), ("heartbeat", *_ENDS), 3 * HEARTBEAT_SECONDS, (TAG, TRAINING_TAG)),
    "starts": (("Pending", "Submitting"), ("heartbeat", *_ENDS), 600, (TAG,)),
}


def check_deployable(spec: Spec) -> None:
    """Raise for what Prefect would refuse, before any spec is half registered."""
    check_pools(spec)
    if spec.schedule:
        try:
            CronSchedule(cron=spec.schedule.cron, timezone=spec.schedule.timezone)
        except ValueError:
            raise InputError(
                f"schedule: Prefect refuses {spec.schedule.cron!r}. Write it like '0 2 * * *'."
            ) from None


def register(spec: Spec) -> None:
    with get_client(sync_client=True) as client:
        cpu, gpu = placements(client, spec)
        for kind in _SILENCES:
            _watch_for_silence(client, kind)
    block_id = SpecBlock.of(spec).save(SpecBlock.name_for(spec.name), overwrite=True)
    schedule = spec.schedule and Cron(spec.schedule.cron, timezone=spec.schedule.timezone)
    form = {"table": spec.name}
    edited = DeploymentEventTrigger(
        name=f"prefect-synth: check the edited spec of {spec.name}",
        expect={"prefect.block-document.updated"},
        match={"prefect.resource.id": f"prefect.block-document.{block_id}"},
    )
    _deploy(check, spec.name, cpu, parameters=form, triggers=[edited])
    _deploy(clean, spec.name, cpu, parameters=form, triggers=[_cut_short(spec.name)])
    _deploy(train, spec.name, gpu, TRAINING_TAG)
    _deploy(sample, spec.name, cpu, parameters=form)
    _deploy(release_table, spec.name, cpu, parameters=form, schedule=schedule)


def _cut_short(table: str) -> DeploymentEventTrigger:
    """A run that reads real rows has ended, perhaps with nothing left to run its hooks."""
    role, name = "prefect.resource.role", "prefect.resource.name"
    flows = [release_table.name, sample.name]
    return DeploymentEventTrigger(
        name=f"prefect-synth: clean up after a run of {table}",
        expect={"prefect.flow-run.Crashed", "prefect.flow-run.Cancelled"},
        match_related=[{role: "deployment", name: table}, {role: "flow", name: flows}],
    )


def _deploy(flow: Flow[..., Any], name: str, on: Placement, tag: str = TAG, **options: Any) -> None:
    deployment: Any = flow.to_deployment(
        name,
        work_pool_name=on.pool,
        entrypoint_type=EntrypointType.MODULE_PATH,
        job_variables=on.job_variables,
        description=(flow.description or "").partition("\n")[0],
        tags=[tag],
        **options,
    )
    deployment.name = name  # Prefect takes a name with a dot for a file's, and cuts it short.
    form = DeploymentUpdate(parameter_openapi_schema=_plain_form(flow))
    with get_client(sync_client=True) as client:
        client.update_deployment(deployment.apply(), form)


def _plain_form(flow: Flow[..., Any]) -> dict[str, Any]:
    """The UI shows an optional field as a choice of types, `int` or `None`. This makes it a box."""
    schema = flow.parameters.model_dump_for_openapi()
    for name, field in schema["properties"].items():
        field["title"] = name.replace("_", " ").capitalize()
        if "anyOf" in field:
            field |= field.pop("anyOf")[0]
            del field["default"]
        if name == "model":
            field["enum"] = list(MODELS)
    return schema


def _watch_for_silence(client: SyncPrefectClient, kind: str) -> None:
    name = f"prefect-synth: crash silent {kind}"
    after, expect, seconds, tags = _SILENCES[kind]
    trigger = EventTrigger(
        posture=Posture.Proactive,
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={"prefect.resource.id": [f"prefect.tag.{tag}" for tag in tags]},
        for_each={"prefect.resource.id"},
        after={f"prefect.flow-run.{event}" for event in after},
        expect={f"prefect.flow-run.{event}" for event in expect},
        threshold=1,
        within=dt.timedelta(seconds=seconds),
    )
    crash = ChangeFlowRunState(state=StateType.CRASHED, message="Its worker fell silent.")
    automation = AutomationCore(name=name, trigger=trigger, actions=[crash])
    if not (earlier := client.read_automations_by_name(name)):
        client.create_automation(automation)
    elif getattr(earlier[0].trigger, "match_related", None) != trigger.match_related:
        client.update_automation(earlier[0].id, automation)
