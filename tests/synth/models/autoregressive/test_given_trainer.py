import pytest
import torch

from synth.models.autoregressive.given_trainer import _Judge
from synth.models.autoregressive.stopping import PATIENCE

# The rows differ widely, so twice the standard error of the gap is four times its limit.
SPREAD = torch.tensor([-6.0, 6.0]).repeat(50)
CODES, SIDES = (torch.arange(200) // 100)[None], torch.arange(200).split(100)


class Scripted(torch.nn.Module):
    """Its mean loss on the validation rows, and on the training rows."""

    def __init__(self, validation, training):
        super().__init__()
        self.register_buffer("losses", torch.tensor([validation, training]))

    def forward(self, codes, is_scored):
        return self.losses[codes[0]] + SPREAD


@pytest.mark.parametrize("luck", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize(("gap", "is_kept"), [(0.3, True), (0.5, False)])
def test_weights_past_the_limit_are_not_kept_however_uncertain_the_gap(luck, gap, is_kept):
    judge = _Judge(Scripted(12.0, 12.0 - luck), CODES, CODES >= 0, SIDES, max_gap=0.04)
    for _ in range(PATIENCE):
        judge(Scripted(10.0, 10.0 - luck - gap))
    assert judge.best.losses[0] == (10 if is_kept else 12)
    assert judge.is_done != is_kept


@pytest.mark.parametrize("luck", [-1.0, 1.0])
@pytest.mark.parametrize(("gap", "is_kept"), [(0.3, True), (0.5, False)])
def test_a_twin_cancels_the_luck_that_shows_only_once_something_is_learned(luck, gap, is_kept):
    judge = _Judge(Scripted(12.0, 12.0), CODES, CODES >= 0, SIDES, max_gap=0.04)
    judge(Scripted(10.0, 10.0 - luck - gap), Scripted(10.0 - gap, 10.0 - luck))
    assert judge.best.losses[0] == (10 if is_kept else 12)
