import pytest
import torch

from synth.models.adversarial.conditions import Conditions, TrainingSampler
from synth.models.layout import Span
from synth.models.vectors import RowVectors
from tests.synth.models.rows import example_rows, shares, stream

SPANS, ROWS = example_rows()
CONDITIONS = Conditions(RowVectors(SPANS))
DRAWS = 100_000


def test_training_picks_a_column_evenly_and_a_category_by_log_frequency():
    drawn, _ = TrainingSampler(CONDITIONS, ROWS.codes).draw(DRAWS, stream())
    logs = [torch.tensor(counts).log() for counts in ([1801.0, 181.0, 21.0], [1201.0, 801.0])]
    expected = torch.cat([log / log.sum() / 2 for log in logs])
    assert shares(drawn, 5) == pytest.approx(expected.tolist(), abs=0.005)


def test_real_rows_are_drawn_evenly_from_those_that_meet_the_condition():
    drawn, rows = TrainingSampler(CONDITIONS, ROWS.codes).draw(DRAWS, stream())
    assert torch.equal(ROWS.codes[rows, CONDITIONS.spans[drawn]], CONDITIONS.codes[drawn])
    _, times = rows[drawn == 2].unique(return_counts=True)
    assert (times / times.sum()).tolist() == pytest.approx([1 / 20] * 20, abs=0.01)


def test_generation_uses_true_frequencies():
    drawn = CONDITIONS.for_generation(DRAWS, stream())
    assert shares(drawn, 5) == pytest.approx([0.45, 0.045, 0.005, 0.3, 0.2], abs=0.004)


def test_a_condition_on_the_second_column_sets_its_own_slots():
    drawn = CONDITIONS.meeting(2, torch.tensor([0.5, 1.0]), DRAWS, stream())
    assert shares(drawn, 5) == pytest.approx([0, 0, 0, 3 / 7, 4 / 7], abs=0.005)
    assert CONDITIONS.slots[drawn].unique().tolist() == [6, 7]


def test_the_generator_is_asked_for_the_rarest_discrete_condition():
    flag, amount = torch.tensor([0.0, 1.0]), torch.tensor([0.0, 0.0, 1.0])
    assert CONDITIONS.rarest_wanted({0: torch.tensor([0.0, 1.0, 1.0]), 2: flag}) == 0
    assert CONDITIONS.rarest_wanted({0: torch.tensor([1.0, 0.0, 0.0]), 1: amount, 2: flag}) == 2
    assert CONDITIONS.rarest_wanted({1: amount}) is None


def test_a_table_with_no_discrete_column_has_no_condition():
    conditions = Conditions(RowVectors(SPANS[1:2]))
    drawn, rows = TrainingSampler(conditions, ROWS.codes[:10, 1:2]).draw(DRAWS, stream())
    assert drawn is None
    assert conditions.for_generation(5, stream()) is None
    assert shares(rows, 10) == pytest.approx([0.1] * 10, abs=0.005)


def test_without_training_by_sampling_conditions_come_at_their_true_frequency():
    codes = (torch.arange(1000) < 10).long()[:, None]
    conditions = Conditions(RowVectors([Span(codes[:, 0].bincount().float())]))
    by_log, plain = (
        TrainingSampler(conditions, codes, by_log).draw(20_000, stream())[0].float().mean().item()
        for by_log in (True, False)
    )
    assert (by_log, plain) == pytest.approx((0.258, 0.01), abs=0.01)


@pytest.mark.parametrize(("has_alpha", "expected"), [(False, 0.5 + 0.5 / 4), (True, 0.0)])
def test_a_discrete_target_gets_its_share_of_the_conditions(has_alpha, expected):
    spans = [Span(torch.ones(2))] * 3 + [Span(torch.ones(2), has_alpha, is_target=True)]
    conditions = Conditions(RowVectors(spans), target_share=0.5)
    chances = conditions.shares(conditions.counts)
    assert chances.sum().item() == pytest.approx(1)
    assert chances[conditions.spans == 3].sum().item() == pytest.approx(expected)
