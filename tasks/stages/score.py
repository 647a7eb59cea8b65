"""Score the rows that were written, and run the strong membership test if the spec asks for it."""

from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.progress import Meter
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.carry import Draft
from prefect_synth.tasks.stages.run import Model, Run, Split
from synth.dataset.keys import Tables
from synth.metrics.scorecard import Scorecard, score_release
from synth.metrics.series import with_difference, with_pooled
from synth.release.audit import Audit, audit
from synth.release.series.census import Turnover

AUDIT = "audit the model"


@stage("score the rows")
def score(run: Run, model: Model, real: Split, draft: Draft) -> Scorecard:
    train, holdout, rows = (side.subset.read_all() for side in (*real, draft.rows))
    decisions, seed, shares = model.decisions, run.spec.seed, run.spec.shares
    scores = score_release(train, holdout, rows, decisions, run.spec)
    if (carried := draft.carried) and decisions.tables:
        tables = carried.added.read_all(), carried.previous.rows.read_all()
        newcomers = _newcomers(run, model, carried.previous.turnover)
        scores = with_difference(
            scores, (train, holdout), newcomers, *tables, decisions, seed, shares
        )
    if decisions.tables and not model.claim and (pool := run.series.pool()).releases:
        pooled = pool.with_rows(draft.rows.blocks(), model.engine.schemas).rows
        scores = with_pooled(scores, (train, holdout), pooled, decisions, seed)
    run.record.log_scores(scores)
    return scores


def _newcomers(run: Run, model: Model, turnover: Turnover) -> tuple[Tables, Tables]:
    source, share = run.source.subset.read_all(), run.spec.holdout
    return run.key.split(source, model.decisions, share, among=turnover.newcomers)[1:]


@stage(AUDIT)
def audit_model(run: Run, model: Model) -> Audit:
    tables, meter = run.source.subset.read_all(), Meter(AUDIT)
    here = run.spec.overridden(device=device_here(run.spec))
    found = audit(
        tables,
        here,
        model.decisions,
        shares=here.shares,
        on_progress=lambda p: meter.show(p.fraction),
    )
    meter.show(1.0)
    run.record.log_metrics({f"privacy/{name}": value for name, value in found.metrics().items()})
    run.record.log_text("audit.json", found.model_dump_json(indent=2))
    return found
