"""The lead's classes: their priors, and the networks of rare ones."""

import math
from dataclasses import replace

import pytest
import torch
from sklearn.metrics import roc_auc_score

from synth.models.autoregressive import build
from synth.models.autoregressive.classes import Class
from synth.models.autoregressive.evidence import believed, common_share, effective_people
from synth.models.autoregressive.experts import expert_for
from synth.models.autoregressive.order import leading_span
from synth.models.autoregressive.stopping import EarlyStopping
from synth.models.layout import Encoded, Span, Switch
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

BINS, ROWS = 20, 20_000


def stream(seed=0):
    return torch.Generator().manual_seed(seed)


def spans_of(codes, target=None):
    counts = [column.bincount().clamp(min=1).float() for column in codes.T]
    return [
        Span(own, positions=torch.linspace(-1, 1, len(own)), is_target=at == target)
        for at, own in enumerate(counts)
    ]


def fitted(codes, target=None, run=None, **options):
    model = build(spans_of(codes, target), AutoregressiveSettings(**options), 0)
    model.fit(Encoded(codes, torch.empty(len(codes), 0)), run or Run())
    return model


def with_fraud():
    """The last column flags one row in 100, whose six numbers lie in the lowest bins."""
    is_fraud = torch.arange(ROWS)[:, None] % 100 == 0
    numbers = torch.randint(BINS, (ROWS, 6), generator=stream())
    return torch.cat([torch.where(is_fraud, numbers % 3, numbers), is_fraud], 1)


def frauds(model):
    return model.sample(20_000, stream(1), {6: torch.tensor([0.0, 1])}).codes


@pytest.fixture(scope="module")
def model():
    return fitted(with_fraud(), steps=30)


def test_a_rare_distant_class_is_drawn_from_its_own_network(model):
    assert list(model.ensemble.experts) == [1]
    assert (frauds(model)[:, :6] < 3).float().mean() > 0.9
    assert model.sample(40_000, stream(), {}).codes[:, 6].sum() == pytest.approx(400, abs=20)


def test_the_likelihood_is_that_of_the_rows_that_the_expert_draws(model):
    """The mean of 1/p over the draws that fall in a set is the set's size."""
    rows = frauds(model)
    given_fraud = model.log_prob(rows).exp() / 0.01
    is_inside = (rows[:, :6] < 3).all(1)
    assert (is_inside / given_fraud).mean() == pytest.approx(3**6, rel=0.05)


def test_its_tensors_alone_restore_the_expert_and_the_priors(model):
    restored = build(spans_of(with_fraud()), AutoregressiveSettings(), 9)
    restored.load_state_dict(model.state_dict())
    assert torch.equal(frauds(restored), frauds(model))


@pytest.mark.parametrize(("culprits", "experts"), [(10, []), (160, [1])])
def test_a_class_needs_enough_people_for_a_network_however_many_rows(culprits, experts):
    rows = torch.arange(ROWS)
    people = torch.where(with_fraud()[:, 6] == 1, ROWS + rows // 100 % culprits, rows)
    assert list(fitted(with_fraud(), run=Run(people=people), steps=5).ensemble.experts) == experts


@pytest.mark.parametrize(("steps", "is_kept"), [(1, False), (300, True)])
def test_a_class_keeps_its_network_only_if_that_knows_the_links_too(steps, is_kept):
    """The shared network knows that the numbers are equal, but not that this class's are low."""
    codes = with_fraud()
    codes[:, :6] = torch.randint(BINS, (ROWS, 1), generator=stream())
    shared = fitted(codes, target=6, steps=100).ensemble
    own = codes[codes[:, 6] == 1]
    own[:, :6] %= 4
    real, settings = Class(1, own, torch.arange(len(own))), AutoregressiveSettings(steps=steps)
    expert = expert_for(real, shared, spans_of(codes, 6), settings, Run(), math.inf)
    assert (expert is not None) == is_kept


def test_the_target_leads_unless_it_is_switched_and_then_a_distant_flag_does():
    codes = torch.cat([with_fraud(), (torch.arange(ROWS)[:, None] % 101 == 0)], 1)
    spans = spans_of(codes, target=0)
    assert leading_span(spans, codes.T) == 0
    spans[0] = replace(spans[0], switch=Switch(parent=7, codes=[1], unused=0))
    assert leading_span(spans, codes.T) == 6
    without_fraud = codes[:, [1, 2, 3, 7]]
    assert leading_span(spans_of(without_fraud), without_fraud.T) is None


def weakly_linked():
    """The target is set in a third of the rows, but in 60% of those with value 0 of 20."""
    value = torch.randint(BINS, (ROWS,), generator=stream())
    luck = torch.rand(ROWS, generator=stream(1))
    return torch.stack([value, (luck < torch.where(value == 0, 0.6, 1 / 3)).long()], 1)


def rate_at_zero(model):
    rows = model.sample(200_000, stream(), {}).codes
    return float(rows[rows[:, 0] == 0, 1].float().mean())


def test_a_weak_link_with_the_target_is_kept_where_training_has_not_found_it():
    assert rate_at_zero(fitted(weakly_linked(), steps=1)) < 0.4
    codes = weakly_linked()
    real = float(codes[codes[:, 0] == 0, 1].float().mean())
    assert rate_at_zero(fitted(codes, target=1, steps=1)) == pytest.approx(real, abs=0.02)


def test_the_classes_get_nothing_of_their_own_where_the_gap_has_no_room(monkeypatch, caplog):
    monkeypatch.setattr(EarlyStopping, "allows", lambda self, ensemble: False)
    assert rate_at_zero(fitted(weakly_linked(), target=1, steps=1)) < 0.4
    assert "limit on the gap" in caplog.text


def test_the_classes_stop_when_time_is_up_and_say_so(caplog):
    model = fitted(with_fraud(), run=Run(max_seconds=1e-9))
    assert not model.ensemble.experts
    assert "Raise max_minutes" in caplog.text


def test_a_small_class_with_nothing_to_learn_does_not_tell_who_is_in_it():
    """Neither by its own shares, nor by what the other class's lack of the table's."""
    codes = torch.randint(8, (8000, 40), generator=stream())
    codes[:, 0] = torch.arange(8000) < 2100
    rows, is_member = torch.cat([codes[2000:2100], codes[:2000]]), [1] * 100 + [0] * 2000
    model = fitted(codes[2000:], target=0, steps=1)
    scores, as_others = (model.log_prob(rows.index_fill(1, torch.tensor(0), c)) for c in (1, 0))
    assert roc_auc_score(is_member, scores) < 0.65
    assert roc_auc_score(is_member, scores - as_others) < 0.65


def believed_rows(rows, expected, people=None, common=1.0):
    """Of 2,000 rows, `rows` hold a value."""
    codes, shares = (torch.arange(2000) >= rows).long(), torch.tensor([expected, 2000 - expected])
    people = torch.arange(2000) if people is None else people
    return 2000 * float(believed(shares / 2000, codes, people, Span(torch.ones(2)), common)[0])


def test_a_share_moves_only_where_it_is_clearly_off_and_ten_people_show_it():
    assert believed_rows(60, 50.0) == pytest.approx(50)
    assert believed_rows(9, 0.1) == pytest.approx(0.1, rel=0.02)
    assert believed_rows(100, 0.1) > 95
    assert believed_rows(0, 100.0) < 5


def test_a_class_copies_one_common_share_for_each_ten_people_past_500():
    spans = [Span(torch.tensor([50.0, 30, 15, 5])), Span(torch.tensor([60.0, 40]))]
    floors = [common_share(spans, torch.arange(people)) for people in (400, 535, 560)]
    assert floors == pytest.approx([0.6, 0.3, 0])
    assert believed_rows(60, 50.0, common=0.3) == pytest.approx(60)


def test_one_persons_many_rows_move_no_share():
    assert believed_rows(35, 0.5) > 25
    assert believed_rows(35, 0.5, torch.arange(2000).clamp(min=34)) == pytest.approx(0.5, rel=0.02)


def test_one_person_with_most_of_the_rows_counts_as_about_one():
    people = torch.tensor([0] * 1000 + list(range(1, 51)))
    assert effective_people(people) == pytest.approx(1.1, abs=0.01)
    assert effective_people(people[1000:]) == 50
