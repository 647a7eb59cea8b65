"""A release as a deployment runs it. The parameters are the run form of the Prefect UI."""

import datetime as dt
from typing import Annotated

from prefect.states import State
from pydantic import Field

from prefect_synth.flows.approval import resume, suspend
from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.flows.forms import form_flow
from prefect_synth.flows.release import release
from prefect_synth.tasks.runtime.results import Waiting
from prefect_synth.tasks.runtime.schedule import as_scheduled
from prefect_synth.tasks.runtime.suspension import answer
from prefect_synth.tasks.runtime.workspace import delete_rows


@form_flow("release", on_crashed=[delete_rows], on_cancellation=[delete_rows])
def release_table(
    table: str,
    rows: Annotated[int | None, Field(ge=1)] = None,
    model: str | None = None,
    seed: Annotated[int | None, Field(ge=0)] = None,
    as_of: dt.date | None = None,
    accept_changes: bool = False,
    fresh: bool = False,
) -> State | None:
    """Train on the table, check the synthetic rows, and publish them if they pass.

    Args:
        table: The table, whose spec is the Synth Table Spec block of this name.
        rows: How many rows to release, in digits. Leave empty for the spec's number.
        model: Leave empty for the spec's. autoregressive gives the best rows. clbn is a quick
            baseline, and independent ignores all links between columns. ctgan, tvae, octgan,
            tablegan and veegan are published models, for comparison. marginals needs the spec's
            epsilon. privbn honours one, and without one it gives no privacy guarantee.
        seed: Every random draw derives from it. Leave empty for the spec's.
        as_of: The date to release, for a backfill. Leave empty for the date of this run.
        accept_changes: Go on although the source's columns changed, or the source or the release
            has shrunk, since the last release.
        fresh: Draw every row anew, instead of carrying the live release's forward.
    """
    spec = SpecBlock.spec_of(table, is_release=True)
    if decided := answer():
        return resume(spec, *decided)
    spec = as_scheduled(spec).overridden(rows=rows, model=model or None, seed=seed)
    made = release.fn(spec, as_of, accept_changes, hand_off=True, fresh=fresh)
    if isinstance(made, Waiting):
        suspend(made)
    return None
