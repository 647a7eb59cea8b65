"""The one network, on rows of which some cells are given."""

import pytest
import torch

from synth.models.autoregressive.calibration import calibrate_in_context
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.links import starting_links
from synth.models.autoregressive.trainer import train, untrained
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

ROWS = 3000


def rows_in_context():
    """Spans: given; drawn, and one more than the given; given; drawn, and free in half the rows.

    The last equals the third where it is free, and is 0 where it is given.
    """
    first, third = torch.randint(4, (2, ROWS), generator=torch.Generator().manual_seed(0))
    is_free = torch.zeros(4, ROWS, dtype=torch.bool)
    is_free[1], is_free[3, ::2] = True, True
    codes = torch.stack([first, first + 1, third, third * is_free[3]]).short()
    spans = [
        Span(own[free if free.any() else ~free].long().bincount(minlength=size) + 1e-3)
        for own, free, size in zip(codes, is_free, (4, 30, 4, 4), strict=True)
    ]
    return TrainingSet(spans, codes, range(4), is_free)


@pytest.mark.parametrize("members", [1, 2])
def test_free_cells_are_learned_from_given_ones_and_given_cells_are_not(members):
    data, settings = rows_in_context(), AutoregressiveSettings(steps=120, members=members)
    stored = train(data, settings, 0, Run()).ensemble.tensors()
    conditionals = Conditionals(Ensemble.from_tensors(stored))
    assert [conditionals.draws(place) for place in range(4)] == [False, True, False, True]
    rows = data.codes.T.long()
    assert conditionals.chances(rows, 1).gather(1, rows[:, :1] + 1).min() > 0.9
    assert conditionals.chances(rows, 3).gather(1, rows[:, 2:3]).min() > 0.9


def test_calibration_brings_the_chances_back_to_the_free_cells_shares():
    data = rows_in_context()
    ensemble = untrained(data, AutoregressiveSettings(), 0, Run())
    Conditionals(ensemble, [4, 30, 4, 4]).shift(3, torch.tensor([0.7, 0, 0, 0]))

    def first_share():
        return float(Conditionals(ensemble).chances(data.codes.T.long(), 3)[:, 0].mean())

    assert first_share() > 0.35
    calibrate_in_context(ensemble, data)
    assert first_share() == pytest.approx(0.25, abs=0.03)


def test_in_few_rows_a_span_listens_to_its_sources_sources_and_not_to_noise():
    """A loan has ended if its start and its duration add up to little. The two are unrelated."""
    *noise, start, duration = torch.randint(
        8, (22, 400), generator=torch.Generator().manual_seed(0)
    )
    codes = torch.stack([*noise, start, (start + duration < 8).long(), duration])
    is_free = torch.zeros_like(codes, dtype=torch.bool)
    is_free[-2:] = True
    data = TrainingSet([Span(own.bincount().float()) for own in codes], codes, range(23), is_free)
    *of_noise, of_start, of_end, _ = starting_links(data, torch.ones(23))[-1]
    assert min(of_start, of_end) > 4 * torch.stack(of_noise).median()
