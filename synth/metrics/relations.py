"""How often rows break what holds in the source, such as a sum, or a pair that never occurs."""

import numpy as np
import pyarrow as pa

from synth.constraints.base import Label
from synth.fitted.decisions import Decisions
from synth.fitting.transformer import fit_transformer
from synth.metrics.figures import Figure, GroupScore
from synth.metrics.inputs import Inputs
from synth.metrics.noise import design_effect, most_share
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec

MAX_KEPT = 100


def broken_relations(inputs: Inputs) -> list[GroupScore]:
    """The relations are sought afresh in train, so rows from any tool are held to them."""
    subsets, train = inputs.subsets, inputs.whole.tables.train
    holdout, synthetic = violations(
        train, inputs.decisions, subsets.tables.holdout, subsets.tables.synthetic
    )

    def figure(ours: np.ndarray, real: np.ndarray) -> Figure:
        real_rows = len(real) / design_effect(real, subsets.holdout)
        chance = most_share(real.mean(), real_rows, len(ours), len(holdout))
        return Figure(value=ours.mean(), real=real.mean(), chance=chance)

    scores = [
        GroupScore(columns=list(one.columns), words=one.words, figure=figure(rows, holdout[one]))
        for one, rows in synthetic.items()
    ]
    return sorted(scores, key=lambda score: -score.figure.excess)[:MAX_KEPT]


def violations(
    source: pa.Table, decisions: Decisions, *tables: pa.Table
) -> list[dict[Label, np.ndarray]]:
    """For each table, the rows that break each constraint of the source. A few real ones may."""
    spec = FitSpec(model="independent", protection=Protection(min_rows=decisions.min_rows))
    found = fit_transformer(source, spec, decisions)
    return [found.plan.violations(found.columns.read(table)) for table in tables]
