"""`synth deploy`: a spec's block, work pools and deployments. Each step is safe to repeat."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import EntrypointType
from prefect.events.schemas.deployment_triggers import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound

from prefect_synth.deployments.pools import Placement, check_pools, placements
from prefect_synth.deployments.schedules import set_schedule
from prefect_synth.deployments.silences import TAG, TRAINING_TAG, watch_for_silence
from prefect_synth.flows.blocks import SpecBlock, deployed_version
from prefect_synth.flows.check import check
from prefect_synth.flows.clean import READ_REAL_ROWS, clean
from prefect_synth.flows.deployed import release_table
from prefect_synth.flows.rollback import rollback
from prefect_synth.flows.sample import sample
from prefect_synth.flows.train import train
from prefect_synth.flows.verify import verify
from prefect_synth.tasks.runtime.schedule import as_prefects
from synth.errors import InputError
from synth.spec.models import MODELS
from synth.spec.whole import Spec

_EDITABLE = {
    "parameters": "default parameters",
    "work_pool_name": "work pool",
    "job_variables": "job variables",
    "tags": "tags",
}
"""What the UI can edit of a deployment, and deploying sets."""


def check_deployable(spec: Spec) -> None:
    """Raise for what Prefect would refuse, before any spec is half registered."""
    check_pools(spec)
    as_prefects(spec.schedule)


def register(spec: Spec) -> list[str]:
    """Says what it replaced, and what it kept that the spec does not have."""
    name, form = spec.name, {"table": spec.name}
    with get_client(sync_client=True) as client:
        cpu, gpu = placements(client, spec)
        watch_for_silence(client)
        was, block_id = _block_before(client, spec)
        edited = DeploymentEventTrigger(
            name=f"prefect-synth: check the edited spec of {name}",
            expect={"prefect.block-document.updated"},
            match={"prefect.resource.id": f"prefect.block-document.{block_id}"},
        )
        version = deployed_version(spec)
        news = [
            _deploy(client, check, name, cpu, version, parameters=form, triggers=[edited]),
            _deploy(
                client, clean, name, cpu, version, parameters=form, triggers=[_cut_short(name)]
            ),
            _deploy(client, train, name, gpu, version, TRAINING_TAG),
            *(
                _deploy(client, flow, name, cpu, version, parameters=form)
                for flow in (sample, rollback, verify, release_table)
            ),
        ]
        release = client.read_deployment_by_name(f"{release_table.name}/{name}")
        news += set_schedule(client, release, spec.schedule)
    return [*_replace_block(spec, was), *filter(None, news)]


def _block_before(client: SyncPrefectClient, spec: Spec) -> tuple[Spec | None, Any]:
    """The spec in the table's block, if it is one, and the block's id. A missing block is made."""
    name = SpecBlock.name_for(spec.name)
    try:
        block = client.read_block_document_by_name(name, SpecBlock.get_block_type_slug())
    except ObjectNotFound:
        return spec, SpecBlock.of(spec).save(name, overwrite=True)
    with suppress(InputError):
        return SpecBlock.as_written(spec.name), block.id
    return None, block.id


def _replace_block(spec: Spec, was: Spec | None) -> Iterator[str]:
    """It comes last, since saving starts a check against what is deployed."""
    old, new = (
        was.model_dump(exclude_unset=True) if was else {},
        spec.model_dump(exclude_unset=True),
    )
    if keys := [key for key in sorted(new | old) if old.get(key) != new.get(key)]:
        SpecBlock.of(spec).save(SpecBlock.name_for(spec.name), overwrite=True)
        yield f"Replaced the block's {', '.join(keys) if was else 'spec, which was not valid'}."


def _cut_short(table: str) -> DeploymentEventTrigger:
    """A run that reads real rows has ended, perhaps with nothing left to run its hooks."""
    role, name = "prefect.resource.role", "prefect.resource.name"
    return DeploymentEventTrigger(
        name=f"prefect-synth: clean up after a run of {table}",
        expect={"prefect.flow-run.Crashed", "prefect.flow-run.Cancelled"},
        match_related=[{role: "deployment", name: table}, {role: "flow", name: READ_REAL_ROWS}],
    )


def _deploy(
    client: SyncPrefectClient,
    flow: Flow[..., Any],
    name: str,
    on: Placement,
    version: str,
    tag: str = TAG,
    **options: Any,
) -> str | None:
    """Says what it replaced. Schedules and a pause stay as they are."""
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
    deployment.model_fields_set.difference_update({"schedules", "paused", "concurrency_limit"})
    before: DeploymentResponse | None = None
    with suppress(ObjectNotFound):
        before = client.read_deployment_by_name(deployment.full_name)
    form = DeploymentUpdate(parameter_openapi_schema=_plain_form(flow), version=version)
    client.update_deployment(deployment.apply(), form)
    replaced = [
        words
        for part, words in _EDITABLE.items()
        if before and getattr(before, part) != getattr(deployment, part)
    ]
    return f"Replaced the {' and '.join(replaced)} of {deployment.full_name}." if replaced else None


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
