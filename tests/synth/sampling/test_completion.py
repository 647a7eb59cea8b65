"""Given rows keep their cells, and the rest follow the true conditional."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from synth import DatabaseSynthesizer, InputError, Synthesizer
from synth.models.layout import Span
from synth.models.marginals.model import Marginals
from synth.spec.marginals import MarginalsSettings
from tests.released.test_stored import V1
from tests.synth.quick_fits import every_type, fit

RARE = "held by two"


def orders(rows=3000):
    rng = np.random.default_rng(0)
    is_ill, code = rng.random(rows) < 0.2, rng.integers(0, 6, rows)
    net, tax = rng.integers(100, 900, rows), rng.integers(10, 90, rows)
    town = rng.choice(["north", "south", "east"], rows).astype(object)
    town[:2] = RARE
    columns = {"ill": is_ill, "town": town, "net": net, "tax": tax, "gross": net + tax}
    columns |= {f"sign{at}": is_ill ^ (rng.random(rows) < 0.2) for at in (1, 2)}
    return pd.DataFrame(columns | {"item": np.array(list("abcdef"))[code], "is_food": code < 2})


@cache
def model():
    return Synthesizer(options={"width": 16}).fit(orders())


def complete(rows, seed=0, **cells):
    return model().complete(pd.DataFrame(cells, index=range(rows)), seed=seed).to_pandas()


@pytest.mark.parametrize(
    ("given", "drawn", "share"),
    [
        ({}, "ill", 0.2),
        ({"ill": True}, "sign1", 0.8),
        ({"sign1": True}, "ill", 0.5),
        ({"sign1": True, "sign2": True}, "ill", 0.8),
        ({"sign1": False, "sign2": True}, "ill", 0.2),
    ],
)
def test_drawn_cells_follow_bayes_rule(given, drawn, share, monkeypatch):
    monkeypatch.setattr("synth.sampling.completion.TRIES", 0)
    assert complete(1000, **given)[drawn].mean() == pytest.approx(share, abs=0.08)


def test_each_row_keeps_its_own_cells_and_every_relation(caplog):
    whole = model().sample(400, seed=1).to_pandas()
    given = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.4)
    rows = model().complete(given, seed=0).to_pandas()
    assert list(rows.dtypes) == list(whole.dtypes)
    assert rows.notna().all().all()
    assert ((rows == whole) | given.isna()).all().all()
    assert (rows.gross == rows.net + rows.tax).all()
    assert (rows.is_food == rows["item"].isin(["a", "b"])).all()
    assert "break" not in caplog.text


def test_cells_that_contradict_are_kept_with_a_warning(caplog):
    rows = complete(3, net=200, tax=20, gross=[220, 500, 220])
    assert list(rows.gross) == [220, 500, 220]
    assert "1 of 3 rows break" in caplog.text


def test_a_rare_category_is_treated_as_one_that_nobody_has(caplog):
    rare, unknown = (complete(20, town=town) for town in (RARE, "held by nobody"))
    assert (set(rare.town), set(unknown.town)) == ({RARE}, {"held by nobody"})
    assert rare.drop(columns="town").equals(unknown.drop(columns="town"))
    assert not rare.equals(complete(20, seed=1, town=RARE))
    assert not caplog.text


def test_every_type_is_kept(monkeypatch):
    monkeypatch.setattr("synth.sampling.completion.TRIES", 0)
    real = every_type()
    fitted, given = fit(real), real[:60]
    rows = fitted.complete(given, seed=0)
    assert rows.schema == real.schema
    for name in real.column_names:
        is_given = given[name].is_valid()
        kept, own = ([*map(str, t[name].to_pylist())] for t in (rows, given))
        assert list(np.array(kept)[is_given]) == list(np.array(own)[is_given]), name
    assert fitted.complete(given[:0]).schema == real.schema


def test_the_private_models_components_follow_each_rows_condition():
    mixture = Marginals([Span(torch.ones(2))] * 2, MarginalsSettings(components=2), 0)
    mixture.chances.copy_(torch.tensor([[0.9, 0.1], [0.1, 0.9]] * 2))
    first = torch.arange(4000) % 2
    codes, _ = mixture.draw_weighted(4000, torch.Generator(), {0: torch.eye(2)[first]})
    assert codes[:, 0].equal(first)
    assert (codes[:, 1] == first).float().mean() == pytest.approx(0.82, abs=0.03)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [({"twon": ["a"]}, "did you mean 'town'"), ({"net": ["MARKER"]}, "'net' has values that")],
)
def test_a_bad_column_is_named_and_no_cell_is(cells, cause):
    with pytest.raises(InputError, match=cause) as error:
        model().complete(pa.table(cells))
    assert "MARKER" not in str(error.value)


@pytest.mark.parametrize(
    ("folder", "cause"), [("v1/models/clbn", "clbn cannot"), ("v3/history", "Only a flat")]
)
def test_a_model_that_cannot_says_so(folder, cause):
    with pytest.raises(InputError, match=cause):
        DatabaseSynthesizer.load(V1.parent / folder).complete(pa.table({"a": [1]}))


def test_tries_are_mixed_where_no_one_has_all_the_given_parts_of_a_date(caplog):
    """One draw in 8,760 is right, so a row's own tries would mend about one row in ten."""
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) * 7919 % 8760, "h")
    parts = pd.DataFrame({"month": days.month, "day": days.day, "hour": days.hour})
    fitted = fit(pa.Table.from_pandas(parts.assign(at=days)))
    given = parts[:400].query("2 < month < 11").head(20)
    at = fitted.complete(given, seed=0)["at"].to_pandas().dt
    wrong = (np.stack([at.month, at.day, at.hour], 1) != given).any(axis=1).sum()
    assert wrong <= 11
    assert (f"so {wrong} of 20 rows break" in caplog.text) == bool(wrong)
