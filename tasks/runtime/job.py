"""A training, as one machine describes it to another."""

from pydantic import BaseModel, ConfigDict

from prefect_synth.tasks.runtime.journal import Journal
from prefect_synth.tasks.runtime.references import ModelRef, TableRef
from synth.models.device import usable_cards
from synth.spec.whole import Spec
from synth.storage.location import Location


class TrainingJob(BaseModel):
    """All that a worker on another machine needs."""

    model_config = ConfigDict(frozen=True)

    rows: TableRef
    transformer: ModelRef
    folder: str
    device: str
    checkpoint_seconds: float

    def journal(self) -> Journal:
        return Journal.read(Location(self.folder))

    def model(self) -> ModelRef | None:
        return ModelRef.find(Location(self.folder) / "model")


def device_here(spec: Spec) -> str:
    """The spec's device is the training worker's, which this machine may not have."""
    is_here = int(spec.device.partition(":")[2] or 0) < usable_cards()
    return spec.device if is_here and not spec.dask else "cpu"
