"""Count a person's traits once, however many rows repeat them.

A column such as a date of birth would else be learned by heart long before the columns that
change from row to row are learned at all, and the limit on the gap would end training there.
"""

import torch
from torch import Tensor

# A trait: of the pairs of one person's rows that chance would part, this share agree.
MIN_AGREEMENT = 0.3


def fresh_cells(codes: Tensor, people: Tensor) -> Tensor:
    """For (slots, rows) codes, False where a row only repeats a trait of its person."""
    _, people, rows = people.unique(return_inverse=True, return_counts=True)
    is_fresh = torch.ones_like(codes, dtype=torch.bool)
    if not (pairs := _pairs(rows)):
        return is_fresh
    places = torch.arange(len(people), device=codes.device)
    for slot, own in enumerate(codes.long()):
        joint = people * (int(own.max()) + 1) + own
        _, held, repeats = joint.unique(return_inverse=True, return_counts=True)
        chance = _pairs(own.bincount()) / (len(own) * (len(own) - 1))
        if _pairs(repeats) / pairs > chance + MIN_AGREEMENT * (1 - chance):
            lasts = torch.zeros_like(repeats).scatter_reduce(0, held, places, "amax")
            is_fresh[slot] = lasts[held] == places
    return is_fresh


def _pairs(counts: Tensor) -> int:
    return int((counts * (counts - 1)).sum())
