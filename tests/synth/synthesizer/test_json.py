"""JSON and maps, from fitting to the gate."""

import json

import numpy as np
import pyarrow as pa
import pytest

from synth import DatabaseSynthesizer, Synthesizer, evaluate
from synth.gate import Question
from tests.payloads import ITEMS, as_table, documents_of, payloads
from tests.shop import QUICK


@pytest.fixture(scope="module")
def real():
    documents = payloads(400)
    for n in range(4):
        documents[n] |= {"Zq_key": 1, "plan": "Zq_plan"}
    return as_table(documents)


@pytest.fixture(scope="module")
def folder(real, tmp_path_factory):
    Synthesizer(**QUICK).fit(real).save(path := tmp_path_factory.mktemp("model"))
    return path


@pytest.fixture(scope="module")
def made(folder):
    return Synthesizer.load(folder).sample(400, seed=0)


def test_documents_have_the_real_shapes(made):
    documents = documents_of(made)
    usual = ("plan", "user", "items"), ("plan", "user", "seats", "items")
    assert {tuple(one) for one in documents} == set(usual)
    assert {type(one["seats"]) for one in documents if "seats" in one} == {int, str, type(None)}
    assert not any("seats" in one for one in documents if one["plan"] == "free")
    assert all("@example." in one["user"]["email"] for one in documents)
    assert {(i["sku"], i["price"]) for one in documents for i in one["items"]} == {*ITEMS.items()}


def test_what_few_people_have_is_neither_drawn_nor_stored(made, folder):
    assert "Zq_" not in str(made.to_pylist()) + (folder / "model.json").read_text()


def failed(result):
    return {check.question for check in result.verdict.results if check.has_failed}


@pytest.mark.slow
@pytest.mark.parametrize(
    "leak", [{}, {"Zq_key": 2}, {"unknown": [{"note": "ask zq7@mail.org"}]}], ids=str
)
def test_the_gate_refuses_one_real_key_or_email_anywhere_in_a_child_tables_json(real, leak):
    def shop(events, first):
        ids = np.arange(len(events)) + first
        people = pa.table({"id": ids, "kind": ids % 3})
        return {"people": people, "events": events.append_column("who", pa.array(ids))}

    documents = payloads(400, seed=2)
    documents[9] |= leak
    result = evaluate(
        shop(real, 0),
        shop(as_table(documents), 2000),
        holdout=shop(as_table(payloads(400, seed=1)), 1000),
        root="people",
        tables={"people": {"key": "id"}, "events": {"parents": {"who": "people"}}},
    )
    assert (Question.COPIED_CONTENTS in failed(result)) == bool(leak)


def test_the_gate_refuses_a_cell_that_does_not_parse(real):
    broken = pa.table({"payload": ["{}"] * 399 + [""]})
    holdout = as_table(payloads(400, seed=1))
    result = evaluate(real, broken, holdout=holdout, columns={"payload": "blank"})
    assert failed(result) - {Question.WITHHELD} == {Question.INVALID_JSON}


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "independent"},
        {"model": "independent", "columns": {"payload": "json"}},
        {"columns": {"payload": "blank", "tags": "blank"}},
        {"model": "privbn", "protection": {"epsilon": 50, "person": False}},
    ],
    ids=str,
)
def test_json_that_is_not_learned_is_empty_and_valid(real, keys):
    table = real.append_column("tags", pa.array(['["a"]', '["b"]'] * 200))
    made = Synthesizer(**keys).fit(table).sample(20, seed=0)
    assert made.to_pylist() == [{"payload": "{}", "tags": "[]"}] * 20


def test_json_that_is_fixed_for_a_person_stays_so_in_a_history():
    who = np.repeat(np.arange(100), 3)
    profiles = payloads(100)
    table = as_table([profiles[n] for n in who], who=who, step=np.tile([1, 2, 3], 100))
    made = DatabaseSynthesizer(history={"of": "who"}, **QUICK).fit(table).sample(50, seed=0)
    assert len({(row["who"], row["payload"]) for row in made.to_pylist()}) == 50
    assert json.loads(made["payload"][0].as_py())["user"].keys() == {"email", "age"}


def test_a_maps_values_go_with_their_keys_and_no_key_repeats():
    rng = np.random.default_rng(0)
    skus = (rng.choice(list(ITEMS), rng.integers(4), replace=False) for _ in range(300))
    maps = [[(sku, ITEMS[sku]) for sku in own] for own in skus]
    maps[0] = [("Zq_key", 2.5)]
    real = pa.table({"prices": pa.array(maps, pa.map_(pa.string(), pa.float64()))})
    made = Synthesizer(**QUICK).fit(real).sample(300, seed=0)
    drawn = made["prices"].to_pylist()
    assert made.schema.equals(real.schema)
    assert {entry for one in drawn for entry in one} == {*ITEMS.items()}
    assert all(len(dict(one)) == len(one) for one in drawn)
    assert np.mean([len(one) for one in drawn]) == pytest.approx(1.5, abs=0.25)
