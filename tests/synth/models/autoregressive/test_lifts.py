"""What a rare class of parents says of their children."""

import torch

from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.lifts import with_lifts
from synth.models.autoregressive.trainer import untrained
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings


def chances(classes, drawn, families):
    """For each class, without lifts and with them."""
    codes = torch.stack([classes, drawn])
    spans = [Span(own.bincount().float()) for own in codes]
    data = TrainingSet(spans, codes, [0, 1], torch.tensor([[False], [True]]).expand_as(codes))
    network = untrained(data, AutoregressiveSettings(), 0, Run(0, "cpu"))
    stored = Ensemble.from_tensors(with_lifts(network, data, families, 5).tensors())
    rows = torch.stack([classes.unique(), 0 * classes.unique()], 1)
    return (Conditionals(one).chances(rows, 1) for one in (network, stored))


def test_a_pair_is_lifted_only_if_enough_families_share_it():
    """Nine families of class 1 have the code 4. So have 50 rows of class 2, of only four."""
    classes = torch.tensor([0] * 1000 + [1] * 9 + [2] * 56)
    drawn = torch.cat([torch.arange(1000) % 4, torch.tensor([4] * 59 + [0, 1, 2] * 2)])
    families = torch.cat([torch.arange(1009), 2000 + torch.arange(50) % 4, 3000 + torch.arange(6)])
    before, after = chances(classes, drawn, families)
    torch.testing.assert_close(after[[0, 2]], before[[0, 2]])
    torch.testing.assert_close(after[1, 4], torch.tensor(0.9))


def test_where_siblings_never_repeat_a_code_the_later_ones_do_not_dilute_it():
    """Each of eight families has the code 4 first, and then two others."""
    classes = torch.tensor([0] * 1000 + [1] * 24)
    drawn = torch.cat([torch.arange(1000) % 4, torch.tensor([4, 0, 1, 4, 2, 3] * 4)])
    families = torch.cat([torch.arange(1000), 1000 + torch.arange(24) // 3])
    _, after = chances(classes, drawn, families)
    torch.testing.assert_close(after[1, 4], torch.tensor(8 / 9))
