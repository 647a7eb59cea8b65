import numpy as np
import pyarrow as pa
import pytest

from synth.benchmark.paper_efficacy import paper_efficacy
from synth.benchmark.protocols import PROTOCOLS, attack_types
from synth.errors import InputError


def test_adult_is_split_within_its_training_file():
    table = pa.table({"row": np.arange(48_842), "income": np.zeros(48_842)})
    train, test = PROTOCOLS["adult"].split("adult", table, 0)
    assert (len(train), len(test)) == (22_561, 10_000)
    assert sorted(train["row"].to_pylist() + test["row"].to_pylist()) == list(range(32_561))


def test_census_is_tested_on_its_last_rows():
    protocol, rows = PROTOCOLS["census"], np.arange(100_000)
    table = pa.table(dict.fromkeys(["income", "instance_weight", *protocol.codes], rows))
    train, test = protocol.split("census", table, 0)
    assert "instance_weight" not in train.column_names
    assert test["income"].to_pylist() == list(range(238, 100_000))


def test_another_table_under_a_papers_name_is_refused():
    with pytest.raises(InputError, match="by its path"):
        PROTOCOLS["credit"].split("credit", pa.table({"amount": [1.0] * 50}), 0)


def test_attacks_merge_into_five_types():
    labels = pa.chunked_array([["smurf.", "normal.", "nmap.", "spy.", "perl."]])
    assert attack_types(labels).to_pylist() == ["dos", "normal", "probe", "r2l", "u2r"]


def test_news_is_scored_on_log_shares():
    size = np.random.default_rng(0).uniform(1, 9, 1000)
    table = pa.table({"size": size, "shares": np.exp(size)})
    train, test = PROTOCOLS["news"].split("news", table, 0)
    scores = paper_efficacy(PROTOCOLS["news"], train, test, train, 0)
    assert scores["models/linear"] == pytest.approx(1, abs=1e-4)
    assert scores["r2"] == pytest.approx((scores["models/linear"] + scores["models/mlp"]) / 2)
    assert 0 < scores["clustering"] < 1


def test_f1_is_of_the_rarer_class():
    rich = np.arange(2000) % 5 == 0
    table = pa.table({"job": np.where(rich, "a", "b"), "income": np.where(rich, ">50K", "<=50K")})
    assert paper_efficacy(PROTOCOLS["adult"], table, table, table, 0)["f1"] == 1
    poor = table.filter(~rich)
    assert paper_efficacy(PROTOCOLS["adult"], table, table, poor, 0)["f1"] == 0
