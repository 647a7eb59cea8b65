"""Carry out a person's decision on the release that waits."""

from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.announce import emit
from prefect_synth.tasks.stages.overview import show_releases
from prefect_synth.tasks.stages.waiting import close_approved, described, discard
from prefect_synth.tasks.tracking.decisions import decision_tags, note_outcome
from synth.errors import InputError
from synth.release.candidate import Candidate, Decision, not_waiting
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec


@stage("find the release that waits")
def find_named(workspace: Workspace, release_id: str) -> Candidate:
    candidate = workspace.candidate.read()
    if not candidate or candidate.release.release_id != release_id:
        raise not_waiting(release_id)
    return candidate


@stage("sign and publish the release")
def sign(spec: Spec, workspace: Workspace, candidate: Candidate, decision: Decision) -> Manifest:
    store = ReleaseFolder(spec.out, spec.name, approval=True)
    with store.changing():
        if release := candidate.published_in(store):  # An earlier try got this far.
            return release
        workspace.candidate.check(candidate, store)
        signature = decision.signature()
        approved, release = candidate.signed(signature)
        note_outcome(release, "waiting", **decision_tags(decision, signature))
        store.add(approved, release, workspace.candidate.data(release), candidate.card)
    return release


@stage("end the wait")
def end_wait(spec: Spec, workspace: Workspace, release: Manifest) -> None:
    close_approved(spec, workspace, release)


@stage("reject the release")
def reject(spec: Spec, workspace: Workspace, candidate: Candidate, decision: Decision) -> None:
    store, release = ReleaseFolder(spec.out, spec.name), candidate.release
    with store.changing():  # This also clears what a killed approval had copied.
        if candidate.published_in(store):
            raise InputError(f"{release.release_id} was approved already. See `synth rollback`.")
    signature = decision.signature()
    note_outcome(release, "rejected", **decision_tags(decision, signature))
    why = f"{signature.by} rejected release {release.release_id}. Nothing was published."
    emit("rejected", spec.name, described(release) | {"by": signature.by})
    show_outcome(Outcome.REJECTED, why)
    show_releases(spec)
    discard(workspace, release, Outcome.REJECTED, why)
