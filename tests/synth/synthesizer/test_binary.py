"""Binary columns of no known meaning."""

import numpy as np
import pyarrow as pa
import pytest

from synth import InputError, Synthesizer

ROWS = 300


def fitted(table, **keys):
    return Synthesizer(model="independent", **keys).fit(table)


def test_values_are_new_and_of_like_lengths_and_the_owner_is_told(caplog):
    rng = np.random.default_rng(0)
    photos = [rng.bytes(size) for size in rng.integers(2000, 4000, ROWS)]
    photos[:61] = [rng.bytes(90_001)] + [None] * 60
    codes = pa.array([b"\xff" + bytes(divmod(n, 256)) for n in range(ROWS)], pa.binary(3))
    real = pa.table({"photo": photos, "code": codes})
    made = fitted(real).sample(1000, seed=0)
    assert made.schema.equals(real.schema)
    sizes = [len(cell) for cell in made["photo"].drop_null().to_pylist()]
    assert 1500 < min(sizes) < max(sizes) < 4200
    assert 2850 < np.mean(sizes) < 3150
    assert 150 < made["photo"].null_count < 250
    assert len(set(made["code"].to_pylist()) - set(codes.to_pylist())) == 1000
    assert "'photo' is binary, and comes out as random bytes" in caplog.text


def test_a_hash_that_repeats_tells_whose_row_it_is():
    rng = np.random.default_rng(0)
    hashes, who = [rng.bytes(40) for _ in range(60)], np.arange(ROWS) // 5
    real = pa.table({"who": [hashes[n] for n in who], "town": [f"t{min(n, 9)}" for n in who]})
    made = fitted(real, protection={"person": "who"}).sample(ROWS, seed=0)
    assert set(made["town"].to_pylist()) == {"t9", "(other)"}
    assert {len(cell) for cell in made["who"].to_pylist()} == {40}


def test_a_fixed_width_is_kept_with_too_few_rows_to_learn_it():
    real = pa.table({"x": pa.array([b"\xff" * 50] * 2, pa.binary(50))})
    assert fitted(real).sample(5, seed=0).schema.equals(real.schema)


@pytest.mark.parametrize("columns", [{"x": "category"}, {"x": "email"}, {"y": "bytes"}])
def test_bytes_are_for_binary_columns_and_their_only_choice(columns):
    with pytest.raises(InputError, match="binary column"):
        fitted(pa.table({"x": [b"\xff"] * 20, "y": ["a"] * 20}), columns=columns)
