"""Share made-up ids among a block's rows so that no unique set is repeated.

An id tells nothing of the rest of its row, so it can go to any. Each block has ids of its own.
"""

import math
from collections.abc import Sequence

import numpy as np

from synth.columns.values import Frame, State
from synth.constraints.unique_sets import codes_of, joint
from synth.dataset.keys import repeats
from synth.fakers.groups import Groups, filled
from synth.fakers.kinds import Grouped
from synth.fitted.transformer import Transformer
from synth.sampling.blocks import Block

ROUNDS = 30
# Each of several blocks is lent this many times the ids that it is expected to need.
ID_ROOM = 3


def unique_groups(
    transformer: Transformer, frame: Frame, block: Block, rng: np.random.Generator
) -> dict[str, Groups]:
    """For each id that is in a unique set. Of two ids in one set, the later keeps it."""
    fakers, sets = transformer.columns.fakers, transformer.plan.unique_sets
    names = dict.fromkeys(name for one in sets for name in one.columns)
    codes, found = {name: codes_of(frame[name]) for name in names if name not in fakers}, {}
    for name in names:
        if not isinstance(faker := fakers.get(name), Grouped):
            continue
        is_null = frame[name].states == State.NULL
        rests = ([c for c in one.columns if c != name] for one in sets if name in one.columns)
        keys = [
            np.where(is_null, -1, joint([codes[column] for column in rest]))
            for rest in rests
            if codes.keys() >= set(rest)
        ]
        groups = _groups(
            faker.grouping.sizes_for(len(is_null), _largest(keys)), keys, len(is_null), rng
        )
        room = int(groups.max()) + 1
        if block.count > 1:
            most = math.ceil(block.total / block.count)
            room = min(ID_ROOM * len(faker.grouping.sizes_for(most, 1)), most)
        found[name] = Groups(groups % room, block.index * room, block.count * room)
        codes[name] = np.where(is_null, -1, groups)
    return found


def _largest(keys: Sequence[np.ndarray]) -> int:
    """The most rows that share a key, each of which needs an id of its own."""
    counts = (np.unique(own[own >= 0], return_counts=True)[1] for own in keys)
    return max((int(own.max(initial=1)) for own in counts), default=1)


def _groups(
    sizes: np.ndarray, keys: Sequence[np.ndarray], rows: int, rng: np.random.Generator
) -> np.ndarray:
    """The rows that repeat a key trade their groups, which keeps every size. The last few move."""
    groups = rng.permutation(filled(sizes, rows))
    again = np.zeros(0, int)
    for _ in range(ROUNDS):
        groups[again] = rng.permutation(groups[again])
        again = np.flatnonzero(np.any([repeats(joint([groups, own])) for own in keys], axis=0))
        if not len(again):
            break
    for row in again:
        is_free = np.ones(groups.max() + 1, bool)
        for own in (own for own in keys if own[row] >= 0):
            is_free[groups[own == own[row]]] = False
        groups[row] = rng.choice(np.flatnonzero(is_free)) if is_free.any() else len(is_free)
    return groups
