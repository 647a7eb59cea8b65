"""A spec that was edited in the UI, checked before a release meets it."""

from prefect import get_run_logger

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow


@form_flow("check")
def check(table: str) -> None:
    """Check the table's spec. Saving its block starts this, since Prefect saves any text.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
    """
    SpecBlock.spec_of(table)
    get_run_logger().info("The spec is valid.")
