"""What a run left when its machine or its container went away with it."""

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome, show_stopped
from prefect_synth.tasks.stages.claim import claimed

READ_REAL_ROWS = ["release", "sample", "check"]
"""The deployed flows that do."""


@form_flow("clean")
def clean(table: str) -> None:
    """Delete the real rows that a crashed or cancelled run left. Such a run starts this.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
    """
    with claimed(SpecBlock.spec_of(table)):
        pass  # Whoever claims a table clears it.
    show_stopped(table, READ_REAL_ROWS)
    show_outcome(Outcome.CLEANED, "No earlier run's copy of the real rows is left.")
