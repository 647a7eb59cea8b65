import numpy as np
import pyarrow as pa

from synth.dataset.split import split_holdout


def test_each_row_is_in_one_part_and_the_seed_decides_which():
    table = pa.table({"id": range(1000), "view": pa.array(["a"] * 1000, pa.string_view())})
    train, holdout = split_holdout(table, 0.2, seed=1)
    assert (train.schema, holdout.num_rows) == (table.schema, 200)
    assert sorted(train["id"].to_pylist() + holdout["id"].to_pylist()) == list(range(1000))
    assert split_holdout(table, 0.2, seed=1)[1]["id"] == holdout["id"]
    assert split_holdout(table, 0.2, seed=2)[1]["id"] != holdout["id"]


def test_a_part_has_no_level_that_only_the_other_holds_and_keeps_unused_ones():
    levels = ["unused", *(f"v{i:02}" for i in range(50))]
    indices = pa.array([*range(1, 51), None], pa.int8())
    level = pa.DictionaryArray.from_arrays(indices, levels, ordered=True)
    table = pa.table({"level": level, "plain": level.dictionary_decode()})
    for part in split_holdout(table, 0.3, seed=0):
        assert part.schema == table.schema
        assert part["level"].to_pylist() == part["plain"].to_pylist()
        own = part["plain"].drop_null().to_pylist()
        assert part["level"].chunk(0).dictionary.to_pylist() == ["unused", *own]


def test_no_person_is_on_both_sides():
    people = np.random.default_rng(0).permutation(np.repeat(np.arange(100), np.arange(1, 101)))
    train, holdout = split_holdout(pa.table({"who": people}), 0.2, seed=0, people=people)
    trained, held = set(train["who"].to_pylist()), set(holdout["who"].to_pylist())
    assert (len(trained), len(held), trained & held) == (80, 20, set())
