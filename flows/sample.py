"""More rows from the champion model, with no training."""

from typing import Annotated

from pydantic import Field

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.stages.sample_champion import sample_champion


@form_flow("sample")
def sample(
    table: str,
    rows: Annotated[int, Field(ge=1)] = 1000,
    where: tuple[str, ...] = (),
    seed: Annotated[int | None, Field(ge=0)] = None,
) -> str:
    """Sample more rows from the model of the live release, into the table's samples folder.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
        rows: How many rows to sample.
        where: Conditions that every row meets, such as country=DE, age>=30 or closed_at=null.
        seed: The same seed gives the same rows. Leave empty for new rows each time.
    """
    return sample_champion(SpecBlock.spec_of(table), rows, where, seed).location
