"""Correct the drift of long histories, in which small errors add up from row to row.

A network is trained on rows that follow real ones, but draws rows that follow its own. So the real
parents' histories are drawn anew, and its priors are shifted towards the real rows' shares.
"""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.ndimage import convolve1d

from synth.context.joined import Rows
from synth.dataset.tables import places
from synth.encoding.tokens import TokenEncoder
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import FittedTable, Stage
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.hyperparameters import is_a_measure
from synth.sampling.families.rows import TableDraw

# A shift moves only the rows that their context leaves in doubt, so the first round makes more.
FACTORS = (1.5, 1.0)
MAX_ROWS = 30_000
MIN_HISTORIES = 100
# Added to each token's count, so that a share which rests on few histories is left alone.
PRIOR_HISTORIES = 2
NEIGHBOURHOODS = 12


def correct_drift(
    network: Conditionals,
    dataset: FittedDataset,
    name: str,
    real: Mapping[str, Rows],
    weights: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """`real` has the real rows of this table and of those before it, with their tokens.
    `weights` keep the rows of one large family from deciding a share."""
    fitted, owners = dataset.fitted_tables[name], real[name].owners[:MAX_ROWS]
    if (histories := len(np.unique(owners))) < MIN_HISTORIES:
        return
    prior = PRIOR_HISTORIES * len(owners) / histories
    starts = np.flatnonzero(places(owners) < np.bincount(owners + 1)[owners + 1] / 2)
    gaps = {step.key("gap") for step in fitted.steps if step.follows}
    worked_out = {one.column for one in fitted.stages[Stage.AFTER_ROW]}
    for factor in FACTORS:
        rows, taken = {**real, name: Rows(owners)}, fitted.transformer.plan.taken_combinations(0, 1)
        made = np.flatnonzero(TableDraw(dataset, name, rows, network, taken, rng, {}).fill())
        for place, key in enumerate(fitted.tokens):
            if network.draws(place) and key in rows[name].tokens:
                # Time runs out in the end, so waits that began too long end too short, and the
                # shares of them all would hide that.
                at = np.intersect1d(made, starts) if key in gaps else made
                codes = (_codes(fitted, own[name], key, at, rng) for own in (real, rows))
                size = len(fitted.encoders[key].counts)
                sides = [np.bincount(own, weights[at], size + 1)[:size] for own in codes]
                shift = _shift(np.array(sides, float), fitted.encoders[key], prior)
                # A balance carries each shift on to the next row, which doubles it.
                gain = factor / 2 if key in worked_out else factor
                network.shift(place, torch.from_numpy(gain * shift).float())


def _codes(
    fitted: FittedTable, rows: Rows, key: str, at: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if key in fitted.worked_out:  # Its token is only its rank.
        return fitted.encoders[key].encode(rows.frame[key][at], rng)[0]
    return np.asarray(rows.tokens[key].codes[at])


def _shift(sides: np.ndarray, encoder: TokenEncoder, prior: float) -> np.ndarray:
    """From the real and the drawn counts. A measure's bins are judged with their neighbours, since
    each alone has too few rows."""
    sides[0] *= sides[1].sum() / max(sides[0].sum(), 1)
    if is_a_measure(encoder.span()):
        bins = len(encoder.counts) - len(encoder.histogram.states)
        sides[:, :bins] = convolve1d(sides[:, :bins], np.ones(bins // NEIGHBOURHOODS | 1))
    return np.asarray(np.log((sides[0] + prior) / (sides[1] + prior)).clip(-1, 1))
