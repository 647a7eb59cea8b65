from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth.dataset.digest import ContentDigest

COLUMNS = {
    "number": pa.array([1.5, None, 2.5, 2.5]),
    "flag": pa.array([True, None, False, False]),
    "text": pa.array(["ab", None, "c", ""]),
    "view": pa.array(["ab", None, "c", ""], pa.string_view()),
    "level": pa.array(["x", None, "y", "y"]).dictionary_encode(),
    "money": pa.array([Decimal("1.10"), None, Decimal("2.20"), Decimal("0.01")]),
    "time": pa.array([1, None, 2, 3], pa.timestamp("us", "UTC")),
    "uuid": pa.array([b"a" * 16, None, b"b" * 16, b"c" * 16], pa.uuid()),
    "struct": pa.array([{"a": {"b": 1}}, None, {"a": {"b": 2}}, {"a": None}]),
    "list": pa.array([[1], None, [2], []]),
    "lists": pa.array([[["a"], ["b"]], None, [["a", "b"], []], [None]]),
    "pair": pa.array([[1, 2], None, [2, 1], [None, 1]], pa.list_(pa.int8(), 2)),
    "items": pa.array(
        [[{"sku": "a"}], None, [{"sku": "b"}], [None]],
        pa.large_list(pa.struct({"sku": pa.string_view()})),
    ),
    "map": pa.array([{"k": [1]}, None, {"k": [2]}, {}], pa.map_(pa.string(), pa.list_(pa.int64()))),
    "levels": pa.array(
        [{"a": "x"}, None, {"a": "y"}, {"a": None}],
        pa.struct({"a": pa.dictionary(pa.int8(), pa.string())}),
    ),
    "band": pa.array(pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2), (0, 2)])),
}


def digest(*blocks):
    running = ContentDigest(blocks[0].schema)
    for block in blocks:
        running.update(block)
    return running.hexdigest()


@pytest.mark.parametrize("seed", range(5))
def test_where_blocks_end_is_no_matter(seed):
    table = pa.concat_tables([pa.table(COLUMNS)] * 5)
    cuts = [0, *np.sort(np.random.default_rng(seed).integers(0, 20, 4)), 20]
    assert digest(*(table[a:b] for a, b in pairwise(cuts))) == digest(table)


@pytest.mark.parametrize("name", COLUMNS)
def test_any_changed_cell_changes_it(name):
    cells = [COLUMNS[name][i : i + 1] for i in range(3)]
    orders = [(0, 1, 2), (2, 1, 0), (1, 0, 2), (0, 1, 0)]
    tables = [pa.table({name: pa.chunked_array([cells[i] for i in order])}) for order in orders]
    assert len({digest(table) for table in tables}) == len(orders)


def test_names_types_and_string_borders_count():
    tables = [{"a": ["ab", "c"]}, {"a": ["a", "bc"]}, {"b": ["ab", "c"]}, {"a": [b"ab", b"c"]}]
    assert len({digest(pa.table(columns)) for columns in tables}) == 4


def test_what_lies_under_a_null_does_not_count():
    def masked(hidden):
        items, mask = pa.array([1, hidden]), pa.array([False, True])
        struct = pa.StructArray.from_arrays([items], ["a"], mask=mask)
        return pa.table({"s": struct, "l": pa.ListArray.from_arrays([0, 1, 2], items, mask=mask)})

    assert digest(masked(2)) == digest(masked(3))
