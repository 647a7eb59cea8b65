"""A release that has passed the gate and waits for approval: find it, tell of it, replace it."""

import datetime as dt
import logging
import shlex

from prefect.states import Cancelled, Completed

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.origins import origin_file
from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.results import Waiting
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.suspension import end_run, runs_asking
from prefect_synth.tasks.runtime.wording import is_from_a_form
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.announce import emit, places_of
from prefect_synth.tasks.stages.overview import show_releases
from prefect_synth.tasks.tracking.decisions import is_recorded, note_outcome, rejections
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth.errors import InputError, RejectedError
from synth.release.candidate import Candidate
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.reading import dump_spec
from synth.spec.whole import Spec

log = logging.getLogger("synth.release")


@stage("check the need for approval")
def check_sign_off(spec: Spec, workspace: Workspace, may_declare: bool = True) -> None:
    """Or a command that was given the source, and not its spec, would publish unsigned rows,
    even those that somebody has just rejected."""
    folder = ReleaseFolder.of(spec)
    if spec.says_approval:
        if may_declare:
            workspace.declare_approval(spec.approval)
    elif workspace.needs_approval() or folder.needs_approval():
        raise InputError(
            f"Releases into {folder.location} need approval, and this run's spec does not say so. "
            "Give one with `approval: true`, or with `approval: false` to publish unsigned."
        )


@stage("look for a release that waits")
def find_waiting(
    spec: Spec, as_of: dt.date, source: Snapshot, workspace: Workspace
) -> Candidate | None:
    """The one of this content, spec and seed, if it can still be approved."""
    folder, store = workspace.candidate, ReleaseFolder(spec.out, spec.name)
    if not (candidate := folder.read()):
        return None
    if signed := candidate.published_in(store):  # Its approval was killed before it had ended.
        close_approved(spec, workspace, signed)
        return None
    if candidate.release_key != release_key(spec, source.content):
        return None
    lost = None if is_recorded(candidate.release) else "this MLflow lacks its report and its model"
    if fault := lost or folder.fault(candidate, store):
        withdraw(spec, workspace, fault)
        return None
    # The key leaves out such things as `export`, which an approval must take from today's spec.
    today = {"spec": dump_spec(spec), "as_of": max(as_of, candidate.as_of)}
    folder.write(candidate := candidate.model_copy(update=today))
    return candidate


@stage("look for a rejection")
def check_not_rejected(spec: Spec, source: Snapshot, workspace: Workspace) -> None:
    """Or every run would ask about the same rows, until somebody said yes."""
    for tags in rejections(spec.name, workspace.key):
        if tags["release_key"] == release_key(spec, source.content):
            raise RejectedError(
                f"This source, spec and seed are release {tags['release_id']}, which "
                f"{tags['decided_by']} rejected. Change one of them, or run with --fresh."
            )


@stage("ask for approval")
def announce_waiting(
    spec: Spec, workspace: Workspace, candidate: Candidate, is_new: bool
) -> Waiting:
    release = candidate.release
    note_outcome(release, "waiting")
    waiting = Waiting(
        release=release,
        verdict=candidate.passed.verdict,
        scores=candidate.scores.headline(),
        is_new=is_new,
        report=Record(run_id=release.mlflow_run_id).address(REPORT),
        preview=str(workspace.candidate.data(release)),
        command=shlex.join(["synth", "approve", spec.name, release.release_id, "--by", "WHO"]),
    )
    payload = waiting.model_dump(include={"report", "command", "is_new"})
    emit("waiting", spec.name, payload | described(release))
    if not is_from_a_form():  # That run names its own form, as it suspends.
        show_waiting(waiting, f"Read its report, and decide with: {waiting.command}")
    show_releases(spec)
    return waiting


def show_waiting(waiting: Waiting, advice: str) -> None:
    why = f"Release {waiting.release.release_id} passed the gate, and waits for approval. {advice}"
    places = {"Report": waiting.report, "Rows to review": waiting.preview}
    show_outcome(Outcome.WAITING, why, places)


def described(release: Manifest) -> dict[str, object]:
    return release.model_dump(mode="json", include={"release_id", "as_of", "rows", "mlflow_run_id"})


def withdraw(spec: Spec, workspace: Workspace, reason: str) -> None:
    """Whichever release waits can no longer be approved."""
    if not (candidate := workspace.candidate.read()):
        return
    if signed := candidate.published_in(ReleaseFolder(spec.out, spec.name)):
        close_approved(spec, workspace, signed)
        return
    why = f"Release {candidate.release.release_id} no longer waits: {reason}."
    log.warning("%s", why)
    if is_recorded(candidate.release):
        note_outcome(candidate.release, "replaced")
    discard(workspace, candidate.release, Outcome.REPLACED, why)


def discard(workspace: Workspace, release: Manifest, outcome: Outcome, why: str) -> None:
    for run in runs_asking(release.release_id):
        show_outcome(outcome, why, run_id=str(run.id))
        end_run(run, Cancelled(message=why))
    workspace.candidate.clear()
    origin_file(release.name, release.release_id).remove()


def close_approved(spec: Spec, workspace: Workspace, release: Manifest) -> None:
    assert release.approval
    why = f"{release.approval.by} approved release {release.release_id} outside this run."
    for run in runs_asking(release.release_id):
        places = places_of(ReleaseFolder(spec.out, spec.name), release)
        show_outcome(Outcome.APPROVED, why, places, run_id=str(run.id))
        end_run(run, Completed(message=why))
    workspace.candidate.clear()
