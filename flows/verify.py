"""The live release's files, checked against its manifest."""

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.stages.verify import verify_live


@form_flow("verify")
def verify(table: str) -> None:
    """Check the live release's files against its manifest.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
    """
    verify_live(SpecBlock.spec_of(table))
