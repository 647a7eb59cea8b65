"""A table's private working folder, which one run holds at a time.

rows/FLOW_RUN/     the snapshot, the splits and the unpublished rows; deleted when the run ends
training/KEY/      the transformer, the checkpoint and the model; kept until the key changes
series/            the holdout's key, and what each release leaves for the next; kept for good
candidate/         the synthetic release that waits for approval; kept until it is decided
approval           there from a run with `approval: true` until one with `approval: false`
"""

import hashlib
from typing import Any

from prefect.client.schemas import FlowRun
from pydantic import BaseModel, ConfigDict

from prefect_synth.tasks.runtime.home import artifacts
from synth.release.candidate import CANDIDATE, CandidateFolder
from synth.spec.release import ReleaseSpec
from synth.storage.location import Location

_APPROVAL = "approval"


class Workspace(BaseModel):
    model_config = ConfigDict(frozen=True)

    folder: str
    run_id: str

    @property
    def key(self) -> str:
        return Location(self.folder).name

    @property
    def rows(self) -> Location:
        return Location(self.folder) / "rows" / self.run_id

    @property
    def candidate(self) -> CandidateFolder:
        return CandidateFolder(Location(self.folder) / CANDIDATE)

    def needs_approval(self) -> bool:
        # `exists` may take an outage for a no.
        return any(child.name == _APPROVAL for child in Location(self.folder).children())

    def declare_approval(self, is_needed: bool) -> None:
        mark = Location(self.folder) / _APPROVAL
        if is_needed:
            mark.write("This table's releases need approval, until its spec says otherwise.\n")
        else:
            mark.remove()

    @property
    def trainings(self) -> Location:
        return Location(self.folder) / "training"

    def training(self, key: str) -> Location:
        """The folder for this training, in which a killed run's checkpoint may be waiting."""
        for other in self.trainings.children():
            if other.name != key:
                other.remove()
        self.trainings.remove_unfinished()
        return self.trainings / key


def table_key(spec: ReleaseSpec) -> str:
    """Names the workspace of the spec's release store."""
    return hashlib.sha256((Location(spec.out) / spec.name).uri.encode()).hexdigest()[:16]


def delete_rows(flow: Any, run: FlowRun, state: Any) -> None:
    """A hook for a run whose process is gone, and so could not clean up after itself."""
    for table in (artifacts() / "tables").children():
        (table / "rows" / str(run.id)).remove()
