"""Fingerprints are equal exactly where the values are, however those are laid out."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from synth.dataset.fingerprints import fingerprints, numbered

DISTINCT = [
    pa.array([0, 1, -1, None], pa.int8()),
    pa.array([0, 2**64 - 1, 2**63, None], pa.uint64()),
    pa.array([True, False, None]),
    pa.array([0.0, 1.5, float("nan"), None], pa.float32()),
    pa.array([Decimal("1.10"), Decimal("-1.10"), Decimal(0), None], pa.decimal128(5, 2)),
    pa.array([dt.date(1970, 1, 1), dt.date(2020, 1, 1), None]),
    pa.array(["", "a", "a\0", "b", None], pa.string_view()),
    pa.array(["x", None, "y"]).dictionary_encode(),
    pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes, None], pa.uuid()),
    pa.array([[], [1, 2], [2, 1], [None], [1], None]),
    pa.array([[[1], []], [[], [1]], [[1]], None]),
    pa.array([[1, 2], [2, 1], None], pa.list_(pa.int8(), 2)),
    pa.array([{"a": 1, "b": 2}, {"a": 2, "b": 1}, {"a": None, "b": None}, None]),
    pa.array([[("k", 1)], [("k", 2)], [], None], pa.map_(pa.string(), pa.int8())),
]


@pytest.mark.parametrize("values", DISTINCT, ids=lambda values: str(values.type))
def test_a_value_has_one_fingerprint_wherever_it_stands(values):
    whole = fingerprints(values)
    assert len(set(whole)) == len(values)
    pieces = pa.chunked_array([values[1:], values[:0], values[:1]])
    assert list(fingerprints(pieces)) == [*whole[1:], whole[0]]


def test_an_id_keeps_its_fingerprint_in_a_wider_type():
    assert fingerprints(pa.array([-7], pa.int16())) == fingerprints(pa.array([-7]))
    coded = pa.array(["a"]).dictionary_encode()
    assert fingerprints(coded) == fingerprints(pa.array(["a"], pa.large_string()))


def test_equal_rows_are_numbered_in_any_order():
    few, more = (numbered(np.array(one, np.uint64)) for one in ([5, 9, 5], [9, 5, 5, 5]))
    assert (len(set(more)), set(few) < set(more)) == (4, True)
