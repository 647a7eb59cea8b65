"""What the Synthesizer takes and refuses, whichever the model."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth import InputError, NotFittedError, Synthesizer
from tests.synth.quick_fits import fit, present

SAMPLING = """
import sys
import pyarrow.parquet as pq
from tests.synth.quick_fits import fit
for model in ("autoregressive", "ctgan"):
    rows = fit(pq.read_table(sys.argv[1] + "/real"), model).sample(50, seed=1)
    pq.write_table(rows, f"{sys.argv[1]}/{model}")
"""


def test_the_same_seed_gives_the_same_rows_in_another_process(tmp_path, pytestconfig):
    rng = np.random.default_rng(0)
    real = pa.table(
        {
            "word": rng.choice(list("abc"), 200),
            "x": rng.normal(size=200),
            "mail": [f"p{n}@corp.de" for n in range(200)],
            "last_name": ["Xyzzy", "Plugh"] * 100,
        }
    )
    pq.write_table(real, tmp_path / "real")
    subprocess.run(
        [sys.executable, "-c", SAMPLING, tmp_path],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        check=True,
    )
    for model in ("autoregressive", "ctgan"):
        assert fit(real, model).sample(50, seed=1) == pq.read_table(tmp_path / model)


def test_a_data_frame_keeps_its_dtypes_and_loses_an_unnamed_index():
    frame = pd.DataFrame(
        {"n": pd.array([1, None] * 20, "Int32"), "size": pd.Categorical(["S", "L"] * 20)},
        index=np.arange(40) * 3 + np.arange(40) % 2,
    )
    rows = Synthesizer("independent").fit(frame).sample(10).to_pandas()
    assert rows.dtypes.astype(str).to_dict() == {"n": "Int32", "size": "category"}
    assert Synthesizer("independent").fit(frame.rename_axis("id")).schema.names[-1] == "id"


def test_made_up_values_fit_a_narrow_dictionary():
    frame = pd.DataFrame({"mail": pd.Categorical([f"p{n}@corp.de" for n in range(50)] * 9)})
    rows = Synthesizer("independent").fit(frame).sample(1000, seed=0)
    assert rows.schema.field("mail").type.index_type == pa.int8()
    assert len({mail for mail in present(rows, "mail") if "@example." in mail}) > 100


def test_only_the_default_model_learns_a_list_column():
    table = pa.table({"n": np.arange(200) % 4, "tags": [["a", "b"], []] * 100})
    with pytest.raises(InputError, match=r"list columns \('tags'\), not clbn"):
        Synthesizer("clbn").fit(table)
    rows = Synthesizer(options={"steps": 5}).fit(table).sample(50, seed=0, where="n=2")
    assert (rows.schema, rows["n"].to_pylist()) == (table.schema, [2] * 50)


def test_a_type_that_cannot_be_synthesized_is_refused_by_name_until_dropped():
    table = pa.table({"n": [1], "odd": [pa.MonthDayNano([1, 2, 3])]})
    with pytest.raises(InputError, match=r"'odd' \(month_day.*columns: {'odd': drop}"):
        fit(table)
    assert fit(table, columns={"odd": "drop"}).schema.names == ["n"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pa.table({"n": pa.array([], pa.int8())}), "has no rows"),
        (pa.table([[1], [2]], names=["n", "n"]), "has two columns 'n'"),
        (pa.table({f"c{at}": [1] for at in range(1001)}), "1,001 columns, and the limit is 1,000"),
        (pd.DataFrame({"mixed": [1, "Zq7marker"]}), r"^[^Z]*column mixed[^Z]*$"),
        ([1, 2], "Expected a pandas or Polars DataFrame"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        Synthesizer().fit(table)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "ctgann"}, "did you mean 'ctgan'"),
        ({"options": {"widht": 8}}, "did you mean 'width'"),
        ({"preset": "paper"}, "autoregressive has none named 'paper'"),
        ({"columns": {"N": "drop"}}, "the table has no 'N'; did you mean 'n'"),
        ({"columns": {"n": "drop"}}, "no column to synthesize"),
        ({"columns": {"n": "time"}}, "has type int64, so it cannot be time"),
        ({"device": "cuda:99"}, "not available on this machine"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(keys, message):
    with pytest.raises(InputError, match=message):
        Synthesizer(**keys).fit(pa.table({"n": [1, 2]}))


def test_bad_requests_are_refused():
    with pytest.raises(NotFittedError):
        Synthesizer().sample(1)
    fitted = fit({"n": [1, 2] * 9})
    for request in ({"rows": -1}, {"rows": 1.5}, {"rows": 1, "shard": (0, 2)}):
        with pytest.raises(InputError):
            fitted.sample_blocks(**request)


@pytest.mark.parametrize("model", ["autoregressive", "ctgan"])
def test_many_codes_cost_a_bounded_network_and_still_come_out(model, tmp_path):
    codes = np.array([f"K{n}" for n in range(20_000)]).repeat(5)
    fitted = fit({"code": codes, "flag": np.arange(len(codes)) % 2}, model, steps=2)
    fitted.save(tmp_path)
    assert (tmp_path / "weights.safetensors").stat().st_size < 200_000
    made = set(present(fitted.sample(5000, seed=0), "code"))
    assert made <= set(codes)
    assert len(made) > 3000


def test_instants_on_a_grid_that_ignores_the_clock_stay_on_it():
    ticks = pa.array(1_700_000_000_000 + 77_777 * np.arange(1000), pa.timestamp("ms"))
    made = fit({"at": ticks}).sample(500, seed=0)["at"].cast(pa.int64()).to_numpy()
    assert set((made - 1_700_000_000_000) % 77_777) == {0}
    assert len(set(made)) > 450
