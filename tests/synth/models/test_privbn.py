import math
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
import torch

from synth import InputError, Synthesizer
from synth.encoding.histogram import Histogram
from synth.fitting.building.tokens import equal_tokens
from synth.models.layout import Encoded, Span
from synth.models.privbn import model as privbn
from synth.models.privbn.parents import Candidates
from synth.models.training import Run
from synth.privacy.families import PrivateFamilies
from synth.privacy.noise import PaidNoise, SeededNoise
from synth.spec.baselines import PrivbnSettings
from tests.synth.models.rows import stream
from tests.synth.privacy.test_curator import curator

ROWS = 20_000
SIZES = [[16, 8, 4, 2], [3], [2], [9, 5, 3], [2], [40], [4, 2]]


def chain(columns=5):
    """Each column is the one before it, flipped in a tenth of the rows."""
    return (torch.rand(ROWS, columns, generator=stream()) < 0.1).cumsum(1) % 2


def learned(codes, noise, max_cells=None, **options):
    if max_cells:
        options["theta"] = len(codes) / noise.scale / (max_cells + 0.5)
    spans = [Span(column.bincount().float()) for column in codes.T]
    model = privbn.PrivBayes(spans, PrivbnSettings(**options), 0)
    model.learn(PrivateFamilies(codes.numpy(), model.groups, noise), len(codes), Run())
    return model


def distance(model, codes):
    made, digits = model.sample(100_000, stream(), {}).codes, 2 ** torch.arange(codes.shape[1])
    a, b = ((one @ digits).bincount(minlength=2 * digits[-1]) / len(one) for one in (made, codes))
    return (a - b).abs().sum() / 2


def test_a_chain_is_recovered_at_a_large_epsilon():
    model = learned(chain(), PaidNoise(curator(100), 5), max_cells=4)
    links = sorted(map(sorted, (model.levels != privbn.NO_PARENT).nonzero().tolist()))
    assert links == [[0, 1], [1, 2], [2, 3], [3, 4]]
    assert distance(model, chain()) < 0.02


def test_a_column_that_needs_two_parents_gets_them():
    codes = torch.randint(2, (ROWS, 3), generator=stream())
    codes[:, 2] = codes[:, 0] ^ codes[:, 1]
    made = learned(codes, SeededNoise(3, np.random.default_rng(0))).sample(5000, stream(), {})
    assert (made.codes.sum(1) % 2).float().mean() < 0.005


def test_a_lower_epsilon_gives_more_noise():
    codes = chain()[:2000]
    low, high = (distance(learned(codes, PaidNoise(curator(e), 5)), codes) for e in (0.05, 50))
    assert high < 0.03
    assert low > 0.2


def test_matching_undoes_what_cutting_noise_off_at_zero_adds_to_a_rare_code():
    codes = torch.randint(50, (5000, 2), generator=stream())
    codes[:, 1] = torch.arange(5000) < 25

    def rare_share(match):
        noise = SeededNoise(2, np.random.default_rng(0), epsilon=2)
        model = learned(codes, noise, max_cells=100, match_marginals=match)
        assert model.order.tolist() == [0, 1]
        return model.sample(50_000, stream(), {}).codes[:, 1].float().mean()

    assert rare_share(False) > 0.015
    assert rare_share(True) == pytest.approx(0.005, abs=0.001)


def every_maximal_set(inside, room):
    choices = [[*enumerate(SIZES[column]), (math.inf, 1)] for column in inside]
    fitting = [
        [level for level, _ in one]
        for one in product(*choices)
        if math.prod(size for _, size in one) <= max(room, 1)
    ]
    return {
        tuple(sorted(pair for pair in zip(inside, one, strict=True) if pair[1] < math.inf))
        for one in fitting
        if not any(other != one and all(np.less_equal(other, one)) for other in fitting)
    }


@pytest.mark.parametrize("max_cells", [1, 30, 100])
@pytest.mark.parametrize("max_new", [1, 1000])
def test_the_candidates_are_the_maximal_parent_sets_or_some_of_them(max_cells, max_new):
    candidates, inside = Candidates(SIZES, max_cells, max_new, np.random.default_rng(0)), []
    for column in (3, 0, 5, 2, 6):
        candidates.join(column)
        inside.append(column)
        for child in (1, 4):
            found = [one.parents for one in candidates.families() if one.child == child]
            expected = every_maximal_set(inside, max_cells // SIZES[child][0])
            if max_new == 1:
                assert set(found) <= expected
                assert 1 <= len(found) <= 1 + len(inside)
            else:
                assert sorted(found) == sorted(expected)


def test_a_wide_tables_search_is_bounded(monkeypatch):
    scored = []
    monkeypatch.setattr(privbn, "MAX_SCORED", 2000)
    monkeypatch.setattr("synth.privacy.families.dependence", lambda counts: scored.append(1) or 0)
    learned(chain(40)[:500], SeededNoise(40, np.random.default_rng(0)), max_cells=1024)
    assert 1000 < len(scored) <= 2000


@pytest.mark.parametrize("protection", [{}, {"epsilon": 1, "person": False}])
def test_a_table_that_is_too_wide_is_refused(protection):
    cells = np.random.default_rng(0).random((201, 40)) < 0.5
    table = pa.table({f"c{at}": column for at, column in enumerate(cells)} | {"id": range(40)})
    model = Synthesizer("privbn", protection=protection, relations=False, columns={"id": "key"})
    with pytest.raises(InputError, match="201 columns to learn, and privbn takes 200"):
        model.fit(table)


def test_bins_have_equal_widths_and_join_in_pairs_and_null_stays_apart():
    counts = np.append(np.arange(1, 65) ** 2, 9)
    histogram = Histogram(exact=np.arange(64), ranges=None, states=[1], counts=counts)
    encoder = equal_tokens(histogram, 16)
    assert encoder.tokens.tolist() == [*np.arange(64) // 4, 16]
    levels = privbn.coarsenings(encoder.span())
    assert [one.tolist() for one in levels] == [
        [*np.arange(16) // width, 16 // width] for width in (1, 2, 4, 8)
    ]


def test_without_epsilon_nothing_is_claimed_and_the_rows_are_capped(caplog, monkeypatch):
    fitted = Synthesizer("privbn").fit(pa.table({"flag": [True, False] * 50}))
    assert fitted.spending is None
    assert "no privacy guarantee" in caplog.text

    model, seen = privbn.PrivBayes([Span(torch.ones(2))], PrivbnSettings(), 0), []
    monkeypatch.setattr(model, "learn", lambda private, rows, run: seen.append(rows))
    model.fit(Encoded(torch.zeros(60_000, 1, dtype=torch.int64), torch.zeros(60_000, 0)), Run())
    assert seen == [50_000]
