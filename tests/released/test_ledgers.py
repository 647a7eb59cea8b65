"""Each version of `ledger.json` still counts. Version 1 came with version 2 of the models."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from synth.release.ledger import LEDGER, BudgetError, Ledger
from synth.release.store import ReleaseFolder
from synth.spec.columns import Protection

HERE = Path(__file__).parent
FILES = {1: HERE / "v2" / LEDGER, 2: HERE / "ledgers/v2.json"}
BY_ROW = {"epsilon": 1}
BY_PATIENT = {"epsilon": 1, "person": "patient", "rows_per_person": 1}


def opened(version, out):
    (out / "t").mkdir()
    shutil.copy(FILES[version], out / "t" / LEDGER)
    return Ledger(ReleaseFolder(str(out), "t"))


@pytest.mark.parametrize(("version", "keys"), [(1, BY_ROW), (2, BY_PATIENT)])
def test_a_ledger_still_counts(tmp_path, version, keys):
    ledger, protection = opened(version, tmp_path), Protection(**keys)
    assert "covers 1 more run " in ledger.coverage(protection)
    before = ledger.entries()
    assert ledger.claim(ledger.charge(protection, "third").id).total.fits == 3
    assert ledger.entries()[:2] == before
    with pytest.raises(BudgetError, match="is spent"):
        ledger.charge(protection, "fourth")


def test_version_1_protected_a_person_only_on_the_owners_word(tmp_path, synth):
    ledger, spec = opened(1, tmp_path), tmp_path / "t.yaml"
    with pytest.raises(BudgetError, match="--confirm-person"):
        ledger.charge(Protection(**BY_PATIENT), "third")
    keys = {"source": "t.parquet", "name": "t", "out": str(tmp_path), "protection": BY_PATIENT}
    spec.write_text(json.dumps(keys))
    told = synth("budget", spec, "--confirm-person").out
    assert ("for one person by 'patient'" in told, "covers 1 more run " in told) == (True, True)
    with pytest.raises(BudgetError, match="cannot be added"):
        ledger.check(Protection(**BY_ROW))


def test_a_confirmation_overrules_no_recorded_unit(tmp_path):
    ledger = opened(1, tmp_path)
    ledger.charge(Protection(**BY_ROW), "third")
    before = ledger.entries()
    with pytest.raises(BudgetError, match="protected one row"):
        ledger.confirm_person(Protection(**BY_PATIENT))
    assert ledger.entries() == before


@pytest.mark.parametrize("share_of_rho", [1, 0.1, 0.001])
def test_the_deltas_of_version_1_are_counted_in_full(tmp_path, share_of_rho):
    stated = json.loads(FILES[1].read_text())["entries"][0]["budget"]
    deviation, noise = (2 * share_of_rho * stated["rho"]) ** -0.5, np.arange(-9999, 10_000)
    chances = norm.pdf(noise / deviation)
    is_told = noise >= deviation * norm.isf(stated["threshold_delta"])
    true_delta = chances[is_told].sum() / chances.sum()
    counted = opened(1, tmp_path).entries()[0].budget.threshold_delta
    assert true_delta <= counted < 4 * stated["threshold_delta"]
