"""A person's decision on the release that waits: from Python, a shell or a suspended run."""

from prefect.states import Cancelled, State

from prefect_synth.flows.given import GivenSpec, as_spec, spec_flow
from prefect_synth.tasks.runtime.page import markdown_places, markdown_text
from prefect_synth.tasks.runtime.results import Published, Waiting
from prefect_synth.tasks.runtime.suspension import ask, runs_asking
from prefect_synth.tasks.runtime.wording import is_from_a_form
from prefect_synth.tasks.stages import sign as signing
from prefect_synth.tasks.stages.announce import announce
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.export import export_live
from prefect_synth.tasks.stages.promote import promote
from prefect_synth.tasks.stages.waiting import show_waiting
from synth.release.candidate import Decision
from synth.spec.whole import Spec


@spec_flow
def approve(
    spec: GivenSpec, release_id: str, by: str, reject: bool = False, note: str = ""
) -> Published | None:
    """Publish the release that waits, as approved by `by`. With `reject`, delete it instead."""
    return carry_out(as_spec(spec), release_id, Decision(by, reject, note))


def carry_out(spec: Spec, release_id: str, decision: Decision) -> Published | None:
    """The wait ends last, so a decision that was killed or failed can be given again."""
    with claimed(spec) as workspace:
        candidate = signing.find_named(workspace, release_id)
        if decision.reject:
            signing.reject(spec, workspace, candidate, decision)
            return None
        release = signing.sign(spec, workspace, candidate, decision)
        promote(spec, candidate.as_of, release)
        published = announce(spec, release, candidate.scores, was_live=False)
        again = "Retry this run" if is_from_a_form() else "Approve it again, or run the release,"
        export_live(spec, again)
        signing.end_wait(spec, workspace, release)
    return published


def resume(spec: Spec, release_id: str, decision: Decision) -> State | None:
    """A run that has published nothing does not end as Completed."""
    if carry_out(spec, release_id, decision):
        return None
    return Cancelled(message=f"{decision.by.strip()} rejected release {release_id}.")


def suspend(waiting: Waiting) -> None:
    """Unless an earlier run asks about this release already."""
    release = waiting.release
    if asking := runs_asking(release.release_id):
        show_waiting(waiting, f"Decide by resuming the run {asking[0].name!r}.")
        return
    show_waiting(waiting, "Read its report. To decide, choose Resume in this page's menu.")
    what = f"Release {release.release_id} of {release.name}: {release.rows:,} rows."
    ask(
        release.release_id,
        f"{markdown_text(what)}\n\n{markdown_places({'Report': waiting.report})}",
    )
