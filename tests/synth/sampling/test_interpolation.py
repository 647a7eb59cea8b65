import numpy as np
import pyarrow as pa
import pytest

from synth import Synthesizer
from synth.errors import InputError

AMOUNTS = np.random.default_rng(0).normal(100, 10, 300)
TABLE = pa.table({"amount": AMOUNTS, "kind": ["a", "b", "c"] * 100})


@pytest.fixture(scope="module")
def model():
    return Synthesizer("octgan", epochs=2, device="cpu").fit(TABLE)


def test_a_finer_path_passes_through_the_same_rows(model):
    coarse, fine = model.interpolate(3, seed=1), model.interpolate(101, seed=1)
    assert fine.schema == TABLE.schema
    assert coarse["kind"] == fine["kind"].take([0, 50, 100])
    np.testing.assert_allclose(coarse["amount"], fine["amount"].take([0, 50, 100]), rtol=1e-4)
    assert model.interpolate(3, seed=2) != coarse


@pytest.mark.parametrize("rows", [1, 2.5, 10**6])
def test_a_length_out_of_range_is_refused(model, rows):
    with pytest.raises(InputError, match="from 2 to 10,000 rows"):
        model.interpolate(rows)


def test_a_model_without_noise_vectors_says_so():
    with pytest.raises(InputError, match="Only ctgan and octgan"):
        Synthesizer("independent").fit(TABLE).interpolate(5)
