"""A spec's schedule as Prefect has it, and the schedule that a deployed run takes its date from."""

from prefect import get_client
from prefect.client.schemas.schedules import CronSchedule
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound

from synth.errors import InputError
from synth.spec.operations import Schedule
from synth.spec.whole import Spec


def as_prefects(schedule: Schedule | None) -> CronSchedule | None:
    if not schedule:
        return None
    try:
        return CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    except ValueError:
        raise InputError(
            f"schedule: Prefect refuses {schedule.cron!r}. Write it like '0 2 * * *'."
        ) from None


def as_scheduled(spec: Spec) -> Spec:
    """The spec, in the time zone of the schedule that started this run, which the UI may have made
    or changed. Any other run takes the zone of the release's schedules, if they agree on one."""
    context = FlowRunContext.get()
    starter = context and context.flow_run and context.flow_run.created_by
    with get_client(sync_client=True) as client:
        try:
            schedules = client.read_deployment_by_name(f"release/{spec.name}").schedules
        except ObjectNotFound:
            return spec
    own = [one for one in schedules if starter and one.id == starter.id]
    deciding = own or [one for one in schedules if one.active] or schedules
    zones = {getattr(one.schedule, "timezone", None) or "UTC" for one in deciding}
    if len(zones) != 1:
        return spec
    cron = getattr(deciding[0].schedule, "cron", "")  # An interval has none.
    return spec.overridden(schedule={"cron": cron, "timezone": zones.pop()})
