"""Score a sample for its leak checks. It may be small or lopsided, so fidelity is not judged."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa

from prefect_synth.tasks.runtime.references import BoundedRef, Tables
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.fetch_champion import Request
from prefect_synth.tasks.stages.run import Model, Run, Split
from prefect_synth.tasks.stages.sample import drawn
from synth.errors import InputError
from synth.metrics.conditioned import under_conditions
from synth.metrics.scorecard import MIN_ROWS, Scorecard, score_dataset

ENOUGH_ROOTS = 1000
"""Fewer rows, or families, show too little of a leak. A smaller sample is judged with more."""


@stage("score the sample")
def score_sample(
    run: Run, model: Model, request: Request, real: Split, output: BoundedRef
) -> list[Scorecard]:
    """With conditions, also beside the real rows that meet them, if those are enough."""
    train, holdout = (side.subset.read_all() for side in real)
    alike = [_meeting(model, side, request.where) for side in (train, holdout)]
    scored = partial(score_dataset, decisions=model.decisions, seed=run.spec.seed)
    found = []
    for rows in _draws(run, model, request, output.subset.read_all()):
        scores = scored(train, holdout, rows)
        if request.where:
            beside = scored(alike[0], alike[1], rows) if alike[0] and alike[1] else None
            scores = under_conditions(scores, beside)
        found.append(scores)
    return found


def _meeting(model: Model, tables: Tables, where: Sequence[str]) -> Tables | None:
    """The real families that meet the conditions. None if there are no conditions, or too few."""
    if not where or (is_met := model.engine.meets(tables, where)).sum() < MIN_ROWS:
        return None
    graph = model.decisions.graph
    kept = model.decisions.dataset(tables).kept({graph.root: is_met})
    return model.decisions.folding.folded(kept.tables, graph)


def _draws(run: Run, model: Model, request: Request, rows: Tables) -> list[Tables]:
    """What is scored, the largest draw first."""
    if not (further := _further_rows(run, model, request)):
        return [rows]
    if model.decisions.is_flat:
        return [{name: pa.concat_tables([rows[name], further[name]]) for name in rows}]
    # Two draws of families share keys, so each is scored alone.
    return [further, rows] if request.rows >= MIN_ROWS else [further]


def _further_rows(run: Run, model: Model, request: Request) -> Tables | None:
    """They are never published. Conditions or a unique rule may leave room for only a few."""
    count = min(ENOUGH_ROOTS, run.source_roots(model.decisions))
    while count > request.rows:
        with suppress(InputError):
            return drawn(run, model, request._replace(rows=count), "further rows").read_all()
        count = max(count // 4, MIN_ROWS) if count > MIN_ROWS else 0
    return None
