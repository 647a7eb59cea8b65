import pytest
import torch

from synth.models import clbn, independent
from synth.models.checkpoint import Checkpoint
from synth.models.layout import Encoded, Span
from synth.models.training import Run
from synth.spec.baselines import ClbnSettings, IndependentSettings

ROWS = 40_000


def fitted(build, settings, codes, checkpoint=None):
    spans = [Span(column.bincount().float()) for column in codes.T]
    model = build(spans, settings, 0)
    model.fit(Encoded(codes, torch.zeros(len(codes), 0)), Run(checkpoint=checkpoint))
    loaded = build(spans, settings, 1)
    loaded.load_state_dict(model.state_dict())
    return loaded


def draw(model, wanted=None):
    return model.sample(ROWS, torch.Generator().manual_seed(1), wanted or {}).codes


def shares(codes):
    return (codes @ torch.tensor([4, 2, 1])).bincount(minlength=8) / len(codes)


@pytest.fixture(scope="module")
def chain():
    """Column 2 is a noisy copy of column 0, and column 1 a noisy copy of column 2."""
    flips = torch.rand(ROWS, 3, generator=torch.Generator().manual_seed(0))
    return (flips < torch.tensor([0.3, 0.1, 0.2])).cumsum(1)[:, [0, 2, 1]] % 2


def test_clbn_recovers_a_chain(chain):
    model = fitted(clbn.build, ClbnSettings(), chain)
    assert model.edges.tolist() == [[0, -1], [2, 0], [1, 2]]
    assert torch.allclose(shares(draw(model)), shares(chain), atol=0.01)


def test_clbn_conditions_on_a_leaf_exactly(chain):
    rows = draw(fitted(clbn.build, ClbnSettings(), chain), {1: torch.tensor([0.0, 1.0])})
    assert len(rows) == ROWS
    assert torch.allclose(shares(rows), shares(chain[chain[:, 1] == 1]), atol=0.015)


def test_clbn_returns_no_row_for_a_pair_that_never_occurs(chain):
    model = fitted(clbn.build, ClbnSettings(), chain[:, [0, 0]])
    assert len(draw(model, {0: torch.tensor([1.0, 0.0]), 1: torch.tensor([0.0, 1.0])})) == 0


def test_clbn_tables_stay_small_with_many_codes():
    codes = torch.arange(20_000).repeat(2, 1).T
    model = fitted(clbn.build, ClbnSettings(), codes)
    assert model.tables.shape == (clbn.MAX_CONTEXTS, 40_000)
    assert len(draw(model)[:, 1].unique()) > 15_000


def test_clbn_takes_fewer_bins_from_a_small_table():
    bins = [ClbnSettings().token_budget(rows, True)[0] for rows in (5, 320, 10_000)]
    assert bins == [2, 8, 30]


def test_independent_keeps_the_shares_and_nothing_else(chain):
    model = fitted(independent.build, IndependentSettings(), chain)
    rows = draw(model).float()
    assert torch.allclose(rows.mean(0), chain.float().mean(0), atol=0.01)
    assert torch.allclose(rows.T.corrcoef(), torch.eye(3), atol=0.02)
    assert draw(model, {1: torch.tensor([0.0, 1.0])})[:, 1].all()
    assert len(draw(model, {1: torch.zeros(2)})) == 0


@pytest.mark.parametrize(
    "model", [(clbn.build, ClbnSettings()), (independent.build, IndependentSettings())]
)
def test_a_run_that_resumes_after_its_one_step_has_the_counts(model, chain, tmp_path):
    checkpoint = Checkpoint(str(tmp_path / "state"), every_seconds=0)
    first, resumed = (fitted(*model, chain, checkpoint) for _ in range(2))
    torch.testing.assert_close(resumed.state_dict(), first.state_dict())
