"""What a run left when its machine or its container went away with it."""

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.stages.claim import claimed


@form_flow("clean")
def clean(table: str) -> None:
    """Delete the real rows that a crashed or cancelled run left. Such a run starts this.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
    """
    with claimed(SpecBlock.spec_of(table)):
        pass  # Whoever claims a table clears it.
