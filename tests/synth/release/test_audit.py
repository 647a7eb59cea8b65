import numpy as np
import pyarrow as pa
import pytest

from synth import InputError
from synth.release.audit import Audit, audit
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec
from tests.shop import QUICK, SCHEMA, shop, statements


def table(rows=1500):
    rng = np.random.default_rng(0)
    numbers = {f"x{at}": rng.normal(size=rows).round(4) for at in range(3)}
    return pa.table(numbers | {"town": rng.choice(["a", "b", "c"], rows)})


def test_it_catches_a_model_that_memorises_values():
    result = audit({"rows": table()}, FitSpec(model="independent", protection={"min_rows": 1}))
    assert result.rows.interval[0] > 0.7
    assert result.model is None
    assert set(result.metrics()) == {"audit_rows_auc", "audit_rows_found"}


def test_it_catches_a_model_that_memorises_combinations():
    rng = np.random.default_rng(0)
    codes = pa.table(
        {f"c{at}": rng.choice(list("abcdefghijklmnopqrstuvwxyz0123"), 1250) for at in range(4)}
    )
    assert audit({"rows": codes}, FitSpec(model="clbn")).rows.interval[0] > 0.55


def test_the_default_model_passes_and_reports_its_progress():
    heard = []
    result = audit({"rows": table()}, FitSpec(), on_progress=heard.append)
    assert result.rows.interval[0] < 0.52
    assert result.model.auc < 0.6
    assert (result.members, result.outsiders) == (300, 300)
    fractions = [progress.fraction for progress in heard]
    assert fractions == sorted(fractions)
    assert (fractions[-1], heard[0].step, heard[-1].step) == (1, 1, 4)
    assert Audit.model_validate_json(result.model_dump_json()) == result
    assert f"{result.rows.auc:.3f}" in result.describe()[1]


def test_it_counts_people_and_refuses_too_few():
    rows = table().append_column("who", pa.array(np.arange(1500) // 10))
    with pytest.raises(InputError, match="needs 250 people"):
        audit({"rows": rows}, FitSpec(protection={"person": "who"}))


def with_codes(rows):
    """Nearly every row has its own, so a model that keeps rare values gives away whose they are."""
    return rows.append_column(
        "code", [np.random.default_rng(0).choice(10**4, len(rows)).astype(str)]
    )


@pytest.mark.parametrize("is_public", [True, False])
def test_a_history_is_accused_only_if_its_rare_values_are_kept(is_public):
    columns = {"code": {"role": "category", "public": is_public}, "balance": "drop"}
    keys = {"history": {"of": "account", "order": "day"}, "columns": columns} | QUICK
    result = audit({"rows": with_codes(statements(250))}, DatabaseSpec.parse(keys))
    assert (result.members, result.outsiders, result.model) == (50, 50, None)
    assert result.rows.interval[0] > 0.6 if is_public else result.rows.interval[0] < 0.55


def test_a_leak_in_a_grandchild_table_accuses_its_family():
    tables = {name: SCHEMA["tables"][name] for name in ("products", "orders", "lines")}
    tables["customers"] = {"key": "customer_id"}
    tables["lines"] = tables["lines"] | {"columns": {"code": {"role": "category", "public": True}}}
    real, heard = shop(250), []
    real["customers"] = real["customers"].drop_columns("staff_id")
    real["lines"] = with_codes(real["lines"])
    spec = DatabaseSpec.parse(SCHEMA | {"tables": tables} | QUICK)
    result = audit({name: real[name] for name in tables}, spec, on_progress=heard.append)
    assert result.rows.interval[0] > 0.6
    assert (heard[-1].fraction, heard[-1].step) == (1, 8)
