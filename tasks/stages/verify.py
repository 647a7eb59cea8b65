"""Read the live release back."""

from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.announce import places_of
from prefect_synth.tasks.stages.overview import show_releases
from synth.release.store import ReleaseFolder
from synth.release.verifying import verified
from synth.spec.whole import Spec


@stage("verify the live release")
def verify_live(spec: Spec) -> None:
    folder = ReleaseFolder.of(spec)
    live, found = verified(folder)
    show_outcome(Outcome.VERIFIED, found, places_of(folder, live))
    show_releases(spec)
