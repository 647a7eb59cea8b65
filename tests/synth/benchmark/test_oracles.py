import math

import numpy as np
import pyarrow as pa
import pytest

from synth.benchmark.bif import parse_bif, read_bif
from synth.benchmark.mixtures import MIXTURES
from synth.errors import InputError

LAWN = """
network lawn { property "a; {note}"; }
// The child comes first, and its states look like code.
variable wet { type discrete [ 3 ] { <5, 5-12, >=12/day }; property position = (1, 2); }
variable rain { type discrete [ 2 ] { yes, no }; }
/* probability ( rain ) { table 1, 0; } */
probability ( wet | rain ) {
  (no) 1.0, 0.0, 0.0;
  (yes) 0.0, 0.5, 5e-1;
}
probability ( rain ) { table 0.2, 0.8; }
"""
WET_ROWS = "(no) 1.0, 0.0, 0.0;\n  (yes) 0.0, 0.5, 5e-1;"
ENTROPY = -(0.8 * math.log(0.8) + 0.2 * math.log(0.1))


def draws(oracle, rows=10_000):
    rng = np.random.default_rng(0)
    return oracle.sample(rows, rng), oracle.sample(rows, rng)


def test_real_rows_of_a_network_score_its_entropy():
    network = parse_bif(LAWN)
    train, test = draws(network)
    assert train.column_names == ["wet", "rain"]
    assert network.fitness(train, test, 0) == pytest.approx(
        {"lsyn": -ENTROPY, "ltest": -ENTROPY}, abs=0.03
    )


def test_collapse_flatters_lsyn_and_ruins_ltest():
    network = parse_bif(LAWN)
    scores = network.fitness(pa.table({"wet": ["<5"], "rain": ["no"]}), draws(network)[1], 0)
    assert scores["lsyn"] == pytest.approx(math.log(0.8))
    assert scores["ltest"] == pytest.approx(0.2 * math.log(1e-8), abs=0.2)


@pytest.mark.parametrize("wet", ["5-12", "(other)", None])
def test_an_impossible_row_scores_the_floor(wet):
    row = pa.table({"wet": pa.array([wet], "string"), "rain": ["no"]})
    assert parse_bif(LAWN).mean_log_likelihood(row) == pytest.approx(math.log(1e-8))


@pytest.mark.parametrize("entries", ["table 0 1 .5 0 .5 0;", "(no) 1, 0, 0; default 0, .5, .5;"])
def test_other_spellings_of_a_table(entries, tmp_path):
    text = LAWN.replace(WET_ROWS, entries).replace("wet | rain", '"wet" "rain"')
    (tmp_path / "lawn.bif").write_text(text, encoding="utf-8-sig", newline="\r\n")
    table = read_bif(str(tmp_path / "lawn.bif")).nodes["wet"].table
    assert table.tolist() == [[0, 0.5, 0.5], [1, 0, 0]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (LAWN, "a,b\n1,2", "declares no discrete variable"),
        ("wet | rain", "wet | snow", "'snow' is used but not declared"),
        ("(no) 1.0, 0.0, 0.0;", "", "'wet' are wrong: each state"),
        ("0.2, 0.8", "0.2, 0.9", "'rain' are wrong: each state"),
        ("(no) 1.0, 0.0, 0.0;", "(no) 1.0, 0.0;", "'wet' are wrong"),
        ("(no)", "(maybe)", "maybe.* is not a state"),
        ("probability ( rain ) { table 0.2, 0.8; }", "", "'rain' has no probabilities"),
        ("( rain ) { table 0.2,", "( rain | wet ) { default 0.2,", "cycle"),
    ],
)
def test_a_bad_network_is_refused_with_its_cause(old, new, cause, tmp_path):
    (tmp_path / "bad.bif").write_text(LAWN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_bif(str(tmp_path / "bad.bif"))


@pytest.mark.parametrize(("name", "published"), [("grid", -3.06), ("gridr", -3.06), ("ring", -1.7)])
def test_real_rows_of_a_mixture_score_as_published(name, published):
    scores = MIXTURES[name].fitness(*draws(MIXTURES[name]), seed=0)
    assert scores == pytest.approx({"lsyn": published, "ltest": published}, abs=0.05)


def test_a_lost_mode_shows_in_ltest_alone():
    train, test = draws(MIXTURES["grid"], 3000)
    scores = MIXTURES["grid"].fitness(train.filter(train["x"].to_numpy() < 3), test, 0)
    assert scores["lsyn"] > -3.2
    assert scores["ltest"] < -5
