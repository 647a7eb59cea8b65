"""Columns that several others decide, with no sign of it in any pair."""

import numpy as np
import pyarrow as pa
import pytest

import synth
from synth.inference.decisions import decide
from synth.metrics import determinants
from synth.metrics.inputs import Inputs
from synth.metrics.learned import Learned
from synth.metrics.predictability import lost_predictability
from synth.metrics.subsets import Tables
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec

RULES = {
    "remainder": (6, lambda a, b, c: np.array(list("uvwxyz"))[(a + b) % 6]),
    "parity of three": (2, lambda a, b, c: (a ^ b ^ c).astype(bool)),
    "remainder of wide numbers": (30, lambda a, b, c: (a + b) % 7),
    "product of three": (None, lambda a, b, c: a * b * c),
    "sum of three": (None, lambda a, b, c: a + b + c),
}


def table(rule, rows, seed, shuffled=0.0, others=8):
    rng, (levels, decided) = np.random.default_rng(seed), RULES[rule]
    a, b, c = rng.integers(0, levels, (3, rows)) if levels else rng.normal(size=(3, rows))
    y, cut = decided(a, b, c), int(shuffled * rows)
    y[:cut] = rng.permutation(y[:cut])
    noise = [rng.normal(size=rows) if j % 2 else rng.integers(0, 5, rows) for j in range(others)]
    return pa.table({"a": a, "y": y, **{f"n{j}": n for j, n in enumerate(noise)}, "b": b, "c": c})


def lost(train, holdout, synthetic, person=False):
    decisions = decide(train, FitSpec(protection=Protection(person=person)))
    inputs = Inputs.of(Tables(train, holdout, synthetic), decisions, 0)
    learned = Learned(inputs)
    figures = lost_predictability(learned.features, learned.matrices, inputs.subsets)
    return {f.reader.name: one for f, one in zip(learned.features, figures, strict=True) if one}


@pytest.mark.parametrize("share", [0, 0.4, 1])
@pytest.mark.parametrize("rule", RULES)
def test_the_figure_is_the_share_of_rows_that_were_shuffled(rule, share):
    found = lost(table(rule, 3000, 0), table(rule, 1000, 1), table(rule, 3000, 2, share))
    assert found["y"].value == pytest.approx(share, abs=0.08)
    assert (max(one.excess for one in found.values()) > 0) == (share > 0)
    assert set(found) <= {"a", "b", "c", "y"}


def test_the_gate_refuses_a_shuffled_column_and_names_it():
    train, holdout = table("remainder", 1500, 0), table("remainder", 400, 1)
    assert synth.evaluate(train, table("remainder", 1500, 2), holdout=holdout).passed
    verdict = synth.evaluate(train, table("remainder", 1500, 2, 1), holdout=holdout).verdict
    assert ("lost predictability", "y") in {(one.check, one.column) for one in verdict.failures}


def test_a_column_that_changed_shape_has_kept_nothing_of_its_rule():
    train, holdout, fresh = (table("remainder", 2000, seed) for seed in range(3))
    collapsed = fresh.set_column(1, "y", pa.array(["u"] * 2000))
    assert lost(train, holdout, collapsed)["y"].value == pytest.approx(1)


def test_a_wide_table_is_searched_within_the_work_allowed(monkeypatch):
    tried, gains = [], determinants._Search._gains
    monkeypatch.setattr(
        determinants._Search, "_gains", lambda self, keys: tried.append(keys) or gains(self, keys)
    )
    tables = [table("remainder", 1000, seed, seed == 2, others=70) for seed in range(3)]
    assert lost(*tables)["y"].excess > 0.9
    assert len(tried) < 15_000  # There are 65,000 triples.


def test_noise_counts_people():
    """Thirty rows of one person tell no more of a trait than one does."""

    def visits(people, seed):
        rng = np.random.default_rng(seed)
        a, b = rng.integers(0, 2, (2, people))
        traits = {"who": np.arange(people) + seed * 1000, "a": a, "b": b}
        traits["y"] = a ^ b ^ (rng.random(people) < 0.1)
        return pa.table({name: values.repeat(30) for name, values in traits.items()})

    tables = visits(300, 0), visits(100, 1), visits(300, 2)
    by_person = lost(*tables, person="who")["y"]
    by_row = lost(*(one.drop_columns("who") for one in tables))["y"]
    assert by_person.chance > 4 * by_row.chance
    assert by_person.excess <= 0
