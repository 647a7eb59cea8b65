"""Correct the drift of long histories, in which small errors add up from row to row.

A network is trained on rows that follow real ones, but draws rows that follow its own. So the real
parents' histories are drawn anew, and its priors are shifted towards the real rows' shares.
"""

from collections.abc import Mapping

import numpy as np
import torch

from synth.context.joined import Rows
from synth.context.tokens import ContextToken
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import Stage
from synth.models.autoregressive.conditionals import Conditionals
from synth.sampling.families.rows import TableDraw

# A shift moves only the rows that their context leaves in doubt, so the first round makes more.
FACTORS = (1.5, 1.0)
MAX_ROWS = 30_000
MIN_HISTORIES = 100
# Added to each token's count, so that a share which rests on few histories is left alone.
PRIOR_HISTORIES = 2


def correct_drift(
    network: Conditionals,
    dataset: FittedDataset,
    name: str,
    real: Mapping[str, Rows],
    rng: np.random.Generator,
) -> None:
    """`real` has the real rows of this table and of those before it, with their tokens."""
    fitted, owners = dataset.fitted_tables[name], real[name].owners[:MAX_ROWS]
    if (histories := len(np.unique(owners))) < MIN_HISTORIES:
        return
    prior = PRIOR_HISTORIES * len(owners) / histories
    worked_out = {one.column for one in fitted.stages[Stage.AFTER_ROW]}
    for factor in FACTORS:
        rows, taken = {**real, name: Rows(owners)}, fitted.transformer.plan.taken_combinations(0, 1)
        made = np.flatnonzero(TableDraw(dataset, name, rows, network, taken, rng, {}).fill())
        for place, key in enumerate(fitted.tokens):
            if network.draws(place) and key in rows[name].tokens and key not in worked_out:
                wanted, drawn = (
                    _counts(own[name].tokens[key], made) + prior for own in (real, rows)
                )
                shift = np.log(wanted / wanted.sum() / (drawn / drawn.sum())).clip(-1, 1)
                network.shift(place, torch.from_numpy(factor * shift).float())


def _counts(token: ContextToken, rows: np.ndarray) -> np.ndarray:
    return np.bincount(token.codes[rows], minlength=token.size + 1)[: token.size]
