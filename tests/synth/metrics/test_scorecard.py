import json
import re
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from synth.errors import InputError
from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.scorecard import Scorecard, check_target, read_scorecard, score
from synth.spec.columns import ColumnSpec
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy

ODD_NAMES = ["a b", "a.b", "A.B", '"%', "<script>", "年齢", "", "../up"]


def every_type(rows, seed):
    rng = np.random.default_rng(seed)

    def small(kind):
        return pa.array(rng.integers(0, 100, rows), mask=rng.random(rows) < 0.1).cast(kind)

    def words(kind):
        return pa.array(rng.choice(["MARKER-a", "MARKER-b", None], rows).tolist(), kind)

    widths = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    times = [pa.timestamp(unit, zone) for unit in ("s", "ns") for zone in (None, "Asia/Tokyo")]
    kinds = [*widths, "halffloat", "float", "bool", *times, pa.time64("us"), pa.duration("ms")]
    columns = {str(kind): small(kind) for kind in kinds}
    columns |= {str(kind): small("int32").cast(kind) for kind in (pa.date32(), pa.time32("s"))}
    columns |= {name: small("int8") for name in ODD_NAMES}
    columns |= {str(kind): words(kind) for kind in (pa.large_string(), pa.string_view())}
    cents = [Decimal(int(n)) / 100 for n in rng.integers(0, 10**12, rows)]
    return pa.table(
        columns
        | {
            "past 2^53": rng.integers(0, 100, rows) + 2**53,
            "top": np.uint64(2**64 - 1) - rng.integers(0, 100, rows).astype(np.uint64),
            "cents": pa.array(cents, pa.decimal128(18, 2)),
            "wide decimal": pa.array(cents, pa.decimal128(38, 9)),
            "far dates": pa.array(rng.choice([-171664, 0, 2932896], rows), "int32").cast("date32"),
            "odd floats": pa.array(rng.choice([np.nan, np.inf, -np.inf, None, 1.5], rows).tolist()),
            "levels": words(pa.string()).dictionary_encode(),
            "uuid": pa.array([uuid.UUID(bytes=rng.bytes(16)).bytes for _ in cents], pa.uuid()),
            "note": [f"MARKER {n}" for n in rng.integers(0, 10**12, rows)],
            "constant": np.ones(rows),
            "empty": pa.nulls(rows),
            "empty numbers": pa.nulls(rows, pa.float64()),
        }
    )


def linked(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    grade = np.array(["low", "mid", "top"])[np.digitize(x, [-0.5, 0.5])]
    return pa.table({"x": x, "y": 500 + 90 * x, "grade": grade, "flag": x > 0.8})


def three(make, rows=400):
    return make(rows, 0), make(rows // 2, 1), make(rows, 2)


@pytest.fixture(scope="module")
def card():
    sensitive = {name: ColumnSpec(sensitive=True) for name in ("levels", "far dates", "cents")}
    return score(*three(every_type), target="levels", columns=sensitive)


def test_fresh_rows_of_every_type_pass(card):
    assert judge(card, GatePolicy()).failures == []
    assert [column.name for column in card.columns] == every_type(1, 0).column_names


def test_a_scorecard_holds_no_cell_value_and_survives_json(card):
    text = card.model_dump_json()
    assert "MARKER" not in text
    assert Scorecard.model_validate_json(text) == card


def test_the_stored_format_still_loads():
    stored = Scorecard.model_validate_json(Path(__file__).with_name("scorecard.json").read_text())
    assert judge(stored, GatePolicy()).passed
    assert stored.efficacy.target == "flag"


@pytest.mark.parametrize("has_families", [True, False])
def test_the_format_that_related_tables_once_had_is_read(has_families):
    text = Path(__file__).with_name("scorecard.json").read_text()
    own, link = json.loads(text), {"kind": "shape", "name": "gaps in time", "table": "b"}
    stored = {"format": 1, "cards": {"a": own, "b": own}, "families": own if has_families else None}
    read = read_scorecard(json.dumps(stored | {"links": [link | {"figure": {"value": 0.5}}]}))
    assert read.tables == dict.fromkeys("ab", read_scorecard(text))
    assert (read.has_families, read.rows) == (has_families, read.tables["a"].rows)
    assert read.metrics()["links/0_b_gaps_in_time"] == 0.5
    assert [read_scorecard(damaged) for damaged in (text[:-9], "[]", '{"format": 2}')] == [None] * 3


def test_metric_names_suit_mlflow_and_keep_columns_apart(card):
    names = card.metrics()
    parts = "likelihood|efficacy|effects|fidelity|privacy"
    assert all(re.fullmatch(rf"({parts})(/[\w-]+)+", name, re.A) for name in names)
    assert sum(name.endswith("/shape") for name in names) == len(card.columns) + 1
    assert all(line.real is not None for line in card.headline())


def test_a_copy_of_every_type_is_found():
    train, holdout, _ = three(every_type, 100)
    assert score(train, holdout, train).privacy.exact_copies.value == 1


def test_large_integers_do_not_pass_through_float():
    def near_top(rows, seed, step=1):
        steps = np.random.default_rng(seed).integers(0, 50, rows) * 2 + step
        return pa.table({"n": np.uint64(2**64 - 200) + steps.astype(np.uint64)})

    train, holdout, _ = three(near_top)
    assert score(train, holdout, near_top(400, 0, step=0)).privacy.exact_copies.value == 0


@pytest.mark.parametrize("names", [["x"], ["grade"], ["constant"], ["empty"], ["uuid", "note"]])
def test_the_narrowest_tables_pass(names):
    tables = (t.select(names) for t in three(linked if names[0] in ("x", "grade") else every_type))
    assert judge(score(*tables), GatePolicy()).failures == []


@pytest.mark.parametrize(("target", "metric"), [("flag", "f1"), ("grade", "macro_f1"), ("y", "r2")])
def test_efficacy_tells_good_rows_from_useless_ones(target, metric):
    train, holdout, fresh = three(linked, 600)
    good = score(train, holdout, fresh, target=target).efficacy
    assert good.metric == metric
    assert good.models["boosted"].value > 0.9
    assert good.mean.value == pytest.approx(good.mean.real, abs=0.1)
    assert (good.clustering is None) == (metric == "r2")
    constant = fresh.set_column(
        fresh.column_names.index(target), target, fresh[target].take([0] * 600)
    )
    assert score(train, holdout, constant, target=target).efficacy.mean.value < 0.4


def test_a_target_without_values_is_unscored():
    train, holdout, fresh = three(linked)
    card = score(train, holdout, fresh.set_column(1, "y", pa.nulls(400, "double")), target="y")
    assert "efficacy" in card.unscored


def test_the_seed_alone_decides_the_scores():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (score(*three(linked), target="flag", seed=5) for _ in range(2))
    assert first == second
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


@pytest.mark.parametrize(
    ("target", "message"),
    [("Cent", "did you mean 'cents'"), ("note", "not learned"), ("constant", "1 classes")],
)
def test_a_bad_target_is_refused(target, message):
    tables = {"rows": every_type(100, 0)}
    with pytest.raises(InputError, match=message):
        check_target(tables, target, decide_dataset(tables, FitSpec()))


def test_other_columns_or_types_are_refused_without_a_value():
    train, holdout, fresh = three(linked)
    with pytest.raises(InputError, match="synthetic table needs exactly one column 'x'"):
        score(train, holdout, fresh.drop_columns("x"))
    with pytest.raises(InputError, match="'x' is double") as refusal:
        score(train, holdout, fresh.set_column(0, "x", pa.array(["MARKER"] * 400)))
    assert "MARKER" not in str(refusal.value)
