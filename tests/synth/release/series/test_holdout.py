"""A person stays on their side for good, and a census counts who came and went."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth.dataset.folding import ROWS
from synth.fitting.deciding import decide_dataset
from synth.release.series.census import Census
from synth.release.series.holdout import HoldoutKey
from synth.release.series.people import Population
from synth.sources.opening import open_source
from synth.sources.writing import write_blocks
from synth.spec.database import DatabaseSpec
from tests.harness import small_table
from tests.shop import SCHEMA, shop, statements

KEY = HoldoutKey(secret="ab" * 32)
HISTORY = {"history": {"of": "account", "order": "day"}}


def decided(tables, /, **keys):
    tables = tables if isinstance(tables, dict) else {ROWS: tables}
    return tables, decide_dataset(tables, DatabaseSpec.parse(keys))


def split(tables, /, key=KEY, share=0.2, **keys):
    return key.split(*decided(tables, **keys), share)


def census(tables, /, **keys):
    tables, decisions = decided(tables, **keys)
    return Census.of(Population.of(decisions.dataset(tables), decisions), KEY)


def values(side, column, table=ROWS):
    return set(side[table][column].to_pylist())


def shuffled(table):
    return table.take(np.random.default_rng(0).permutation(len(table)))


def doubled(table, column):
    kind = table.schema.field(column)
    twice = pc.multiply(table[column], 2).cast(kind.type)
    return table.set_column(table.column_names.index(column), kind, twice)


def test_rows_with_a_key_keep_their_side_through_growth_erasure_and_correction():
    table = small_table(rows=1000)
    key, train, held = split(table[:600])
    assert len(held[ROWS]) == 120
    same, later_train, later_held = split(shuffled(doubled(table[100:], "amount")), key)
    assert same == key
    assert values(held, "payment_id").isdisjoint(values(later_train, "payment_id"))
    assert values(train, "payment_id").isdisjoint(values(later_held, "payment_id"))
    assert 0.16 < len(later_held[ROWS]) / 900 < 0.24
    other = split(table[:600], HoldoutKey(secret="cd" * 32))[2]
    assert len(values(other, "payment_id") & values(held, "payment_id")) < 50


def test_rows_with_no_id_go_by_their_cells_and_equal_ones_fall_on_both_sides():
    table = small_table(rows=900).drop_columns("payment_id")
    table = pa.concat_tables([table, *[table[:1]] * 99])

    def exported(rows, day):
        return rows.append_column("exported", pa.repeat(day, len(rows)))

    keys = {"columns": {"exported": "drop"}, "protection": {"person": False}}
    key, _, held = split(exported(table[300:], 1), **keys)
    _, later_train, later_held = split(exported(shuffled(table), 2), key, **keys)
    first = table["amount"][0].as_py()
    rows = [{tuple(r.values())[:-1] for r in s[ROWS].to_pylist()} for s in (held, later_held)]
    assert rows[0] <= rows[1]
    assert all(first in values(side, "amount") for side in (later_train, later_held))


@pytest.mark.parametrize("keys", [HISTORY, {"protection": {"person": "account"}}])
def test_a_person_who_gains_rows_stays_whole_on_their_side(keys):
    whole = statements()
    early = whole.filter(pc.less(whole["day"], whole["day"].sort()[len(whole) // 2]))
    key, train, held = split(early, **keys)
    _, later_train, later_held = split(whole, key, **keys)
    assert values(held, "account") <= values(later_held, "account")
    assert values(train, "account") <= values(later_train, "account")
    assert values(later_train, "account").isdisjoint(values(later_held, "account"))


def test_guests_are_not_one_person():
    who = [f"c{at // 3}" for at in range(300)] + ["guest"] * 150 + [None] * 150
    table = small_table(rows=600).append_column("who", pa.array(who))
    held = split(table, protection={"person": "who"})[2][ROWS]["who"].to_pylist()
    assert (15 < held.count("guest") < 50, 15 < held.count(None) < 50) == (True, True)


def test_a_family_stays_on_its_side_and_lists_do_not_tie_a_row_to_its_place():
    tables = shop()
    key, train, held = split(tables, **SCHEMA)
    assert len(held["customers"]) == 80
    assert values(held, "customer_id", "orders") - {None} <= values(
        held, "customer_id", "customers"
    )
    reordered = {name: shuffled(table) for name, table in tables.items()}
    again = split(reordered, key, **SCHEMA)[2]
    assert values(again, "order_id", "orders") == values(held, "order_id", "orders")
    assert len(train["products"]) == len(tables["products"])

    lists = pa.table({"items": [[at % 17, at // 17] + [3] * (at % 4) for at in range(300)]})
    key, _, held = split(lists)
    again = split(shuffled(lists), key)[2]
    assert sorted(again[ROWS]["items"].to_pylist()) == sorted(held[ROWS]["items"].to_pylist())


@pytest.mark.parametrize("rows", [101, 137, 250])
def test_the_first_holdout_has_its_exact_share(rows):
    tables, decisions = decided(small_table(rows=rows))
    for secret in range(10):
        held = HoldoutKey(secret=f"{secret:064}").split(tables, decisions, 0.1)[2]
        assert len(held[ROWS]) == round(rows / 10)


def test_a_census_counts_who_joined_left_and_changed():
    table = small_table(rows=1000)
    later = pa.concat_tables([doubled(table[30:40], "amount"), table[40:]])
    turnover = census(shuffled(later)).since(census(table[:900]))
    assert (turnover.joined, turnover.left, turnover.changed) == (100, 30, 10)
    assert (turnover.lost, len(turnover.newcomers)) == (pytest.approx(30 / 900), 110)
    assert turnover.replaced == pytest.approx(0.105, abs=0.02)
    assert census(shuffled(table)).since(census(table)).people == 0


def test_a_person_counts_once_however_many_rows_they_bring():
    whole = statements()
    fewer = whole.filter(pc.not_equal(whole["account"], whole["account"][0]))
    assert census(whole, **HISTORY).since(census(fewer, **HISTORY))[:3] == (1, 0, 0)
    assert census(whole, **HISTORY).since(census(whole[1:], **HISTORY))[:3] == (0, 0, 1)


def test_new_prices_are_not_most_of_a_source_and_other_people_under_the_same_ids_are():
    table, other = small_table(rows=1000), small_table(seed=1, rows=1000)
    assert census(doubled(table, "amount")).since(census(table)).replaced < 0.3
    assert census(other.set_column(0, table.field(0), table[0])).since(census(table)).replaced > 0.6


@pytest.mark.parametrize("keys", [{}, {"protection": {"person": "account"}}])
def test_a_table_that_is_read_a_column_at_a_time_has_the_same_census(tmp_path, keys):
    table = statements()
    write_blocks([table[:100], table[100:]], table.schema, tmp_path / "t.parquet")
    people = Population.of_flat(open_source(str(tmp_path / "t.parquet")), decided(table, **keys)[1])
    assert Census.of(people, KEY) == census(table, **keys)
