from decimal import Decimal
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from synth.tables import ContentDigest

COLUMNS = {
    "number": pa.array([1.5, None, 2.5, 2.5]),
    "flag": pa.array([True, None, False, False]),
    "text": pa.array(["ab", None, "c", ""]),
    "view": pa.array(["ab", None, "c", ""], pa.string_view()),
    "level": pa.array(["x", None, "y", "y"]).dictionary_encode(),
    "money": pa.array([Decimal("1.10"), None, Decimal("2.20"), Decimal("0.01")]),
    "time": pa.array([1, None, 2, 3], pa.timestamp("us", "UTC")),
    "uuid": pa.array([b"a" * 16, None, b"b" * 16, b"c" * 16], pa.uuid()),
}


def digest(*blocks):
    running = ContentDigest(blocks[0].schema)
    for block in blocks:
        running.update(block)
    return running.hexdigest()


@pytest.mark.parametrize("seed", range(5))
def test_where_blocks_end_is_no_matter(seed):
    table = pa.concat_tables([pa.table(COLUMNS | {"list": [[1], None, [], [2]]})] * 5)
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
