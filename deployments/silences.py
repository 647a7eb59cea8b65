"""Prefect leaves a run as it was when its worker goes away. These automations end such a run."""

import datetime as dt
from typing import NamedTuple

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture

from prefect_synth.deployments.pools import HEARTBEAT_SECONDS
from prefect_synth.flows.forms import LEFT

TAG, TRAINING_TAG = "prefect-synth", "prefect-synth-training"
_RESTS = ("Completed", "Failed", "Cancelled", "Crashed", "TimedOut", "Suspended", "Paused")
_SIGNS = {LEFT, *(f"prefect.flow-run.{event}" for event in ("heartbeat", *_RESTS))}


class _Silence(NamedTuple):
    after: tuple[str, ...]
    seconds: int
    tags: tuple[str, ...]


_SILENCES = {
    "runs": _Silence(("heartbeat",), 3 * HEARTBEAT_SECONDS, (TAG, TRAINING_TAG)),
    # A training may be slow to start, and its release decides how long to wait.
    "starts": _Silence(("Pending", "Submitting"), 600, (TAG,)),
}


def watch_for_silence(client: SyncPrefectClient) -> None:
    crash = ChangeFlowRunState(state=StateType.CRASHED, message="Its worker fell silent.")
    for kind, silence in _SILENCES.items():
        name, trigger = f"prefect-synth: crash silent {kind}", _trigger(silence)
        automation = AutomationCore(name=name, trigger=trigger, actions=[crash])
        if not (earlier := client.read_automations_by_name(name)):
            client.create_automation(automation)
        # An update forgets the runs that are being watched.
        elif any(
            getattr(earlier[0].trigger, part, None) != getattr(trigger, part)
            for part in ("match_related", "expect")
        ):
            client.update_automation(earlier[0].id, automation)


def _trigger(silence: _Silence) -> EventTrigger:
    return EventTrigger(
        posture=Posture.Proactive,
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={"prefect.resource.id": [f"prefect.tag.{tag}" for tag in silence.tags]},
        for_each={"prefect.resource.id"},
        after={f"prefect.flow-run.{event}" for event in silence.after},
        expect=_SIGNS,
        threshold=1,
        within=dt.timedelta(seconds=silence.seconds),
    )
