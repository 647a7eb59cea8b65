"""What a rare class in the context says of a drawn category, which training is too short to learn.

A parent's class that ten families have gets the usual children from the network, even if all ten
have one unusual kind. A *lift* raises one code's chance to its real share wherever one given span
has one code. Enough families must share the pair, and far more than the network expects.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from synth.models.autoregressive.conditionals import Conditionals, raised
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.training_set import TrainingSet

MAX_ROWS = 16_384
RARE_SHARE = 0.05
# Training learns a class that more families have.
MIN_FAMILIES, MAX_FAMILIES = 5, 100
MAX_LIFTS = 32
"""For each drawn span."""
FALSE_ALARMS = 0.05
MIN_DISTINCT_SHARE = 0.98


@torch.no_grad()
def with_lifts(ensemble: Ensemble, data: TrainingSet, families: Tensor, min_rows: int) -> Ensemble:
    assert data.is_free is not None
    rows = slice(None, None, len(data) // MAX_ROWS + 1)
    spans, least = [data.spans[at] for at in data.order], max(min_rows, MIN_FAMILIES)
    codes, families = data.codes[list(data.order), rows].T.long(), families[rows]
    conditionals = Conditionals(ensemble, [span.size for span in spans])
    classes, lifts = [], []
    for place, at in enumerate(data.order):
        if spans[place].positions is not None:
            continue
        if at not in data.drawn:
            held = _holders(codes[:, place], families, spans[place].size)
            is_rare = (held >= least) & (held <= min(MAX_FAMILIES, RARE_SHARE * int(held.sum())))
            classes += [(place, code) for code in is_rare.nonzero()[:, 0].tolist()]
        elif classes and (is_free := data.is_free[at, rows]).any():
            own, (places, wanted) = codes[is_free], torch.tensor(classes, device=codes.device).T
            pairs = _Pairs(own[:, places] == wanted, own[:, place], families[is_free])
            found = pairs.lifts(conditionals.chances(own, place), least)
            lifts += [(*classes[given], place, code, share) for given, code, share in found]
    return replace(ensemble, lifts=torch.tensor(lifts)) if lifts else ensemble


class _Pairs:
    """`is_in` is (rows, rare classes), and `drawn` has each row's code."""

    def __init__(self, is_in: Tensor, drawn: Tensor, families: Tensor) -> None:
        self._is_in, self._drawn, self._families = is_in, drawn, families

    def lifts(self, chances: Tensor, least: int) -> list[tuple[int, int, float]]:
        """The most surprising pair first, so that a class which only echoes it gets no lift."""
        size, weights = chances.shape[1], self._is_in.T.float()
        rows, classes = self._is_in.nonzero().T
        cells, families = classes * size + self._drawn[rows], self._families[rows]
        held = _holders(cells, families, len(weights) * size).view(-1, size).float()
        able = _holders(classes, families, len(weights))[:, None].float()
        bar = math.log((1 + int((held >= least).sum())) / FALSE_ALARMS)
        found: list[tuple[int, int, float]] = []
        while len(found) < MAX_LIFTS and held.max() >= least:
            surprise = _surprise(held, (weights @ chances).clamp(min=1e-6), able) * (held >= least)
            if surprise.max() < bar:
                break
            given, code = divmod(int(surprise.argmax()), held.shape[1])
            rows = self._is_in[:, given]
            share = self._share(rows, code)
            floors = torch.zeros_like(chances[rows]).index_fill(
                1, torch.tensor(code).to(cells), share
            )
            chances[rows] = raised(chances[rows], floors)
            found.append((given, code, share))
            held[given, code] = 0
        return found

    def _share(self, rows: Tensor, code: int) -> float:
        """Where siblings never repeat a code, those after the one that has it had no chance."""
        is_hit, families = self._drawn[rows] == code, self._families[rows]
        turns = torch.arange(len(families), device=families.device)
        distinct = _holders(self._drawn, self._families, 1).sum()
        if distinct < MIN_DISTINCT_SHARE * len(self._drawn):
            return float(is_hit.sum() / (len(turns) + 1))
        firsts = turns.new_full((int(families.max()) + 1,), len(turns))
        firsts.scatter_reduce_(0, families[is_hit], turns[is_hit], "amin")
        is_open = turns <= firsts[families]
        return float((is_hit & is_open).sum() / (is_open.sum() + 1))


def _surprise(held: Tensor, expected: Tensor, able: Tensor) -> Tensor:
    """The binomial log-likelihood ratio of so many of the `able` families, if that is too many."""
    rest = able - held
    ratio = torch.xlogy(held, held / expected) + torch.xlogy(rest, rest / (able - expected))
    return torch.where(held > expected, ratio, 0)


def _holders(codes: Tensor, families: Tensor, size: int) -> Tensor:
    width = int(families.max()) + 1 if len(families) else 1
    return ((codes * width + families).unique() // width).bincount(minlength=size)
