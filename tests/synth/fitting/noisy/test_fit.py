"""A private fit depends on the rows through its noisy answers alone, and is still of use."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth import InputError, Synthesizer
from synth.fitting.noisy import histograms
from synth.fitting.noisy.people import capped, split_by_person
from synth.spec.columns import Protection
from tests.replay import Tape
from tests.synth.fitting.noisy.tables import (
    LONE_NUMBER,
    LONE_TEXT,
    clinic,
    private,
    stranger,
    with_first,
)
from tests.synth.quick_fits import stored_text

BY_PATIENT = {"person": "patient_id", "rows_per_person": 3}
PRIVBN = {"model": "privbn", "options": {"theta": 2}}


def published(table, folder, **keys):
    model = private(**keys).fit(table)
    return stored_text(model, folder), model.sample(300, seed=0).to_pydict()


def replayed(table, neighbour, folder, **keys):
    tape = Tape()
    with tape.recording():
        first = published(table, folder / "first", **keys)
    with tape.replaying():
        second = published(neighbour, folder / "second", **keys)
    assert tape.moved > 5
    return first, second


@cache
def fitted():
    table = clinic(6000)
    return private(options={}).fit(with_first(stranger(table.schema), table))


@pytest.mark.parametrize("model", [{}, PRIVBN], ids=["marginals", "privbn"])
@pytest.mark.parametrize("added", ["a stranger", "a usual row", "a person past the cap"])
def test_a_neighbour_with_the_same_answers_gives_the_same_model(added, model, tmp_path):
    table = clinic(visits=3 if added == "a person past the cap" else 1)
    keys = {"protection": BY_PATIENT, "epsilon": 12} if added == "a person past the cap" else {}
    rows = {
        "a stranger": stranger(table.schema),
        "a usual row": table[5:6].set_column(0, "patient_id", pa.array([7])),
        "a person past the cap": table[:40].set_column(0, "patient_id", pa.array([7] * 40)),
    }[added]
    first, second = replayed(table, with_first(rows, table), tmp_path, **keys, **model)
    assert first == second


def test_the_replay_catches_a_raw_minimum(tmp_path, monkeypatch):
    honest = histograms.noisy_intervals

    def from_the_minimum(numbers, low, *others):
        return honest(numbers, type(low)(numbers.min()), *others)

    monkeypatch.setattr(histograms, "noisy_intervals", from_the_minimum)
    table = clinic()
    with pytest.raises(AssertionError, match=r"depend on the rows|past its sensitivity"):
        replayed(table, with_first(stranger(table.schema), table), tmp_path)


def test_a_lone_category_and_a_lone_extreme_are_in_no_output(tmp_path):
    rows = fitted().sample(5000, seed=0)
    text = stored_text(fitted(), tmp_path) + repr(rows.to_pydict())
    assert LONE_TEXT not in text
    assert str(LONE_NUMBER) not in text
    assert not any(mail.endswith("clinic.test") for mail in rows["email"].drop_null().to_pylist())


def test_shares_links_and_written_forms_are_learned():
    rows = fitted().sample(5000, seed=0)
    assert rows.schema == clinic().schema
    frame = rows.to_pandas()
    assert (frame.ward == "east").mean() == pytest.approx(0.5, abs=0.05)
    assert frame.weight.isna().mean() == pytest.approx(0.2, abs=0.05)
    assert frame.weight.median() == pytest.approx(70, abs=3)
    assert frame.urgent[frame.ward == "west"].mean() > 0.7
    assert frame.paid.dropna().str.fullmatch(r"\d\d\.\d\d\.\d{4}").all()


def test_a_private_model_has_conditions_a_likelihood_and_a_folder(tmp_path):
    fitted().save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    assert loaded.sample(50, seed=1) == fitted().sample(50, seed=1)
    assert set(loaded.sample(50, where="ward=west")["ward"].to_pylist()) == {"west"}
    real = clinic(500)
    mixed = real.set_column(1, "ward", real["ward"][::-1])
    assert loaded.log_prob(real).mean() > loaded.log_prob(mixed).mean()
    spending = loaded.spending
    assert sum(one.rho for one in spending.charges) == pytest.approx(spending.budget.rho)


def test_privbn_spends_its_whole_budget_learns_links_and_loads(tmp_path):
    model = private(**PRIVBN).fit(clinic().select(["ward", "fee", "urgent"]))
    model.save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    assert loaded.sample(50, seed=1) == model.sample(50, seed=1)
    assert loaded.sample(2000, where="ward=west").to_pandas().urgent.mean() > 0.7
    charges = {one.purpose: one for one in loaded.spending.charges}
    assert sum(one.rho for one in charges.values()) == pytest.approx(loaded.spending.budget.rho)
    assert (charges["choosing links"].queries, charges["links between columns"].queries) == (2, 3)


@pytest.mark.parametrize("model", [{}, PRIVBN], ids=["marginals", "privbn"])
def test_the_seed_does_not_fix_the_noise(model, tmp_path):
    table = clinic(500).select(["ward", "fee"])
    assert published(table, tmp_path / "a", **model) != published(table, tmp_path / "b", **model)


def test_declared_rules_and_values_hold():
    rng = np.random.default_rng(0)
    net, tax = rng.integers(100, 900, 3000), rng.integers(0, 90, 3000)
    table = pa.table({"net": net, "tax": tax, "gross": net + tax, "size": ["S", "M", "X"] * 1000})
    rules = [{"sum": ["net", "tax"], "equals": "gross"}, {"range": "net", "min": 100, "max": 900}]
    model = private(rules=rules, columns={"size": {"values": ["S", "M"]}}).fit(table)
    rows = model.sample(500, seed=0).to_pandas()
    assert (rows.net + rows.tax == rows.gross).all()
    assert rows.net.between(100, 900).all()
    assert "X" not in set(rows["size"])


def test_one_more_person_moves_nobody_else_in_the_split_or_the_cap():
    table, protection = clinic(900, visits=6), Protection(epsilon=1, **BY_PATIENT)
    neighbour = with_first(stranger(table.schema, 9), table)

    def others(rows):
        return rows.filter(pc.not_equal(rows["patient_id"], 7)).to_pylist()

    for before, after in zip(
        *(
            (*split_by_person(t, 0.2, 0, protection), capped(t, 0, protection))
            for t in (table, neighbour)
        ),
        strict=True,
    ):
        assert before.to_pylist() == others(after)
    assert len(capped(table, 0, protection)) == 450


@pytest.mark.parametrize("odd", ["NA", "guest", ""])
@pytest.mark.parametrize("person", ["who", ["who", "clinic"]])
def test_every_id_is_one_person_whatever_it_reads_like(odd, person):
    ids = [odd] * 200 + [f"p{at}" for at in range(50)]
    table = pa.table({"who": ids, "clinic": pa.nulls(250, pa.int64()), "visit": range(250)})
    protection = Protection(epsilon=1, person=person, rows_per_person=3)
    assert len(capped(table, 0, protection)) == 3 + 50
    sides = split_by_person(table, 0.5, 0, protection)
    assert sorted(side["who"].to_pylist().count(odd) for side in sides) == [0, 200]


@pytest.mark.parametrize("person", ["who", ["who", "clinic"]])
def test_rows_with_no_id_are_neither_learned_from_nor_held_out(person):
    """Kept as one person's, a newcomer's would displace others', and count twice."""
    ids = [None] * 200 + [f"p{at}" for at in range(50)]
    table = pa.table({"who": ids, "clinic": pa.nulls(250, pa.int64()), "visit": range(250)})
    protection = Protection(epsilon=1, person=person, rows_per_person=3)
    assert capped(table, 0, protection) == table[200:]
    for seed in range(8):
        assert split_by_person(table, 0.5, seed, protection)[0]["who"].null_count == 200


def with_ids(ids):
    return pa.table({"patient_id": ids, "ward": clinic(600)["ward"]})


@pytest.mark.parametrize(
    ("ids", "told"),
    [
        ([*range(300), *[-1] * 300], "leaves out 50% of the rows"),
        ([*range(580), *[None] * 20], "20 of 600 rows have no id"),
    ],
)
def test_the_owner_hears_which_rows_are_left_out(ids, told, caplog, monkeypatch):
    monkeypatch.setattr("synth.fitting.noisy.checks.bounded_subset", lambda rows, *_: rows[:300])
    model = private(protection=BY_PATIENT).fit(with_ids(ids))
    assert told in caplog.text
    assert told not in str(model.decisions.notices)


def test_a_table_mostly_without_ids_is_refused():
    with pytest.raises(InputError, match="301 of 600 rows have no id"):
        private(protection=BY_PATIENT).fit(with_ids([*range(299), *[None] * 301]))


def test_repeat_people_must_be_declared():
    table = clinic(visits=6).drop_columns("email")
    table = table.append_column("born", pa.array(table["patient_id"].to_numpy() * 7 % 80))
    with pytest.raises(InputError, match=r"patient_id.*protection\.person"):
        private().fit(table)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "ctgan", "protection": {"epsilon": 1}}, "cannot honour epsilon"),
        ({"model": "marginals"}, r"set protection\.epsilon"),
        ({"protection": {"epsilon": 1, "person": "a"}}, "rows_per_person"),
        ({"protection": {"lifetime_epsilon": 3}}, "no effect without epsilon"),
        ({"protection": {"epsilon": 1}, "columns": {"a": {"public": True}}}, "list them"),
    ],
)
def test_epsilon_is_refused_where_it_would_not_be_honoured(keys, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(**keys)
