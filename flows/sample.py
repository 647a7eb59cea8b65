"""More rows from the champion model, with no training."""

from typing import Annotated

from pydantic import Field

from prefect_synth.flows import subflows
from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.runtime.workspace import delete_rows


@form_flow("sample", on_crashed=[delete_rows], on_cancellation=[delete_rows])
def sample(
    table: str,
    rows: Annotated[int, Field(ge=1)] = 1000,
    where: tuple[str, ...] = (),
    seed: Annotated[int | None, Field(ge=0)] = None,
) -> str:
    """Sample more rows from the live release's model, and publish them if they show no leak.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
        rows: How many rows to sample, or people of a history, or families of a database.
        where: Conditions that every row meets, such as country=DE, age>=30 or closed_at=null.
            For a history they are on its fixed columns, and for a database on its root table.
        seed: The same seed gives the same rows. Leave empty for new rows each time.
    """
    return subflows.sample.fn(SpecBlock.spec_of(table), rows, where, seed).location
