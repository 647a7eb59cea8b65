"""How often rows break what holds in the source, such as a sum, or a pair that never occurs."""

import numpy as np

from synth.fitting.relations.reading import source_relations
from synth.metrics.figures import Figure, GroupScore
from synth.metrics.inputs import Inputs
from synth.metrics.noise import design_effect, most_share

MOST_KEPT = 100


def broken_relations(inputs: Inputs) -> list[GroupScore]:
    """The relations are sought afresh in train, so rows from any tool are held to them."""
    found = source_relations(inputs.whole.tables.train, inputs.decisions)
    subsets = inputs.subsets
    holdout, synthetic = (
        found.breaks(subsets.tables.holdout),
        found.breaks(subsets.tables.synthetic),
    )

    def figure(ours: np.ndarray, real: np.ndarray) -> Figure:
        real_rows = len(real) / design_effect(real, subsets.holdout)
        chance = most_share(real.mean(), real_rows, len(ours), len(holdout))
        return Figure(value=ours.mean(), real=real.mean(), chance=chance)

    scores = [
        GroupScore(columns=list(link.columns), words=link.words, figure=figure(rows, holdout[link]))
        for link, rows in synthetic.items()
    ]
    return sorted(scores, key=lambda score: -score.figure.excess)[:MOST_KEPT]
