import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import synth
from synth.metrics.scorecard import score
from tests.shop import SCHEMA, shop, statements
from tests.synth.gate.tables import FRESH, HOLDOUT, TRAIN

TABLES = TRAIN[:300], FRESH[:300], HOLDOUT[:100]


def test_frames_are_evaluated_and_scored():
    train, fresh, holdout = (table.to_pandas() for table in TABLES)
    result = synth.evaluate(train, fresh, holdout=holdout)
    assert result.passed
    assert result.metrics() == score(train, holdout, fresh).metrics()
    assert "<svg" in result._repr_html_()


@pytest.mark.parametrize("odd", range(3))
def test_csv_files_are_typed_alike(tmp_path, odd):
    files = [tmp_path / f"{at}.csv" for at in range(3)]
    for at, table in enumerate(TABLES):
        codes = ["00501" if (at, row) == (odd, 0) else 10115 + row % 3 for row in range(len(table))]
        table.to_pandas().assign(zip=codes).to_csv(files[at], index=False)
    assert synth.evaluate(files[0], files[1], holdout=files[2]).passed


def test_a_copy_is_refused_and_says_why():
    result = synth.evaluate(TABLES[0], TABLES[0], holdout=TABLES[2])
    assert not result.passed
    assert "copied rows" in repr(result)
    assert "copied rows" in result._repr_html_()


@pytest.mark.parametrize(
    ("keys", "message"),
    [({}, "Give holdout="), ({"holdout": HOLDOUT, "gate": {"max_copys": 0}}, "max_copies")],
)
def test_bad_arguments_are_named(keys, message):
    with pytest.raises(synth.InputError, match=message):
        synth.evaluate(TRAIN, FRESH, **keys)


HISTORY = {"history": {"of": "account", "order": "day"}}
PAST, UNSEEN = statements(300), statements(100, seed=1)


def test_a_fresh_history_passes_and_a_fifth_of_real_ones_under_new_ids_does_not():
    fresh = statements(300, seed=2)
    result = synth.evaluate(PAST.to_pandas(), fresh.to_pandas(), holdout=UNSEEN, **HISTORY)
    assert result.passed, result
    assert "Some synthetic histories" in result._repr_html_()
    assert "families/fidelity/detection" in result.metrics()
    copied = PAST[:400].set_column(0, "account", [PAST["account"][:400].to_numpy() + 10**6])
    result = synth.evaluate(PAST, pa.concat_tables([copied, fresh]), holdout=UNSEEN, **HISTORY)
    assert "copied families" in {check.check for check in result.verdict.failures}
    assert "Is anyone&#39;s family of rows copied?" in result._repr_html_()


def test_a_holdout_of_the_same_peoples_rows_is_no_baseline():
    is_held = np.arange(len(PAST)) % 2 == 0
    with pytest.raises(synth.InputError, match="Split the rows by person"):
        synth.evaluate(PAST.filter(~is_held), UNSEEN, holdout=PAST.filter(is_held), **HISTORY)
    mixed = pa.concat_tables([UNSEEN, PAST[:300]])
    result = synth.evaluate(PAST, statements(300, seed=2), holdout=mixed, **HISTORY)
    assert [check.check for check in result.verdict.warnings] == ["shared holdout"]
    assert result.scores.rows.holdout == 100


@pytest.mark.parametrize("has_id", [True, False])
def test_real_values_of_a_fixed_column_are_found_in_any_row(has_id):
    train, holdout, made = (
        table.to_pandas().assign(email=lambda rows: "p" + rows.account.astype(str) + "@mail.com")
        for table in (PAST, UNSEEN, statements(300, seed=2))
    )
    last = made.index[~made.duplicated("account", keep="last")][:30]
    made.loc[last, "email"] = train.email.unique()[:30]
    made["account"] = made.account.astype("Int64").where(has_id | ~made.index.isin(last))
    failures = synth.evaluate(train, made, holdout=holdout, **HISTORY).verdict.failures
    assert ("replayed values", ["email"]) in [(one.check, one.columns) for one in failures]


def test_a_history_with_an_empty_holdout_is_refused_as_unscored():
    assert "each need 10" in repr(synth.evaluate(UNSEEN, UNSEEN, holdout=PAST[:0], **HISTORY))


def test_a_database_is_read_from_a_folder_and_a_copied_table_is_named(tmp_path, caplog):
    real, fresh = shop(200), shop(200, seed=2)
    for name, table in real.items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
    del fresh["products"]
    fresh |= {name: real[name] for name in ("customers", "cards", "orders", "lines")}
    fresh["raw"] = real["customers"]
    fresh["staff"] = fresh["staff"].append_column("seat", real["staff"]["desk"])
    result = synth.evaluate(tmp_path, fresh, holdout=shop(100, seed=1), **SCHEMA)
    assert "copied rows of table 'orders'" in {one.subject for one in result.verdict.failures}
    assert "The table lines" in result._repr_html_()
    unchecked = [line.split(": ")[-1] for line in caplog.messages if "not checked" in line]
    assert unchecked == ["'raw'", "'seat'"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda made: made["orders"], "a dict of tables by name, or a folder"),
        (lambda made: {"customers": made["customers"]}, "synthetic: there is no table 'staff'"),
        (lambda made: made | {"orders": made["orders"].drop(["total"])}, "column 'total'"),
        (lambda made: made | {"lines": made["lines"].drop(["order_id"])}, "column 'order_id'"),
        (lambda made: made | {"products": made["products"].select([1])}, "column 'product_id'"),
        (lambda made: made | {"cards": made["cards"].select([0, 1, 1])}, "'points'"),
    ],
)
def test_what_a_synthetic_database_lacks_is_named(damage, message):
    with pytest.raises(synth.InputError, match=message):
        synth.evaluate(shop(100), damage(shop(100, seed=2)), holdout=shop(50, seed=1), **SCHEMA)
