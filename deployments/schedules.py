"""The spec's schedule on its deployment, beside those that were made in the UI."""

from collections.abc import Iterator

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from prefect_synth.tasks.runtime.schedule import as_prefects
from synth.spec.operations import Schedule

SLUG = "spec"


def set_schedule(
    client: SyncPrefectClient, on: DeploymentResponse, asked: Schedule | None
) -> Iterator[str]:
    """Says what it replaced and what it kept."""
    wanted, marked = as_prefects(asked), [one for one in on.schedules if one.slug == SLUG]
    own = next(iter(marked or [one for one in on.schedules if one.schedule == wanted]), None)
    # Whoever paused all of a table's schedules wants no release, under a new one either.
    is_active = own.active if own else not on.schedules or any(s.active for s in on.schedules)
    if own and not wanted:
        client.delete_deployment_schedule(on.id, own.id)
        yield f"Removed the schedule {_words(own)}, which the spec no longer has."
    elif own and (own.schedule != wanted or not marked):
        client.update_deployment_schedule(on.id, own.id, schedule=wanted, slug=SLUG)
        if own.schedule != wanted:
            yield f"Replaced the schedule {_words(own)}."
    elif wanted and not own:
        new = DeploymentScheduleCreate(schedule=wanted, active=is_active, slug=SLUG)
        client.create_deployment_schedules(on.id, [new])
    if on.paused or (wanted and not is_active):
        yield "It is paused, and stays so until you resume it in the UI."
    for other in on.schedules:
        if other is not own:
            paused = "" if other.active else "paused "
            yield f"Kept the {paused}schedule {_words(other)}, which is not the spec's."


def _words(one: DeploymentSchedule) -> str:
    match schedule := one.schedule:
        case CronSchedule(cron=rule):
            pass
        case IntervalSchedule(interval=interval):
            rule = f"every {interval}"
        case _:
            rule = " ".join(getattr(schedule, "rrule", "").split())
    return f"{rule} ({getattr(schedule, 'timezone', None) or 'UTC'})"
