from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.benchmark.cells import Cell, CellStore, run_trial
from synth.benchmark.datasets import find_datasets
from synth.benchmark.leaderboard import leaderboard
from synth.benchmark.trials import plan_trials
from synth.errors import InputError
from synth.metrics.scores import HEADLINE
from synth.spec.benchmark import BenchmarkSpec
from synth.spec.models import MODELS
from tests.shop import statements

COINS = """
variable a { type discrete [ 2 ] { heads, tails }; }
variable b { type discrete [ 2 ] { heads, tails }; }
probability ( a ) { table 0.5, 0.5; }
probability ( b | a ) { (heads) 1, 0; (tails) 0, 1; }
"""


def trials(**keys):
    spec = BenchmarkSpec.parse({"models": ["clbn"]} | keys)
    return plan_trials(spec, find_datasets(spec.tables, spec.data, spec.target))


def write_orders(path, seed=0):
    size = np.random.default_rng(seed).normal(size=600).round(1)
    pq.write_table(pa.table({"size": size, "is_big": size > 0}), path)
    return str(path)


def test_models_on_a_network_of_ones_own(tmp_path):
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks/coins.bif").write_text(COINS)
    planned = trials(data=str(tmp_path), tables=["Coins"], models=["clbn", "independent"])
    rows = leaderboard([run_trial(trial) for trial in planned]).splitlines()
    assert "| real | -0.69 / -0.69 |" in rows
    assert "| clbn | -0.69 / -0.69 |" in rows
    assert any(row.startswith("| independent | -9.") and "/ -1.39" in row for row in rows)


def test_models_on_a_table_of_ones_own(tmp_path):
    write_orders(tmp_path / "adult.parquet")
    (tmp_path / "spec.yaml").write_text("source: adult.parquet\nrelations: false")
    table = str(tmp_path / "spec.yaml")
    planned = trials(tables=[table], target="is_big", models=["clbn", "independent"])
    real, clbn, independent = cells = [run_trial(trial) for trial in planned]
    assert real.scores["efficacy/f1"] > 0.9
    assert clbn.scores["efficacy/f1"] > 0.9 > independent.scores["efficacy/f1"]
    assert "| Passes the gate |  | 1 of 1 | 0 of 1 |" in leaderboard(cells)
    assert "independent, seed 0:\n\n    The gate refused" in leaderboard(cells)
    for name in HEADLINE.keys() & real.scores.keys():
        assert (
            clbn.scores[f"{name}_real"] == independent.scores[f"{name}_real"] == real.scores[name]
        )
    assert "published" not in leaderboard(cells)


def test_a_cell_is_reused_only_for_the_same_data_settings_and_budget(tmp_path):
    table = write_orders(tmp_path / "orders.parquet")

    def key(**keys):
        return trials(tables=[table], **keys)[-1].key

    first = key()
    assert key(models=["CLBN:default"], device="cpu") == first
    others = {key(max_minutes=1), key(seeds=2), key(models=["clbn:bins=5"]), key(target="is_big")}
    write_orders(table, seed=1)
    assert len({first, key(), *others}) == 6


def test_the_stored_format_stands_beside_the_published_figures(tmp_path):
    cell = Cell.model_validate_json(Path(__file__).with_name("cell.json").read_text())
    store = CellStore(str(tmp_path))
    store.put(cell)
    text = leaderboard(store.board(trials(tables=["ring"])))
    assert "| clbn | -1.75 / -1.70 |" in text
    assert "| CTGAN, published | -3.43 / -2.19 |" in text
    assert store.board(trials(tables=["grid"])) == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["clnb"]}, "did you mean 'clbn'"),
        ({"models": ["clbn:paper"]}, "none named 'paper'"),
        ({"models": ["clbn:bin=4"]}, "did you mean 'bins'"),
        ({"models": ["marginals"]}, "set protection.epsilon"),
        ({"tables": ["gird"]}, "did you mean 'grid'"),
        ({"tables": ["asia"]}, "holds asia.bif"),
        ({"data": "no such folder"}, "there is no folder"),
        ({"target": "x"}, "table of your own"),
    ],
)
def test_a_bad_plan_is_refused_before_any_cell(keys, message):
    with pytest.raises(InputError, match=message):
        trials(**keys)


@pytest.mark.parametrize(
    ("keys", "able"),
    [
        ("", set(MODELS) - {"marginals"}),
        ("protection: {epsilon: 1}", {"marginals", "privbn"}),
        ("history: {of: account, order: day}", {"autoregressive"}),
    ],
)
def test_with_no_models_named_all_that_can_learn_the_table_run(tmp_path, keys, able):
    pq.write_table(statements(), tmp_path / "t.parquet")
    (tmp_path / "t.yaml").write_text(f"source: t.parquet\n{keys}")
    planned = trials(models=[], tables=[str(tmp_path / "t.yaml")])
    assert {one.model for one in planned} == {"real", *able}


def test_related_tables_are_scored_by_table_and_by_family(tmp_path):
    pq.write_table(statements(), tmp_path / "t.parquet")
    (tmp_path / "t.yaml").write_text("source: t.parquet\nhistory: {of: account, order: day}")
    [real] = trials(models=["real"], tables=[str(tmp_path / "t.yaml")])
    board = leaderboard([run_trial(real)])
    assert "| Detection AUC (families) | 0." in board
    assert "| Column shape error (rows) | 0." in board


def test_the_private_model_runs_at_its_tables_epsilon(tmp_path):
    write_orders(tmp_path / "t.parquet")
    (tmp_path / "t.yaml").write_text("source: t.parquet\nprotection: {epsilon: 5}")
    real, private = trials(models=["marginals:steps=5:rounds=2"], tables=[str(tmp_path / "t.yaml")])
    assert private.spec.protection.epsilon == 5
    assert run_trial(real).scores.keys() & run_trial(private).scores.keys() >= {"fidelity/shape"}
