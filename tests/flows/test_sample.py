"""More rows from the live model enter the consumers' folder only once they are checked."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from prefect_synth import GateRefusedError, SourceInvalidError, release, sample
from prefect_synth.tasks.tracking.record import Record
from synth import InputError
from synth.gate import Question, State
from synth.release.ledger import BudgetError, Ledger
from synth.spec.columns import Protection
from synth.synthesizer.engine import Engine
from tests.harness import Project, small_table
from tests.shop import SCHEMA, shop, statements


def samples(project):
    return [child.name for child in (project.folder.location / "samples").children()]


def keys(project, **changes):
    return (
        json.loads(project.spec.read_text()) | {"out": str(project.spec.parent / "out")} | changes
    )


def refused(project, error, *request, match=None, **changes):
    before = samples(project)
    with pytest.raises(error, match=match) as refusal:
        sample(keys(project, **changes), *request)
    assert (samples(project), project.real_rows_left()) == (before, [])
    return refusal.value


def judged(verdict):
    return {check.question for check in verdict.results if check.is_judged}


def expecting(kind, **kwargs):
    return {"expectations": {"output": [{"type": f"expect_{kind}", "kwargs": kwargs}]}}


@pytest.fixture(scope="module")
def live(prefect_server, tmp_path_factory):
    """Released with a seed and a holdout of its own, as a run's form or flags can give."""
    project = Project(tmp_path_factory.mktemp("live"), "sampled")
    release(keys(project, seed=7, holdout=0.3))
    return project


@pytest.fixture
def learned(monkeypatch):
    """The tables that the last model was trained on."""
    seen, train = {}, Engine.train

    def training(self, tables, **options):
        seen.update(tables)
        return train(self, tables, **options)

    monkeypatch.setattr(Engine, "train", training)
    return seen


@pytest.fixture
def memorising(monkeypatch, learned):
    """Has the live model give back the rows that it learned from, under its own made-up keys."""
    blocks = Engine.sample_blocks

    def copies(self, rows, *, where=(), **options):
        real = learned["rows"].filter(self.meets(learned, where))
        for block in (tables["rows"] for tables in blocks(self, rows, where=where, **options)):
            copied = real.take(np.arange(len(block)) % len(real))
            yield {"rows": copied.set_column(0, block.field(0), block[0]).cast(block.schema)}

    return lambda: monkeypatch.setattr(Engine, "sample_blocks", copies)


@pytest.mark.parametrize(
    ("rows", "where"),
    [(1, []), (20, ["online=true"]), (1200, []), (3, ["customer_age=40", "merchant_kind=fuel"])],
)
def test_a_sound_sample_of_any_size_passes_the_leak_checks(live, rows, where):
    more = sample(live.spec, rows, where, seed=1)
    assert len(pq.read_table(more.location)) == more.rows == rows
    assert {Question.COPIED_ROWS, Question.REPLAYED_VALUES} <= judged(more.verdict)
    assert all(question.topic.is_leak for question in judged(more.verdict))
    stored = f"samples/{Path(more.location).stem}/verdict.json"
    assert json.loads(Record(run_id=more.mlflow_run_id).read_text(stored))["passed"]
    assert live.real_rows_left() == []


def test_the_same_seed_gives_the_same_file(live):
    first, second = (Path(sample(live.spec, 5, seed=3).location).read_bytes() for _ in range(2))
    assert first == second


def test_a_model_that_copies_is_refused_however_few_rows_are_asked_for(project, memorising):
    release(keys(project, seed=7))
    memorising()
    for request in [(1,), (20,), (20, "online=true"), (2, ["online=true", "customer_age>=60"])]:
        failures = refused(project, GateRefusedError, *request).verdict.failures
        assert {Question.COPIED_ROWS, Question.NEAR_COPIES} & {one.question for one in failures}


def test_a_part_of_the_table_is_judged_beside_the_real_rows_of_that_part(project):
    """Among the few paid rows, a fresh one often lies next to one real row. Elsewhere none does."""
    rng = np.random.default_rng(0)
    is_paid = rng.random(3000) < 0.15
    project.write(pa.table({"paid": is_paid, "fee": is_paid * rng.uniform(10, 90, 3000).round(4)}))
    project.configure(model="clbn", gate={})
    release(project.spec)
    assert sample(project.spec, 200, "paid=true", seed=1).verdict.passed


def test_a_source_that_has_changed_is_refused_until_it_is_released(project):
    release(project.spec)
    project.write(small_table()[1:])
    refused(project, SourceInvalidError, 20, match="source has changed since release")
    release(project.spec)
    assert sample(project.spec, 20).rows == 20


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model": "marginals", "protection": {"epsilon": 1}}, "protection.epsilon"),
        ({"protection": {"min_rows": 20}}, "protection.min_rows"),
        ({"protection": {"person": "payment_id"}}, "protection.person"),
        ({"columns": {"customer_age": "drop"}}, "columns"),
    ],
)
def test_a_model_with_other_protection_than_the_spec_asks_for_is_refused(live, changes, named):
    refused(live, InputError, 20, match=f"not fitted with the spec's {named}", **changes)


def test_a_model_of_older_protection_or_under_a_lifetime_budget_is_refused(project):
    made = release(project.spec).release
    manifest = project.folder.location / made.release_id / "manifest.json"
    made.model_copy(update={"protection_version": made.protection_version - 1}).write(manifest)
    refused(project, InputError, 20, match="weaker protection")
    made.write(manifest)
    Ledger(project.folder).charge(Protection(epsilon=1, lifetime_epsilon=2), "a refused run")
    refused(project, BudgetError, 20, match="lifetime budget")


def test_only_the_expectations_that_hold_row_by_row_apply(live):
    young = {"column": "customer_age", "max_value": 30}
    each = expecting("column_values_to_be_between", **young)
    refused(live, GateRefusedError, 5, "customer_age>40", match="failed in 5 rows", **each)
    refused(live, InputError, 5, match="unknown type", **expecting("column_valeus_to_be_null"))
    of_many = [
        expecting("column_values_to_be_between", **young, mostly=0.1),
        expecting("column_mean_to_be_between", **young),
        expecting("table_row_count_to_equal", value=400),
    ]
    own = {"output": [one["expectations"]["output"][0] for one in of_many]}
    assert sample(keys(live, expectations=own), 5, "customer_age>40").rows == 5


def test_a_bad_condition_is_refused_before_the_source_is_read(live):
    refused(live, InputError, 5, "agee>40", match="no column 'agee'", source="nowhere.parquet")


def test_under_epsilon_no_real_row_decides_whether_a_sample_appears(project):
    options = {"components": 4, "steps": 2, "rounds": 1}
    project.write(small_table(rows=3000).select(["merchant_kind", "online"]))
    project.configure(model="marginals", options=options, protection={"epsilon": 8})
    card = Path(release(project.spec).location).with_name("card.html").read_text()
    assert "<code>max_column_loss</code> is switched off" in card
    spent = Ledger(project.folder).entries()
    verdict = sample(project.spec, 20, "online=true").verdict
    assert {check.state for check in verdict.results} == {State.NOT_RUN}
    assert Ledger(project.folder).entries() == spent
    refused(project, InputError, 20, match="protection.epsilon", protection={"epsilon": 1})
    project.write(small_table(rows=2999).select(["merchant_kind", "online"]))
    refused(project, SourceInvalidError, 20)


@pytest.mark.slow
def test_a_history_is_checked_as_families(project, monkeypatch, learned):
    project.write(real := statements())
    project.configure(model="autoregressive", gate={}, history={"of": "account", "order": "day"})
    release(project.spec)
    for people, where in ((1, []), (20, ["region=east"])):
        more = sample(project.spec, people, where, seed=1)
        rows = pq.read_table(more.location)
        assert len(rows["account"].unique()) == people
        assert Question.COPIED_FAMILIES in judged(more.verdict)
    assert rows["region"].unique().to_pylist() == ["east"]
    refused(project, InputError, 5, "mood=calm", match="'mood'")

    def copies(self, roots, *, where=(), **options):
        rows = learned["rows"].filter(pc.field("region") == "east") if where else learned["rows"]
        accounts = rows["account"].to_numpy()
        renamed = rows.set_column(0, real.field(0), pa.array(accounts + 10**6))
        yield {"rows": renamed.filter(np.isin(accounts, np.unique(accounts)[:roots]))}

    monkeypatch.setattr(Engine, "sample_blocks", copies)
    for where in ([], ["region=east"]):
        failures = refused(project, GateRefusedError, 1, where).verdict.failures
        assert Question.COPIED_FAMILIES in {check.question for check in failures}


@pytest.mark.slow
def test_a_database_is_sampled_into_a_folder_whose_keys_join(project, tmp_path):
    (tmp_path / "shop").mkdir()
    for name, table in shop().items():
        pq.write_table(table, tmp_path / "shop" / f"{name}.parquet")
    project.configure(model="autoregressive", gate={}, source=str(tmp_path / "shop"), **SCHEMA)
    release(project.spec)
    for count, where in ((1, []), (12, ["tier=gold"])):
        more = sample(project.spec, count, where, seed=2)
        tables = {one.name: pq.read_table(one) for one in Path(more.location).iterdir()}
        assert (set(tables), len(tables["customers"])) == (set(SCHEMA["tables"]), count)
        buyers = set(tables["orders"]["customer_id"].drop_null().to_pylist())
        assert buyers <= set(tables["customers"]["customer_id"].to_pylist())
        assert Question.COPIED_FAMILIES in judged(more.verdict)
    assert tables["customers"]["tier"].to_pylist() == ["gold"] * 12


def test_the_commands_that_check_nothing_write_nowhere_in_a_store(synth, live):
    assert synth("fit", live.source, "model", "--model", "independent").status == 0
    inside = live.folder.location / "samples"
    for command in (
        ["sample", "model", inside / "a.parquet", "--rows", 5],
        ["fit", live.source, inside],
    ):
        outcome = synth(*command)
        assert (outcome.status, "only what the gate has passed" in outcome.error) == (2, True)
