"""What the stages of one run share. None of it holds a private row."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prefect_synth.tasks.runtime.identity import training_key
from prefect_synth.tasks.runtime.journal import Journal
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, Snapshot, TableRef, bounded
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.tracking.record import Record
from synth.fitting.decisions import DatasetDecisions
from synth.privacy.spending import Charge, Claim
from synth.release.series.folder import SeriesFolder
from synth.release.series.holdout import HoldoutKey
from synth.release.series.seeds import holdout_secret, private_seed
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.synthesizer.engine import Engine


@dataclass(frozen=True)
class Run:
    """A run that has its snapshot and its MLflow record. A sample's record is its release's."""

    spec: Spec
    as_of: dt.date
    source: Snapshot
    workspace: Workspace
    record: Record

    @property
    def store(self) -> ReleaseFolder:
        return ReleaseFolder.of(self.spec)

    @property
    def key(self) -> HoldoutKey:
        """The stored one, or else a new one, for the split to store."""
        secret = holdout_secret(self.spec.seed, self.source.secret)
        return self.series.key() or HoldoutKey(secret=secret)

    @property
    def private_seed(self) -> int:
        return private_seed(self.spec.seed, self.source.content)

    @property
    def series(self) -> SeriesFolder:
        return SeriesFolder(Location(self.workspace.folder) / "series")

    def training_folder(self, sides: str = "") -> Location:
        """`sides` tells one holdout of the same source from another."""
        return self.workspace.training(training_key(self.spec, self.source.content + sides))

    def source_roots(self, decisions: DatasetDecisions) -> int:
        """How many rows, people or families the source has. The decisions saw only its subset."""
        return round(decisions.roots * self.source.rows / self.source.subset.rows)

    def bounded(self, whole: TableRef) -> BoundedRef:
        return bounded(whole, self.source.is_related, self.spec.seed, self.spec.protection.min_rows)

    def bounded_whole(self, whole: TableRef) -> BoundedRef:
        """For related tables whose files are not cut between families."""
        is_related = self.source.is_related
        return BoundedRef(**dict(whole), subset=whole) if is_related else self.bounded(whole)


class Split(NamedTuple):
    train: BoundedRef
    holdout: BoundedRef


@dataclass(frozen=True)
class Model:
    """A trained model, and the decisions by which its rows are checked.

    Under epsilon, whatever reaches a consumer follows from the spec, the schema and the model
    alone: the number of rows, the seed that draws them, the manifest and the card. So these are
    then the model's own decisions, and otherwise the ones that the run made of its source.
    """

    folder: ModelRef
    engine: Engine
    decisions: DatasetDecisions
    claim: Claim | None
    """Its privacy guarantee, if it was fitted under epsilon."""

    @property
    def charges(self) -> Sequence[Charge]:
        return self.engine.spending.charges if self.engine.spending else ()

    @property
    def as_fitted(self) -> DatasetDecisions:
        """For the pages: only a fit finds out all that cannot be kept of a declared schema."""
        return self.decisions.model_copy(update={"declared": self.engine.decisions.declared})

    def journal(self) -> Journal:
        return Journal.read(Location(self.folder.location).parent)

    def roots_to_draw(self, run: Run) -> int:
        if run.spec.rows:
            return run.spec.rows
        if spending := self.engine.spending:
            return round(spending.rows / (1 - run.spec.holdout))
        return run.source_roots(self.decisions)
