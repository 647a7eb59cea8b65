"""Nested columns and JSON, taken apart and put together again with no model between."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth import InputError
from synth.dataset.folding import ROWS, as_written
from synth.fitting.deciding import decide_dataset
from synth.spec.database import DatabaseSpec
from tests.payloads import as_table, documents_of, payloads

UNPROTECTED = {"protection": {"min_rows": 1}}


def decided(table, **keys):
    return decide_dataset({ROWS: table}, DatabaseSpec.parse(keys))


def rebuilt(table, **keys):
    decisions = decided(table, **keys)
    tables = dict(decisions.dataset({ROWS: table}).tables)
    for name, own in tables.items():
        tables[name] = own.drop_columns({as_written("payload")} & {*own.column_names})
    return decisions.folding.folded(tables, decisions.graph)[ROWS]


def any_value(rng, depth):
    kind = rng.integers(8 if depth else 5)
    if kind < 5:
        return [None, True, int(rng.integers(9)), 0.5, 'é"\n'][kind]
    if kind == 5:
        return [any_value(rng, depth - 1) for _ in range(rng.integers(3))]
    keys = rng.permutation(["a", "a.b", "", "a#2", "a (is JSON null)"])[: rng.integers(3)]
    return {str(key): any_value(rng, depth - 1) for key in keys}


@pytest.mark.parametrize("seed", range(8))
def test_any_documents_come_back_as_they_were(seed):
    rng = np.random.default_rng(seed)
    documents = [any_value(rng, 3) for _ in range(4)]
    back = rebuilt(as_table(documents), columns={"payload": "json"}, **UNPROTECTED)
    assert documents_of(back) == documents


@pytest.mark.parametrize("kind", [pa.string(), pa.json_(), pa.dictionary(pa.int32(), pa.string())])
@pytest.mark.parametrize("cell", ['{"b":1,"a":"\\u00e9"}', '{"b": 1.0, "a": "é"}', "[[], {}]"])
def test_the_type_the_spelling_and_the_nulls_stay(kind, cell):
    table = pa.table({"payload": pa.array([cell, cell, None, "null"] * 5).cast(kind)})
    back = rebuilt(table)
    assert (back.schema, back.to_pylist()) == (table.schema, table.to_pylist())


ENTRY = pa.struct([("n", pa.int8()), pa.field("tags", pa.list_(pa.string()), False)])
NESTED = {
    "map": (pa.map_(pa.string(), pa.int8()), [[("a", 1), ("b", None)], [], None]),
    "withheld keys": (pa.map_(pa.string(), pa.int8()), [[("(other)", 1), ("(other) 2", 2)]]),
    "map of maps": (pa.map_(pa.int8(), pa.map_(pa.int8(), pa.bool_())), [[(1, [(2, True)])], None]),
    "list in a struct": (ENTRY, [{"n": 1, "tags": ["x"]}, {"n": None, "tags": []}, None]),
    "lists of those": (pa.large_list(ENTRY), [[{"n": 1, "tags": ["x", "y"]}, None], None]),
    "fixed size": (pa.list_(pa.list_(pa.int8()), 2), [[[1], []], [None, [2, 3]]]),
    "no items": (pa.list_(pa.map_(pa.string(), pa.string())), [[], None]),
}


@pytest.mark.parametrize("case", NESTED)
def test_nested_types_come_back_as_they_were(case, tmp_path):
    kind, cells = NESTED[case]
    table = pa.table({"x": pa.array(cells * 5, kind)})
    back = rebuilt(table)
    assert back == table
    pq.write_table(back, tmp_path / "x.parquet")


def test_a_key_is_counted_by_people_even_if_only_a_field_tells_who_they_are():
    documents = payloads(100) * 3 + [payloads(1)[0] | {"Zq_secret": 1}] * 50
    decisions = decided(as_table(documents))
    assert decisions.tables[ROWS].person == ["payload.user.email"]
    assert "Zq_secret" not in decisions.model_dump_json()
    assert "'payload' has keys that are too rare or too personal to keep." in decisions.notices


def test_a_key_that_is_someones_address_is_not_kept_however_common():
    documents = [{"plan": "pro", "boss@mail.org": 1, "ward 20240131": 2}] * 30
    assert documents_of(rebuilt(as_table(documents)))[0] == {"plan": "pro"}


def test_keys_that_are_data_become_a_column():
    documents = [{f"zq{n}@mail.org": "owner"} for n in range(100)]
    roles = {t.name: t.word for t in decided(as_table(documents)).tables["rows.payload"].released}
    assert roles == {"payload.keys": "email", "payload.values": "category"}


def test_the_positions_of_one_persons_lists_are_not_kept():
    who = np.repeat(np.arange(30), 20)
    table = pa.table({"who": who, "x": [[1, 20, 300] if n == 0 else None for n in who]})
    assert not decided(table, history={"of": "who"}).folding.positions


def test_a_spec_reaches_a_field_at_any_depth():
    columns = {"payload.user": "drop", "payload.items.sku": "code", "payload": {"sensitive": True}}
    decisions = decided(as_table(payloads(100)), columns=columns)
    words = {one.name: one.word for one in decisions.within(ROWS, "payload")}
    assert (words["payload.items.sku"], "payload.user.email" in words) == ("code", False)
    assert decisions.graph.tables[ROWS].columns["payload.plan"].sensitive
    with pytest.raises(InputError, match=r"no 'payload\.plam'.*payload\.plan"):
        decided(as_table(payloads(100)), columns={"payload.plam": "drop"})


def nested_type(depth):
    return pa.list_(nested_type(depth - 1)) if depth else pa.int8()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": ["[" * 33 + "]" * 33] * 9}, "nested too deeply, and the limit is 32"),
        ({"x": ["[1]"] * 9 + ["[" * 10**5 + "]" * 10**5]}, "nested too deeply"),
        ({"x": [json.dumps({f"k{n}": 1 for n in range(1001)})] * 9}, "too many fields"),
        ({"x": [json.dumps(["x" * 10**7])]}, "a cell of 10,000,004 bytes"),
        ({"x": [json.dumps({f"k{n}": [1] for n in range(100)})] * 9}, "limit is 100 tables"),
        ({f"x{n}": [[1]] * 9 for n in range(100)}, "limit is 100 tables"),
        ({"x": [{f"k{n}": 1 for n in range(1001)}]}, "1,001 columns, and the limit is 1,000"),
        ({"x": pa.nulls(9, nested_type(33))}, "more than 32 levels"),
    ],
)
def test_what_is_past_a_limit_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        decided(pa.table(columns))
