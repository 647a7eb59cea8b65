"""A deployed run that is suspended until somebody fills in the form of a decision.

Prefect starts a resumed run from the top. Only its pause key tells it what it asked about.
"""

from typing import Any, Literal

from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.flow_runs import suspend_flow_run
from prefect.input import RunInput, delete_flow_run_input, keyset_from_paused_state
from prefect.states import State, Suspended
from pydantic import Field

from synth.release.candidate import MAX_NAME, MAX_NOTE, Decision

_PREFIX = "release-"


class SignOff(RunInput):
    decision: Literal["approve", "reject"]
    by: str = Field(
        title="Your name",
        description="Consumers see it in the manifest of a release that you approve.",
        pattern=r"^\s*\S[^\t\r\n]*\s*$",
        max_length=MAX_NAME,
    )
    note: str = Field(default="", description="It is kept in MLflow alone.", max_length=MAX_NOTE)


def ask(release_id: str, question: str) -> None:
    """End this process, with the run suspended. `question` is Markdown."""
    suspend_flow_run(SignOff.with_initial_data(question), key=_key(release_id))


def answer() -> tuple[str, Decision] | None:
    """If this run was resumed, the release that it asked about, and the decision."""
    context: Any = FlowRunContext.get()
    keys = context.flow_run.empirical_policy.pause_keys or ()
    if not (key := next((key for key in keys if key.startswith(_PREFIX)), None)):
        return None
    keyset = keyset_from_paused_state(Suspended(pause_key=key))
    form: Any = SignOff.load(keyset)
    delete_flow_run_input(keyset["response"])  # Or Prefect would keep the note.
    moment, suffix = key.removeprefix(_PREFIX).split("-")
    return f"{moment.upper()}-{suffix}", Decision(form.by, form.decision == "reject", form.note)


def runs_asking(release_id: str) -> list[FlowRun]:
    suspended = FlowRunFilter(state={"name": {"any_": ["Suspended"]}})
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(flow_run_filter=suspended, sort=FlowRunSort.START_TIME_DESC)
    return [run for run in runs if _key(release_id) in (run.empirical_policy.pause_keys or ())]


def end_run(run: FlowRun, state: State) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(run.id, state)


def _key(release_id: str) -> str:
    return _PREFIX + release_id.lower()  # Prefect's keys have no capitals.
