"""Each Arrow type arrives as the same value."""

import datetime as dt
import json
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from synth.release.export.database import ExportError
from tests.databases import run
from tests.exports import Release, ask

MOMENT = dt.datetime(2024, 2, 29, 23, 30, 1, 250000)
ID = uuid.UUID(int=2**100 + 7)
NESTED = {"a": [1, None], "b": 'q"\\', "c": 1.5}


def test_awkward_text_and_bytes_survive(url, tmp_path):
    draw = random.Random(0)
    pieces = [*"\\\"',\n\r\t %é😀{}", "\\.", "\\N", "NULL", "\n\\.\n"]
    texts = ["", None, *pieces, *("".join(draw.choices(pieces, k=4)) for _ in range(200))]
    blobs = [None if text is None else b"\0\xff" + text.encode() for text in texts]
    Release(tmp_path, pa.table({"n": range(len(texts)), "t": texts, "b": blobs})).export(url)
    assert ask(url, "SELECT t, b FROM shop ORDER BY n") == list(zip(texts, blobs, strict=True))


def test_every_type_arrives(url, tmp_path):
    cases = {  # The cell, and what may be read back, as a value or in a spelling.
        "flag": (pa.array([True]), [1]),
        "small": (pa.array([255], pa.uint8()), [255]),
        "large": (pa.array([2**63 - 1]), [2**63 - 1]),
        "ratio": (pa.array([0.1 + 0.2]), [0.1 + 0.2]),
        "price": (pa.array([Decimal("-12.50")]), [Decimal("-12.5")]),
        "day": (pa.array([MOMENT.date()]), [MOMENT.date(), "2024-02-29"]),
        "at": (pa.array([MOMENT], pa.timestamp("ns")), [MOMENT, str(MOMENT)]),
        "whole": (
            pa.array([0], pa.timestamp("s")),
            [dt.datetime(1970, 1, 1), "1970-01-01 00:00:00"],
        ),
        "wait": (pa.array([-dt.timedelta(2, 1.5)]), [-dt.timedelta(2, 1.5), Decimal("-172801.5")]),
        "label": (pa.array(["x"]).dictionary_encode(), ["x"]),
        "id": (pa.array([ID.bytes], pa.uuid()), [ID, str(ID)]),
        "tags": (pa.array([['a,"', None]]), [['a,"', None], '["a,\\"", null]']),
        "record": (pa.array([NESTED]), [NESTED, json.dumps(NESTED)]),
        "pairs": (pa.array([{"k": 1}], pa.map_(pa.string(), pa.int8())), [{"k": 1}, '{"k": 1}']),
        "items": (pa.array([[{"n": 1}]]), [[{"n": 1}], '[{"n": 1}]']),
        "nothing": (pa.nulls(1), [None]),
    }
    cells = {n: pa.concat_arrays([own, pa.nulls(1, own.type)]) for n, (own, _) in cases.items()}
    Release(tmp_path, pa.table(cells)).export(url)
    full, empty = ask(url, "SELECT * FROM shop")
    assert [(n, v) for n, v in zip(cases, full, strict=True) if v not in cases[n][1]] == []
    assert set(empty) == {None}


def test_a_time_with_a_zone_is_the_same_instant(url, tmp_path):
    cells = pa.array([0], pa.timestamp("ms", "America/Lima"))
    Release(tmp_path, pa.table({"seen": cells})).export(url)
    start = "'1970-01-01 00:00:00" + ("'" if url.startswith(("mysql", "sqlite")) else "+00'")
    assert ask(url, f"SELECT seen = {start} FROM shop") == [(True,)]


def test_a_value_that_does_not_fit_is_named_by_its_column_alone(postgres, tmp_path):
    run(postgres, "CREATE TABLE shop (age integer)")
    with pytest.raises(ExportError, match="in the column 'age'") as error:
        Release(tmp_path, pa.table({"age": ["SECRET"]})).export(postgres)
    assert "SECRET" not in str(error.value)
