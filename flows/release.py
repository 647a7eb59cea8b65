"""A private table in, a checked synthetic release out."""

import datetime as dt

from prefect.runtime import flow_run

from prefect_synth.flows.given import GivenSpec, as_spec, spec_flow
from prefect_synth.tasks.runtime.imports import preload
from prefect_synth.tasks.runtime.results import Published, Waiting
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.announce import announce, refusals_announced
from prefect_synth.tasks.stages.check_ledger import check_ledger
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.compare import compare_with_live
from prefect_synth.tasks.stages.export import export_live, export_meanwhile
from prefect_synth.tasks.stages.find_release import find_release
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.promote import promote
from prefect_synth.tasks.stages.waiting import (
    announce_waiting,
    check_not_rejected,
    check_sign_off,
    find_waiting,
)
from synth.release.candidate import Candidate
from synth.spec.whole import Spec


@spec_flow
def release(
    spec: GivenSpec,
    as_of: dt.date | None = None,
    accept_changes: bool = False,
    hand_off: bool = False,
    fresh: bool = False,
) -> Published | Waiting:
    """Train on the source, check the synthetic rows, and publish them if they pass.

    A refusal raises GateRefusedError, which holds the verdict, or SourceInvalidError.
    With the spec's `approval`, rows that pass wait for `approve`, and the result is a Waiting.
    With `hand_off`, training runs on the spec's GPU pool and not in this process.
    With `fresh`, every row is drawn anew, and none of the live release's is carried forward.
    """
    spec = as_spec(spec)
    as_of = as_of or spec.date_at(flow_run.scheduled_start_time)
    spec.check_date(as_of)
    with refusals_announced(spec), claimed(spec) as workspace:
        check_ledger(spec, workspace)
        check_sign_off(spec, workspace)
        result = _find_or_make(spec, as_of, workspace, accept_changes, hand_off, fresh)
        if isinstance(result, Waiting):
            export_meanwhile(spec)
        else:
            export_live(spec)
    return result


def _find_or_make(
    spec: Spec,
    as_of: dt.date,
    workspace: Workspace,
    accept_changes: bool,
    hand_off: bool,
    fresh: bool,
) -> Published | Waiting:
    source = load(spec, as_of, workspace)
    may_repeat = spec.approval and not fresh
    if may_repeat and (candidate := find_waiting(spec, as_of, source, workspace)):
        return announce_waiting(spec, workspace, candidate, is_new=False)
    if existing := find_release(spec, source, workspace, fresh):
        compare_with_live(spec, as_of, source, existing, accept_changes)
        was_live = promote(spec, as_of, existing)
        return announce(spec, existing, scores=None, was_live=was_live)
    if may_repeat:
        check_not_rejected(spec, source, workspace)
    preload("prefect_synth.flows.making")  # An unchanged run does not wait for its libraries.
    from prefect_synth.flows.making import make

    made, scores = make(spec, as_of, source, workspace, accept_changes, hand_off, fresh)
    if isinstance(made, Candidate):
        return announce_waiting(spec, workspace, made, is_new=True)
    promote(spec, as_of, made)
    return announce(spec, made, scores, was_live=False)
