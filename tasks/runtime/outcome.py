"""How a run ended, where its page starts: in its name, and in the first line of its log."""

import datetime as dt
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import (
    ArtifactFilter,
    DeploymentFilter,
    FlowFilter,
    FlowRunFilter,
)
from prefect.client.schemas.objects import Artifact
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.logging.loggers import flow_run_logger
from prefect.runtime import flow_run

from prefect_synth.tasks.runtime.page import markdown_places, markdown_text
from prefect_synth.tasks.runtime.wording import reword, worded
from synth.errors import SynthError
from synth.storage.location import Location


class Outcome(StrEnum):
    LIVE = "Live"
    UNCHANGED = "Unchanged"
    NOT_LIVE = "Not live"
    WAITING = "Waiting"
    APPROVED = "Approved"
    REJECTED = "Rejected"
    REPLACED = "Replaced"
    REFUSED = "Refused"
    FAILED = "Failed"
    STOPPED = "Stopped"
    SAMPLED = "Sampled"
    TRAINED = "Trained"
    VALID = "Valid"
    VERIFIED = "Verified"
    CLEANED = "Cleaned"


_BY_EXIT_CODE = {3: Outcome.REFUSED, 4: Outcome.REFUSED}
_EARLIER = re.compile(f"^({'|'.join(Outcome)}): ")
_MAX_STOPPED = 20
_STOPPED = (
    "This run crashed or was cancelled. Readers get only whole releases, and stopping a run "
    "rejects none that waits for approval. Start a new run to go on."
)
_TITLE = "Outcome"


def show_outcome(
    outcome: Outcome,
    why: str,
    places: Mapping[str, str | Location] | None = None,
    run_id: str | None = None,
) -> None:
    """Of this run, or of another. It replaces that run's earlier outcome."""
    places, why = places or {}, worded(why)
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(UUID(run_id or flow_run.id))
        client.update_flow_run(run.id, name=f"{outcome}: {_EARLIER.sub('', run.name)}")
        lines = [f"{outcome}. {why}", *(f"{label}: {place}" for label, place in places.items())]
        _log_first(run, "\n".join(lines))
        shown = _shown(client, run)
        parts = [f"## {outcome}", *map(markdown_text, why.splitlines()), markdown_places(places)]
        if "Report" in shown and "Report" not in places:
            parts.append(str(shown["Report"].data))
        text = "\n\n".join(parts)
        if earlier := shown.get(_TITLE):
            client.update_artifact(earlier.id, ArtifactUpdate(data=text))
        else:
            card = {"key": "outcome", "type": "markdown", "description": _TITLE, "data": text}
            client.create_artifact(ArtifactCreate.model_validate(card | {"flow_run_id": run.id}))


def show_stopped(table: str, flows: list[str]) -> None:
    """Of the table's last deployed runs that crashed or were cancelled before telling their end."""
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            deployment_filter=DeploymentFilter(name={"any_": [table]}),
            flow_filter=FlowFilter(name={"any_": flows}),
            flow_run_filter=FlowRunFilter(state={"type": {"any_": ["CRASHED", "CANCELLED"]}}),
            sort=FlowRunSort.START_TIME_DESC,
            limit=_MAX_STOPPED,
        )
    for run in runs:
        if not (told := _EARLIER.match(run.name)) or told[1] == Outcome.WAITING:
            show_outcome(Outcome.STOPPED, _STOPPED, run_id=str(run.id))


@contextmanager
def failure_shown() -> Iterator[None]:
    """Around a flow's work. A run that is retried or resumed first drops its last outcome."""
    if (context := FlowRunContext.get()) and (run := context.flow_run) and _EARLIER.match(run.name):
        run.name = _EARLIER.sub("", run.name)
        with get_client(sync_client=True) as client:
            client.update_flow_run(run.id, name=run.name)
    try:
        yield
    except SynthError as error:
        reword(error)
        if "was_shown" not in vars(error):  # One flow's work can be part of another's.
            vars(error)["was_shown"] = True
            with suppress(Exception):  # Prefect may be what failed.
                show_outcome(_BY_EXIT_CODE.get(error.exit_code, Outcome.FAILED), str(error))
        raise


def _shown(client: SyncPrefectClient, run: FlowRun) -> dict[str | None, Artifact]:
    own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
    return {one.description: one for one in client.read_artifacts(artifact_filter=own)}


def _log_first(run: FlowRun, message: str) -> None:
    """A run's page opens on its log, oldest line first. So this line is dated a moment before the
    run was created, and a later outcome a moment before that."""
    assert run.created
    moment = run.created - (dt.datetime.now(dt.UTC) - run.created) / 100_000
    log = flow_run_logger(run)
    record = log.logger.makeRecord(
        log.logger.name, logging.INFO, __file__, 0, message, (), None, extra=log.extra
    )
    record.created = moment.timestamp()
    if log.isEnabledFor(logging.INFO):
        log.logger.handle(record)
