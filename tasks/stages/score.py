"""Score the rows that were written."""

from prefect_synth.tasks.runtime.references import BoundedRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import SCORECARD, Record
from synth.fitting.decisions import Decisions
from synth.metrics import scorecard
from synth.metrics.scorecard import Scorecard
from synth.spec.whole import Spec


@stage("score the rows")
def score(
    spec: Spec,
    train: TableRef,
    holdout: TableRef,
    output: BoundedRef,
    decisions: Decisions,
    record: Record,
) -> Scorecard:
    scores = scorecard.score(
        train.read(),
        holdout.read(),
        output.subset.read(),
        columns=spec.columns,
        decisions=decisions,
        target=spec.target,
        seed=spec.seed,
    )
    record.log_metrics(scores.metrics())
    record.log_text(SCORECARD, scores.model_dump_json(indent=2))
    return scores
