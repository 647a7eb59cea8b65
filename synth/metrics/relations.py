"""How often rows break what holds in the source, such as a sum, or a pair that never occurs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from synth.constraints.base import Label
from synth.constraints.unique_sets import joint
from synth.dataset.keys import repeats
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.transformer import fit_transformer
from synth.fitting.unique_sets import flat_unique_sets, table_codes
from synth.metrics.figures import Figure, GroupScore
from synth.metrics.inputs import Inputs
from synth.metrics.noise import design_effect, most_share, share_beside
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec

MAX_KEPT = 100


def broken_relations(inputs: Inputs, is_flat: bool = True) -> list[GroupScore]:
    """The relations are sought afresh in train, so rows from any tool are held to them."""
    subsets, train = inputs.subsets, inputs.whole.tables.train
    found = _found(train, inputs.decisions)
    holdout, synthetic = (found.plan.violations(found.columns.read(t)) for t in subsets.tables[1:])

    def figure(ours: np.ndarray, real: np.ndarray) -> Figure:
        real_rows = len(real) / design_effect(real, subsets.holdout)
        chance = most_share(real.mean(), real_rows, len(ours), len(holdout))
        return Figure(value=ours.mean(), real=real.mean(), chance=chance)

    scores = [
        GroupScore(columns=list(one.columns), words=one.words, figure=figure(rows, holdout[one]))
        for one, rows in synthetic.items()
    ]
    scores += _repeated_sets(found, inputs) if is_flat else []
    return sorted(scores, key=lambda score: -score.figure.excess)[:MAX_KEPT]


def violations(
    source: pa.Table, decisions: Decisions, *tables: pa.Table
) -> list[dict[Label, np.ndarray]]:
    """For each table, the rows that break each constraint of the source. A few real ones may."""
    found = _found(source, decisions)
    return [found.plan.violations(found.columns.read(table)) for table in tables]


def _found(source: pa.Table, decisions: Decisions) -> Transformer:
    spec = FitSpec(model="independent", protection=Protection(min_rows=decisions.min_rows))
    return fit_transformer(source, spec, decisions, warn=False)


def _repeated_sets(found: Transformer, inputs: Inputs) -> Iterator[GroupScore]:
    """Over every row, since a subset would miss repeats."""
    train, holdout, synthetic = inputs.whole.tables
    for one in flat_unique_sets(found, train, inputs.decisions):
        if one.is_kept_in(len(synthetic)):
            ours, real = (
                repeats(joint(list(table_codes(found.columns, table, one.columns).values())))
                for table in (synthetic, holdout)
            )
            # The training rows may have used up every combination of learned values.
            surplus = max(1 - len(train) / len(synthetic), 0) if one.most_rows else 0
            figure = share_beside(ours, real).allowing(surplus)
            yield GroupScore(columns=one.columns, words=one.words(), figure=figure)
