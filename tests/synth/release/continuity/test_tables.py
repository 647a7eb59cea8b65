"""A flat table's next release, from sources whose change is known."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth.dataset.folding import ROWS
from synth.release.continuity import (
    CannotContinue,
    Growth,
    continued,
    issued_keys,
    with_unissued_keys,
    without_runs_in_use,
)
from synth.spec.fitting import FitSpec
from synth.synthesizer.engine import Engine
from tests.synth.quick_fits import every_type

START = dt.date(2024, 1, 1)


def sales(rows, seed=0):
    """Twenty a day, in the order of their days."""
    rng = np.random.default_rng(seed)
    return pa.table(
        {
            "sale_id": np.arange(rows) + 100_000,
            "day": [START + dt.timedelta(at // 20) for at in range(rows)],
            "shop": rng.choice(["north", "south", "east"], 4000)[:rows],
            "price": rng.lognormal(3, 0.4, 4000).round(2)[:rows],
        }
    )


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def fit(table, **keys):
    return Engine(FitSpec(model="independent", **keys)).fit({ROWS: table})


def first(table, **keys):
    return fit(table, **keys).sample(len(table), seed=1)[ROWS]


def following(live, today, *, people=1000, lost=0.0, keys=None, seed=2, **options):
    growth = Growth(len(today), people, lost)
    engine, source = fit(today, **keys or {}), {ROWS: today}
    made = continued(engine, {ROWS: live}, growth, source=source, seed=seed, **options)
    return made.tables[ROWS], made


def lines(table):
    return set(map(repr, table.to_pylist()))


def kept(live, rows):
    return len(lines(live) & lines(rows)) / len(live)


@pytest.fixture(scope="module")
def live():
    return first(sales(2000))


def test_a_new_period_is_added_to_the_carried_rows(live):
    rows, _ = following(live, sales(2200))
    late = pc.sum(pc.greater(rows["day"], START + dt.timedelta(99))).as_py()
    assert len(rows) == 2200
    assert kept(live, rows) > 0.95
    assert 160 < late < 240


def test_the_same_seed_gives_the_same_rows(live):
    assert following(live, sales(2200))[0] == following(live, sales(2200))[0]


def test_nothing_changes_until_enough_people_have_joined(live):
    rows, made = following(live, sales(2049), people=49)
    assert rows == live
    assert made.is_waiting
    assert "49 people" in made.notes[0]


def test_a_source_that_turns_over_has_as_many_rows_replaced(live):
    rows, _ = following(live, sales(2000), lost=0.1)
    assert len(rows) == 2000
    assert kept(live, rows) == pytest.approx(0.9, abs=0.005)


def test_a_source_that_shrinks_loses_rows_and_gains_none(live):
    today = sales(2000).filter(np.arange(2000) % 10 > 0)
    rows, _ = following(live, today, lost=0.1)
    assert len(rows) == 1800
    assert kept(rows, live) > 0.99


def test_a_new_category_appears_at_its_share(live):
    today = sales(2000)
    joined = with_column(today.take(np.arange(0, 2000, 20)), "shop", ["west"] * 100)
    joined = with_column(joined, "sale_id", np.arange(100) + 102_000)
    rows, _ = following(live, pa.concat_tables([today, joined]))
    assert 75 < rows["shop"].to_pylist().count("west") < 125
    assert kept(live, rows) > 0.95


def test_prices_that_rise_are_followed_by_retiring_cheap_rows(live):
    today = with_column(sales(2000), "price", (sales(2000)["price"].to_numpy() * 1.3).round(2))
    rows, _ = following(live, today)
    assert pc.mean(rows["price"]).as_py() == pytest.approx(
        pc.mean(today["price"]).as_py(), rel=0.04
    )
    assert kept(live, rows) > 0.65


def test_drift_retires_no_more_than_the_source_has_changed(live):
    other = with_column(sales(2000), "price", (sales(2000)["price"].to_numpy() * 1.1).round(2))
    growth = Growth(2000, 1000, rows_before={ROWS: 2000}, replaced=0.002)
    rows = continued(fit(other), {ROWS: live}, growth, source={ROWS: other}, seed=2).tables[ROWS]
    assert 0.95 < kept(live, rows) < 1


def test_growth_alone_retires_few_rows_however_large_it_is(live):
    shops = np.where(np.arange(3000) % 3, "north", sales(3000)["shop"])
    today = with_column(sales(3000), "shop", shops)
    growth = Growth(3000, 1000, rows_before={ROWS: 2000}, replaced=1 / 3)
    rows = continued(fit(today), {ROWS: live}, growth, source={ROWS: today}, seed=2).tables[ROWS]
    assert 0.9 < kept(live, rows) < 0.96


@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_an_erased_category_goes_at_once_among_random_rows(kind):
    shops = np.where(np.arange(2000) % 200, sales(2000)["shop"], "tiny")
    before = with_column(sales(2000), "shop", pa.array(shops).cast(kind))
    today = before.filter((shops != "tiny") | (np.arange(2000) < 500))
    live = first(before)
    rows, made = following(live, today, people=7)
    holders = live["shop"].to_pylist().count("tiny")
    assert holders
    assert "tiny" not in rows["shop"].combine_chunks().to_string(window=10**4)
    assert len(rows) == len(live)
    assert len(lines(live) - lines(rows)) >= 4 * holders
    assert "tiny" not in " ".join(made.notes)


def test_a_new_rule_retires_the_rows_that_break_it(live):
    rule = {"range": "price", "max": 40, "tolerance": 0.1}
    rows, _ = following(live, sales(2000), people=0, keys={"rules": [rule]})
    assert pc.max(live["price"]).as_py() > 40 >= pc.max(rows["price"]).as_py()


def test_a_key_that_the_source_takes_stays_and_new_ones_were_never_issued(live):
    ids = np.append(sales(2000)["sale_id"], live["sale_id"][:200])
    today = with_column(sales(2200), "sale_id", ids)
    engine = fit(today)
    earlier = engine.sample(6000, seed=5)
    issued = issued_keys(engine, earlier, {})
    rows, _ = following(live, today, issued=issued)
    keys, old = set(rows["sale_id"].to_pylist()), set(live["sale_id"].to_pylist())
    assert len(keys) == 2200
    assert len(keys & set(ids)) > 190
    assert (keys - old).isdisjoint([*ids, *earlier[ROWS]["sale_id"].to_pylist()])


def test_a_fresh_sample_can_be_given_keys_that_were_never_issued():
    engine = fit(sales(500))
    sample = engine.sample(500, seed=1)
    rows = with_unissued_keys(engine, sample, issued_keys(engine, sample, {}), 1)[ROWS]
    assert rows.drop_columns("sale_id") == sample[ROWS].drop_columns("sale_id")
    assert set(rows["sale_id"].to_pylist()).isdisjoint(sample[ROWS]["sale_id"].to_pylist())


def test_a_made_up_phone_that_a_newcomer_has_is_retired():
    numbers = np.random.default_rng(0).choice(10**7, 2001, replace=False)
    phones = [f"+1-202-{n // 10**4:03}-{n % 10**4:04}" for n in numbers]
    live = first(sales(2000).append_column("phone", pa.array(phones[:2000])))
    taken = live["phone"][0].as_py()
    today = sales(2001).append_column("phone", pa.array([*phones[:2000], taken]))
    keys = {"columns": {"phone": {"role": "text", "fake": "phone"}}}
    rows, _ = following(live, today, people=1, keys=keys)
    assert taken not in rows["phone"].to_pylist()
    assert 0.95 < kept(live, rows) < 0.995


def test_a_column_that_is_now_protected_is_not_carried(live):
    with pytest.raises(CannotContinue, match="no longer allowed"):
        following(live, sales(2000), keys={"columns": {"shop": {"role": "text", "fake": "code"}}})


def test_another_schema_is_not_carried(live):
    with pytest.raises(CannotContinue, match="columns or types"):
        following(live, sales(2000).drop_columns("shop"))


@pytest.mark.parametrize("seed", range(3))
def test_a_unique_rule_holds_across_carried_and_new_rows(seed):
    cells = np.random.default_rng(seed).permutation(900)
    seats = pa.table({"row": cells // 30, "seat": cells % 30})
    keys = {"rules": [{"unique": ["row", "seat"]}]}
    live = first(seats[:500], **keys)
    rows, _ = following(live, seats[:700], keys=keys, seed=seed)
    assert len(lines(rows)) == 700
    assert kept(live, rows) > 0.9


def test_made_up_ids_go_on_grouping_rows_as_the_real_ones_do():
    def visits(rows):
        people = np.random.default_rng(0).integers(400, size=4000)[:rows]
        return sales(rows).append_column("customer_id", pa.array([f"C{n + 1000}" for n in people]))

    rows, _ = following(first(visits(2000)), visits(3000))
    assert len(rows["customer_id"].unique()) == pytest.approx(400, rel=0.1)


def test_renewed_rows_are_replaced_even_while_growth_waits(live):
    rows, _ = following(live, sales(2000), people=0, renewed=0.25)
    assert kept(live, rows) == pytest.approx(0.75, abs=0.01)


def test_every_type_is_carried_unchanged():
    table = every_type(600)
    table = table.append_column("band", pa.array(pd.Categorical(np.arange(600) % 3, ordered=True)))
    live = first(table)
    rows, _ = following(live, table, people=0)
    assert rows.schema == live.schema
    assert lines(rows) == lines(live)
    rows, _ = following(live, table, lost=0.1)
    assert kept(live, rows) == pytest.approx(0.9, abs=0.03)


def test_free_text_loses_a_word_that_too_few_use_and_repeats_its_own_key():
    rng, today = np.random.default_rng(0), sales(660)
    things = rng.choice(["lamp", "chair", "table", "shelf", "clock", "mirror"], 660)
    faults = rng.choice(["is broken", "came late", "was the wrong size", "never arrived"], 660)

    def with_notes(things):
        parts = zip(things, today["sale_id"].to_pylist(), faults, strict=True)
        notes = [f"The {thing} of order {key} {fault}, please help." for thing, key, fault in parts]
        return today.append_column("note", pa.array(notes))

    keys = {"columns": {"note": "prose"}}
    engine = fit(with_notes(np.where(np.arange(660) % 20, things, "harpsichord"))[:600], **keys)
    live = engine.sample(600, seed=1)
    issued = issued_keys(engine, live, {})
    # A model may miss a word that enough people use, as it learns from a part of the texts.
    missing, whole = (
        fit(with_notes(things), **keys),
        np.where(np.arange(660) < 5, "harpsichord", things),
    )
    for source, is_kept in ((whole, True), (things, False)):
        lost = without_runs_in_use(missing, issued, {ROWS: with_notes(source)})
        rows, _ = following(live[ROWS], with_notes(things), keys=keys, issued=lost)
        assert (kept(live[ROWS], rows) > 0.98) == is_kept
    assert "harpsichord" in " ".join(live[ROWS]["note"].to_pylist())
    assert "harpsichord" not in " ".join(rows["note"].to_pylist())
    assert kept(live[ROWS], rows) > 0.8
    new = rows[-60:].to_pylist()
    assert np.mean([str(row["sale_id"]) in row["note"] for row in new]) > 0.9


def test_free_text_loses_an_erased_phrase_of_common_words():
    rng, today = np.random.default_rng(0), sales(600)
    parts = (["red", "blue", "old"], ["lamp", "chair", "shelf"], ["broke", "fell", "came late"])
    drawn = zip(*(rng.choice(one, 600) for one in parts), today["sale_id"].to_pylist(), strict=True)
    notes = ["The {} {} {}, please see order {}.".format(*words) for words in drawn]
    earlier = [
        one if at % 20 else one.replace("The", "The chair lamp") for at, one in enumerate(notes)
    ]
    keys = {"columns": {"note": "prose"}}
    engine = fit(today.append_column("note", pa.array(earlier)), **keys)
    live, today = engine.sample(600, seed=1), today.append_column("note", pa.array(notes))
    lost = without_runs_in_use(fit(today, **keys), issued_keys(engine, live, {}), {ROWS: today})
    rows, _ = following(live[ROWS], today, keys=keys, issued=lost)
    before, after = (
        sum("chair lamp" in t for t in own["note"].to_pylist()) for own in (live[ROWS], rows)
    )
    assert before > 15
    assert after == 0
    assert kept(live[ROWS], rows) > 0.8
