"""Score the rows that were written."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.references import BoundedRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.record import SCORECARD, Record
from synth.metrics.scorecard import Scorecard


@stage("score the rows")
def score(
    method: Method, train: BoundedRef, holdout: BoundedRef, output: BoundedRef, record: Record
) -> Scorecard:
    scores = method.score(*(rows.subset.read_all() for rows in (train, holdout, output)))
    record.log_metrics(scores.metrics())
    record.log_text(SCORECARD, scores.model_dump_json(indent=2))
    return scores
