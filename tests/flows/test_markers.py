"""Values that belong to one person, planted in a source and then searched for in every file."""

import base64
import io
import json
import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefect_synth.deployments.servers.connection import flush_prefect
from prefect_synth.flows import learning
from tests.harness import small_table

ROWS, OWN_ROWS = 800, 12
WORDS = ["called", "about", "a", "late", "parcel", "and", "wants", "the", "money", "back"]
MARKERS = {
    "customer": "zq7731001",
    "town": "zq-hermitage",
    "level": "zq-dictionary",
    "c7": "zq.marker@private.example",
    "note": "zq told us something in confidence",
    "visits": 592_641_837,  # No simple fraction has these digits, so no score has them by chance.
}


def planted_table():
    """One person has the first twelve rows: enough to pass for common, if rows were counted."""
    rng, rest = np.random.default_rng(0), range(ROWS - OWN_ROWS)
    others = {
        "customer": [f"cu{1_000_000 + 37 * (i // 2)}" for i in rest],
        "town": rng.choice(["Ulm", "Bonn", "Kiel"], len(rest)).tolist(),
        "level": rng.choice(["gold", "plain"], len(rest)).tolist(),
        "c7": [f"user{i // 2}@mail.example" for i in rest],
        "note": [" ".join(rng.choice(WORDS, 4 + i % 9)) for i in rest],
        "visits": rng.integers(0, 90, len(rest)).tolist(),
    }
    table = small_table(rows=ROWS).select(["merchant_kind", "amount"])
    for name, values in others.items():
        column = pa.array([MARKERS[name]] * OWN_ROWS + values)
        table = table.append_column(name, column.dictionary_encode() if name == "level" else column)
    return table.replace_schema_metadata({"query": MARKERS["town"]})


def readable(file):
    """A file's bytes, and what it holds compressed or encoded."""
    content = file.read_bytes()
    if content.startswith(b"PAR1"):
        table = pq.read_table(io.BytesIO(content))
        levels = [c.dictionary for a in table for c in a.chunks if pa.types.is_dictionary(c.type)]
        content += repr((table.to_pydict(), table.schema.metadata, levels)).encode()
    encoded = re.findall(rb'"([A-Za-z0-9+/]{100,}=*)"', content) if file.suffix == ".json" else []
    return b"".join([content, *(base64.b64decode(text + b"==") for text in encoded)])


def found_in(content):
    number = MARKERS["visits"]
    forms = [str(marker).encode() for marker in MARKERS.values()] + [f"{number:,}".encode()]
    forms += [np.array(number, kind).tobytes() for kind in ("i8", "f8")]
    return [form for form in forms if form in content]


def expectation(kind, **kwargs):
    return {"type": f"expect_column_{kind}", "kwargs": kwargs}


def quote_a_cell(*_, **__):
    raise ValueError(f"could not convert {MARKERS['note']!r}")


@pytest.mark.parametrize("model", ["autoregressive", pytest.param("ctgan", marks=pytest.mark.slow)])
def test_no_file_of_any_run_holds_one_persons_value(synth, project, monkeypatch, model):
    project.write(planted_table())
    assert len(found_in(readable(project.source))) >= len(MARKERS)
    lenient = {"max_column_error": 1, "max_mean_error": 1, "max_column_loss": 1}
    passing = {"gate": lenient | {"max_dependence_loss": 1}, "expectations": {}, "rules": []}
    project.configure(model=model, epochs=3, protection={"person": "customer"}, **passing)
    failing = [
        expectation("max_to_be_between", column="visits", max_value=1),
        expectation("values_to_be_in_set", column="town", value_set=["Ulm"]),
        expectation("distinct_values_to_equal_set", column="c7", value_set=["x"]),
        expectation("mean_to_be_between", column="note", max_value=1),
    ]
    outcomes = []
    for keys in (
        {"expectations": {"source": failing}},
        {"rules": [{"range": "visits", "max": 100}]},
        {"expectations": {"output": failing}},
        {"gate": {"max_efficacy_loss": 0, "max_mean_error": 0}, "target": "town", "rows": 9},
        {"rows": ROWS},
    ):
        project.configure(**passing | keys)
        outcomes.append(synth("release", project.spec))
    monkeypatch.setattr("synth.metrics.scorecard.score_table", quote_a_cell)
    outcomes += [synth("release", project.spec, "--rows", 500), synth("init", project.spec)]
    assert [outcome.status for outcome in outcomes] == [3, 3, 4, 4, 0, 1, 0], outcomes[4].error

    flush_prefect()
    home = Path(os.environ["SYNTH_HOME"])
    files = [file for file in (*home.rglob("*"), *Path("out").rglob("*")) if file.is_file()]
    names = {file.name for file in files}
    assert names >= {"prefect.db", "mlflow.db", "report.html", "index.html", "model.json"}
    assert b"ValueError at test_markers.py" in b"".join(map(readable, home.glob("prefect/*.db*")))
    assert {str(file): found for file in files if (found := found_in(readable(file)))} == {}
    assert found_in(repr(outcomes).encode()) == []


def test_the_holdout_is_split_by_person_and_each_decision_is_shown(synth, project, monkeypatch):
    project.write(planted_table())
    rule = {"range": "visits", "max": 100, "tolerance": 0.05}
    project.configure(protection={"person": "customer"}, rules=[rule])
    sides, split = [], learning.split

    def watched_split(*arguments):
        parts = split(*arguments)
        sides.extend(set(part.read()["customer"].to_pylist()) for part in parts)
        return parts

    monkeypatch.setattr(learning, "split", watched_split)
    outcome = synth("release", project.spec)

    assert outcome.status == 0
    assert (len(sides[0]), len(sides[1]), sides[0] & sides[1]) == (316, 79, set())
    for decision in ("'customer': key", "'c7': email", "'note': blank", "'visits' <= 100"):
        assert decision in outcome.out
    record = Path(outcome.out.split("Report")[1].split()[0]).parent
    assert "'visits' &lt;= 100" in (record / "data_docs/output/index.html").read_text()
    assert json.loads((record / "verdict.json").read_text())["failures"] == []
