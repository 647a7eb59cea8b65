"""The ledger adds up as OpenDP does, cannot be overspent, and notices damage."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import permutations

import opendp.prelude as dp
import pytest

from synth.privacy.mechanisms import gaussian
from synth.release.ledger import LEDGER, BudgetError, Ledger, total_of
from synth.release.store import ReleaseFolder
from synth.spec.columns import Protection
from synth.spec.privacy import Guarantee

MONTHLY = Guarantee(epsilon=1, lifetime_epsilon=2)
UNITS = {
    "row": {},
    "rows": {"rows_per_person": 10},
    "patient": {"person": "patient", "rows_per_person": 1},
    "household": {"person": "household", "rows_per_person": 1},
}


def charge_all(folder, tries):
    def charge(run):
        with suppress(BudgetError):
            return Ledger(ReleaseFolder(folder, "t")).charge(MONTHLY, str(run))

    with ThreadPoolExecutor(tries) as pool:
        return list(filter(None, pool.map(charge, range(tries))))


@pytest.fixture
def ledger(tmp_path):
    return Ledger(ReleaseFolder(str(tmp_path), "t"))


def test_the_total_is_opendps_own_composition(ledger, monkeypatch):
    entries = [ledger.charge(Guarantee(epsilon=one), "run") for one in (0.5, 1, 1, 3)]
    monkeypatch.setattr("opendp.mod.GLOBAL_FEATURES", {"contrib"})
    whole = dp.c.make_composition([gaussian(e.budget.rho, 1).measurement for e in entries])
    left = 1e-6 - sum(entry.budget.threshold_delta for entry in entries)
    epsilon = dp.c.make_zCDP_to_approxDP(whole).map(1.0).epsilon(left)
    assert total_of(ledger.entries()).epsilon == pytest.approx(epsilon, rel=1e-6)
    assert 3 < epsilon < 5.5


def test_runs_at_once_spend_just_what_was_promised(storage):
    ledger = Ledger(ReleaseFolder(storage, "t"))
    assert "covers 3 more runs" in ledger.coverage(MONTHLY)
    assert len(charge_all(storage, 5)) == len(ledger.entries()) == 3
    assert total_of(ledger.entries()).epsilon <= 2


def test_leaving_the_lifetime_out_of_the_spec_does_not_lift_it(ledger, tmp_path):
    charge_all(str(tmp_path), 3)
    with pytest.raises(BudgetError, match="is spent"):
        ledger.charge(Guarantee(epsilon=1), "run")
    with pytest.raises(BudgetError, match="without epsilon"):
        ledger.check(Guarantee())


def test_a_lifetime_holds_from_its_declaration(ledger, synth, tmp_path):
    ledger.declare(MONTHLY)
    assert "Nothing is spent" in synth("budget", "t", "--out", tmp_path).out
    with pytest.raises(BudgetError, match="without epsilon"):
        ledger.check(Guarantee())
    with pytest.raises(BudgetError, match="is spent"):
        ledger.charge(Guarantee(epsilon=3), "run")


@pytest.mark.parametrize(("first", "second"), list(permutations(UNITS, 2)))
def test_fits_for_different_units_are_not_added_up(ledger, first, second):
    ledger.charge(Protection(epsilon=1, **UNITS[first]), "run")
    other = Protection(epsilon=1, **UNITS[second])
    for refused in (ledger.check, partial(ledger.charge, run_id="run")):
        with pytest.raises(BudgetError, match="cannot be added"):
            refused(other)
    assert "cannot be added" in ledger.coverage(other)
    assert len(ledger.entries()) == 1


def test_one_persons_fits_add_up_whatever_their_caps(ledger):
    first = ledger.charge(Protection(epsilon=1, person=["a", "b"], rows_per_person=1), "run")
    ledger.charge(Protection(epsilon=1, person=["b", "a"], rows_per_person=9), "run")
    assert ledger.claim(first.id).total.rho == 2 * first.budget.rho


@pytest.mark.parametrize(
    "damage", ["cut", "lost entry", "changed cost", "changed unit", "lost lifetime"]
)
def test_a_damaged_ledger_stops_every_run(ledger, tmp_path, damage):
    charge_all(str(tmp_path), 2)
    file = tmp_path / "t" / LEDGER
    written = json.loads(file.read_text())
    if damage == "lost entry":
        written["entries"].pop()
    elif damage == "changed cost":
        written["entries"][0]["budget"]["rho"] /= 10
    elif damage == "changed unit":
        written["entries"][0]["recorded_unit"]["rows"] = 10
    elif damage == "lost lifetime":
        del written["lifetime"]
    file.write_text(json.dumps(written)[: -9 if damage == "cut" else None])
    with pytest.raises(BudgetError, match="is damaged"):
        ledger.check(MONTHLY)
