"""Back to an earlier release."""

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.tasks.stages.announce import announce
from prefect_synth.tasks.stages.export import export_live
from prefect_synth.tasks.stages.rollback import choose_target, move_back


@form_flow("rollback")
def rollback(table: str, release_id: str | None = None) -> None:
    """Make an earlier release live again, with its model as champion.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
        release_id: One that was live, from the table's releases under Artifacts. Leave empty for
            the one before the live one.
    """
    spec = SpecBlock.spec_of(table)
    target = choose_target(spec, (release_id or "").strip() or None)
    announce(spec, target, scores=None, was_live=move_back(spec, target))
    export_live(spec, again="Retry this run")
