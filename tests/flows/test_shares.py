"""Rebalanced releases, through the whole flow."""

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from prefect_synth import release
from prefect_synth.tasks.tracking.record import REPORT, Record
from synth import InputError
from synth.release.ledger import Ledger
from tests.harness import small_table
from tests.shop import SCHEMA, shop

pytestmark = pytest.mark.slow
PAYMENTS = small_table(rows=1100)


def released(project, column, value, table=""):
    """The new release, and the share of its rows that have the value."""
    release(project.spec)
    live = project.folder.live()
    values = pq.read_table(f"{project.folder.data(live).path}/{table}")[column]
    return live, pc.mean(pc.equal(values, value)).as_py()


def test_shares_are_carried_forward_until_they_change(project):
    project.write(PAYMENTS[:1000])
    project.configure(model="autoregressive", gate={}, shares={"merchant_kind": {"fuel": 0.5}})
    first, share = released(project, "merchant_kind", "fuel")
    assert (share, first.shares) == (0.5, {"merchant_kind": {"fuel": 0.5}})
    card = (project.folder.location / first.release_id / "card.html").read().decode()
    for page in (card, Record(run_id=first.mlflow_run_id).read_text(REPORT)):
        assert "The shares are not the source's" in page
        assert "merchant_kind is fuel in 50%" in page

    project.write(PAYMENTS)
    second, share = released(project, "merchant_kind", "fuel")
    assert (second.previous, second.rows) == (first.release_id, 1100)
    added = pq.read_table(
        (project.folder.location / second.release_id / "changes/added.parquet").path
    )
    assert pc.mean(pc.equal(added["merchant_kind"], "fuel")).as_py() > 0.3
    assert share == pytest.approx(0.5, abs=0.03)

    project.configure(shares={})
    third, share = released(project, "merchant_kind", "fuel")
    assert (third.previous, third.shares) == (None, None)
    assert share < 0.2


def test_other_shares_cost_no_more_budget_and_impossible_ones_cost_none(project):
    project.write(PAYMENTS.select(["merchant_kind", "online"]))
    options = {"components": 16, "steps": 10, "rounds": 5}
    project.configure(model="marginals", options=options, protection={"epsilon": 6})
    project.configure(shares={"merchant_kind": {"gold": 0.5}})
    with pytest.raises(InputError, match="no such value"):
        release(project.spec)
    assert not Ledger(project.folder).entries()
    for wanted in (0.5, 0.6):
        project.configure(shares={"online": {"true": wanted}})
        assert released(project, "online", True)[1] == pytest.approx(wanted, abs=0.001)
    assert len(Ledger(project.folder).entries()) == 1


def test_a_database_is_rebalanced_by_its_root_as_it_grows(project, tmp_path):
    whole = shop(500)
    (tmp_path / "shop").mkdir()
    project.configure(model="autoregressive", gate={}, source=str(tmp_path / "shop"), **SCHEMA)
    project.configure(shares={"tier": {"gold": 0.6}})
    for people in (430, 500):
        tables = whole | {"customers": whole["customers"][:people]}
        for name, parent, key in [
            ("cards", "customers", "customer_id"),
            ("orders", "customers", "customer_id"),
            ("lines", "orders", "order_id"),
        ]:
            tables[name] = whole[name].filter(pc.is_in(whole[name][key], tables[parent][key]))
        for name, table in tables.items():
            pq.write_table(table, tmp_path / "shop" / f"{name}.parquet")
        live, share = released(project, "tier", "gold", "customers")
        assert share == pytest.approx(0.6, abs=0.05)
    assert live.previous
