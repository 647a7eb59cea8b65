"""Each leak check, on rows that leak and on rows that do not."""

import numpy as np
import pyarrow as pa
import pytest

from synth.gate import judge
from synth.metrics.scorecard import score
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from tests.synth.gate.tables import failed, replaced

GROUP = ["town", "year", "day", "illness"]
NOBODY = Protection(person=False)


def patients(rows, seed, others=3):
    """No one of the four columns tells people apart, but together they do."""
    rng = np.random.default_rng(seed)
    columns = {f"x{at}": rng.integers(0, 40, rows) for at in range(others)}
    sizes = dict(zip(GROUP, (30, 20, 28, 8), strict=True))
    return pa.table(columns | {name: rng.integers(0, size, rows) for name, size in sizes.items()})


def with_copies(synthetic, train, names, rows):
    parts = {name: train[name].chunks[0][:rows] for name in names}
    return replaced(
        synthetic, **{n: pa.concat_arrays([parts[n], synthetic[n].chunks[0][rows:]]) for n in names}
    )


def failures(train, holdout, synthetic, **options):
    """Of a weaker model, which leak checks refuse as they do any other."""
    scores = score(train, holdout, synthetic, **options)
    verdict = judge(scores, GatePolicy(), made_by=FitSpec(model="ctgan"))
    return [(finding.check, finding.columns) for finding in verdict.failures]


@pytest.mark.parametrize(("others", "copied"), [(3, 1200), (36, 1200), (3, 500)])
def test_columns_that_are_copied_together_are_named(others, copied):
    train, holdout, fresh = (patients(n, s, others) for s, n in enumerate((1200, 300, 1200)))
    found = failures(train, holdout, with_copies(fresh, train, GROUP, copied))
    groups = [set(columns) for check, columns in found if check == "copied columns"]
    assert groups
    assert all(len(group) >= 3 and group <= set(GROUP) for group in groups)


@pytest.mark.parametrize("seed", range(3))
def test_fresh_columns_are_not_taken_for_copies(seed):
    tables = (patients(rows, 3 * seed + at, 8) for at, rows in enumerate((600, 150, 600)))
    assert failures(*tables) == []


def numbered(rows, seed):
    return replaced(patients(rows, seed), n=np.random.default_rng(seed).integers(0, 10**7, rows))


def test_real_values_in_a_learned_column_are_refused_unless_it_is_public():
    train, holdout, fresh = numbered(600, 0), numbered(150, 1), numbered(600, 2)
    leaking = replaced(fresh, n=train["n"])
    learned, public = ({"n": ColumnSpec(role="number", public=flag)} for flag in (False, True))
    assert ("real values", ["n"]) in failures(train, holdout, leaking, columns=learned)
    assert failures(train, holdout, fresh, columns=learned) == []
    assert failures(train, holdout, leaking, columns=public) == []


def test_one_real_email_is_too_many():
    def customers(rows, seed):
        mails = [f"p{seed}.{n}@mail.com" for n in range(rows)]
        return patients(rows, seed).append_column("email", pa.array(mails))

    train, holdout, fresh = customers(400, 0), customers(100, 1), customers(400, 2)
    leaking = with_copies(fresh, train, ["email"], 1)
    assert failures(train, holdout, leaking) == [("replayed values", ["email"])]
    assert failures(train, holdout, fresh) == []


def test_real_values_in_a_made_up_column_are_refused_however_often_they_repeat():
    def visits(people, seed):
        ids = np.random.default_rng(seed).integers(10**7, 10**8, people).repeat(12)
        return replaced(patients(len(ids), seed), who=ids)

    train, holdout, fresh = visits(60, 0), visits(15, 1), visits(60, 2)
    options = {"protection": NOBODY, "columns": {"who": ColumnSpec(role="text")}}
    leaking = replaced(fresh, who=train["who"])
    assert ("replayed values", ["who"]) in failures(train, holdout, leaking, **options)
    assert failures(train, holdout, fresh, **options) == []


@pytest.mark.parametrize("person", [False, "who"])
def test_one_persons_record_is_refused_however_often_it_repeats(person):
    def owned(rows, seed):
        return replaced(patients(rows, seed), who=np.arange(rows) + 10_000 * seed)

    regular = owned(1, 9).take([0] * 60)
    train, holdout, fresh = pa.concat_tables([owned(900, 1), regular]), owned(230, 2), owned(960, 3)
    options = {"protection": Protection(person=person), "columns": {"who": ColumnSpec(role="drop")}}
    leaking = pa.concat_tables([fresh[60:], regular])
    assert ("repeated records", None) in failed(leaking, train, holdout, **options)
    assert failed(fresh, train, holdout, **options) == set()


def test_what_is_fixed_for_one_person_is_refused_beside_fresh_visits():
    def visits(people, seed):
        own = replaced(patients(people, seed, 0), who=np.arange(people) + 1000 * seed)
        rows = own.take(np.append(np.arange(people).repeat(2), [0] * 70))
        return replaced(rows, cost=np.random.default_rng(seed).normal(size=len(rows)))

    train, holdout, fresh = visits(400, 1), visits(100, 2), visits(400, 3)
    options = {"protection": Protection(person="who"), "columns": {"who": ColumnSpec(role="drop")}}
    leaking = pa.concat_tables([fresh[:800], replaced(train[800:], cost=fresh["cost"][800:])])
    assert ("repeated records", GROUP) in failures(train, holdout, leaking, **options)
    assert failures(train, holdout, fresh, **options) == []


def test_a_holdout_of_the_same_people_is_no_baseline():
    visits = replaced(patients(900, 0), who=np.arange(900) % 150)
    options = {"protection": Protection(person="who"), "columns": {"who": ColumnSpec(role="drop")}}
    verdict = judge(score(visits[:700], visits[700:], patients(700, 1), **options), GatePolicy())
    assert not verdict.passed
    assert "Split the rows by person" in verdict.explain()
