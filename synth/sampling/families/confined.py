"""Give a value that its context seldom allows the share that it has in the source.

A network may spread a rare value's chance over all rows. The masks then take it from most of them,
and nothing gives it back to the few that may hold it.
"""

from collections.abc import Mapping

import numpy as np
import torch

from synth.context.joined import JoinedRows, Rows
from synth.dataset.tables import places
from synth.fitted.dataset import FittedDataset
from synth.models.autoregressive.conditionals import Conditionals
from synth.sampling.families.drift import MAX_ROWS
from synth.sampling.families.masks import token_masks
from synth.sampling.families.rows import TableDraw

ROUNDS = 2
MAX_ALLOWED_SHARE = 0.5
# Added to both counts, since a lost value is drawn in no row at all.
PRIOR_ROWS = 0.5


def restore_confined(
    network: Conditionals,
    dataset: FittedDataset,
    name: str,
    real: Mapping[str, Rows],
    rng: np.random.Generator,
) -> None:
    """A prior is raised where under half the real count is drawn, and by no more than the masks
    can have taken. `real` has the real rows of this table and of those before it."""
    fitted, owners = dataset.fitted_tables[name], real[name].owners[:MAX_ROWS]
    joined, at, room = JoinedRows(dataset.graph, name, real), np.arange(len(owners)), {}
    for mask in token_masks(dataset, name, int(places(joined.sibling_sets).max(initial=0))):
        allowed = (mask.weights(joined, at) > 0).mean(0)
        if mask.key in real[name].tokens and (allowed < MAX_ALLOWED_SHARE).any():
            room[mask.key] = -np.log(
                np.where((allowed > 0) & (allowed < MAX_ALLOWED_SHARE), allowed, 1)
            )
    for _ in range(ROUNDS if room else 0):
        rows, taken = {**real, name: Rows(owners)}, fitted.transformer.plan.taken_combinations(0, 1)
        made = np.flatnonzero(TableDraw(dataset, name, rows, network, taken, rng, {}).fill())
        is_shifted = False
        for key, most in room.items():
            wanted, drawn = (
                np.bincount(own[name].tokens[key].codes[made], minlength=len(most))[: len(most)]
                + PRIOR_ROWS
                for own in (real, rows)
            )
            shift = np.minimum(np.log(wanted / drawn), most) * (2 * drawn < wanted)
            room[key], is_shifted = most - shift, is_shifted or bool(shift.any())
            for part in {network, network.opening}:
                if part.draws(place := fitted.tokens.index(key)):
                    part.shift(place, torch.from_numpy(shift).float())
        if not is_shifted:
            return
