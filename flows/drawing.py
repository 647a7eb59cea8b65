"""The stages from a model to scored rows: the live release's carried forward, or all drawn anew."""

from collections.abc import Callable

from prefect_synth.tasks.stages.carry import Draft, carry
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.stages.recall_series import Series
from prefect_synth.tasks.stages.review_carried import RENEWED, Remedy, review_carried
from prefect_synth.tasks.stages.run import Model, Run, Split
from prefect_synth.tasks.stages.sample import sample
from prefect_synth.tasks.stages.score import score
from prefect_synth.tasks.stages.validate_output import validate_carried, validate_output
from synth.metrics.scorecard import Scorecard


def draw(
    run: Run,
    model: Model,
    real: Split,
    series: Series,
    evidence_of: Callable[[Draft, Scorecard], Evidence],
) -> Evidence:
    """While the gate would refuse the carried rows, more are retired, and in the end all."""
    for renewed in RENEWED if series.previous else ():
        if not (draft := carry(run, model, series, renewed)):
            break
        if not (verdict := validate_carried(run, model, real.train, draft)):
            evidence = evidence_of(draft, score(run, model, real, draft))
            verdict = evidence.verdict()
        match review_carried(verdict, renewed, list(series.remade)):
            case Remedy.NONE:
                return evidence
            case Remedy.DRAW_ANEW:
                break
    draft = sample(run, model, series)
    validate_output(run, model, real.train, draft)
    return evidence_of(draft, score(run, model, real, draft))
