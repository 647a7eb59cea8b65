"""Hold a sample to the leak checks. It may be small or lopsided, so its fidelity is not judged."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef, Tables
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.fetch_champion import Champion
from prefect_synth.tasks.stages.sample_champion import drawn
from prefect_synth.tasks.tracking.record import VERDICT
from synth import Synthesizer
from synth.errors import GateRefusedError, InputError
from synth.gate import Approved, approve_sample, judge_sample
from synth.metrics.scorecard import MIN_ROWS, Scorecard
from synth.tables.related.folding import ROWS
from synth.tables.split import chosen_rows

log = logging.getLogger("synth.release")
ENOUGH_ROWS = 1000
"""Fewer rows, or families, show too little of a leak. A smaller sample is judged with more."""


@stage("score the sample")
def score_sample(
    champion: Champion,
    method: Method,
    train: BoundedRef,
    holdout: BoundedRef,
    output: BoundedRef,
    workspace: Workspace,
) -> list[Scorecard]:
    real, rows = (train.subset.read_all(), holdout.subset.read_all()), output.subset.read_all()
    further = _further_rows(champion, method, workspace)
    if isinstance(model := champion.model, Synthesizer):
        joined = pa.concat_tables([one[ROWS] for one in (rows, further) if one])
        return [_table_scores(method, model, champion.request.where, real, {ROWS: joined})]
    # Two draws of families share keys, so each is scored alone.
    draws = [further] if further else []
    if not further or champion.request.rows >= MIN_ROWS:
        draws.append(rows)
    return [method.score(*real, draw, has_target=False) for draw in draws]


def _further_rows(champion: Champion, method: Method, workspace: Workspace) -> Tables | None:
    """They are never published. Conditions or a unique rule may leave room for only a few."""
    count = min(ENOUGH_ROWS, method.real_count)
    while count > champion.request.rows:
        with suppress(InputError):
            return drawn(champion, count, "further rows", workspace.rows / "further").read_all()
        count = max(count // 4, MIN_ROWS) if count > MIN_ROWS else 0
    return None


def _table_scores(
    method: Method, model: Synthesizer, where: Sequence[str], real: Sequence[Tables], rows: Tables
) -> Scorecard:
    """Real values may come from any row, but a copy only from one that meets the conditions.

    So whole rows are set beside those, if they are enough: how often rows lie close by chance
    differs from one part of a table to another.
    """
    train, holdout = real
    scores = method.score(train, holdout, rows, has_target=False)
    if not where:
        return scores
    train, holdout = ({ROWS: chosen_rows(t[ROWS], model.meets(t[ROWS], where))} for t in real)
    if min(len(train[ROWS]), len(holdout[ROWS])) < MIN_ROWS:
        return scores
    alike = method.score(train, holdout, rows, has_target=False)
    assert isinstance(alike, Scorecard)
    return scores.model_copy(update={"privacy": alike.privacy}) if alike.privacy else scores


@stage("apply the gate to the sample")
def gate_sample(champion: Champion, scores: Sequence[Scorecard], output: TableRef) -> Approved:
    spec, record = champion.spec, champion.record
    verdict = judge_sample(scores, spec.gate, spec)
    record.log_text(f"samples/{champion.run_id}/{VERDICT}", verdict.model_dump_json(indent=2))
    try:
        approved = approve_sample(scores, spec.gate, output.files, spec)
    except GateRefusedError as refusal:
        hint = " Wider conditions may pass." if champion.request.where else ""
        raise GateRefusedError(f"{refusal}\nNo sample was published.{hint}", verdict) from None
    if verdict.warnings or verdict.loosened:
        log.warning("%s", verdict.explain())
    return approved
