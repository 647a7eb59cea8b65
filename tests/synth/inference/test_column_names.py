"""Each reader of names takes its words from one vocabulary."""

import numpy as np
import pyarrow as pa
import pytest

from synth.inference import column_names, vocabulary
from synth.inference.roles import assign_roles
from synth.spec.columns import Fake


@pytest.mark.parametrize("holder", sorted(vocabulary.HOLDERS))
def test_any_word_for_an_id_makes_a_holders_column_personal(holder):
    for name in (f"{holder}_{word}" for word in vocabulary.IDS):
        assert column_names.named_as(name) == Fake.CODE, name
        assert column_names.is_named_like_id(name), name
        assert column_names.rules_out_time(name), name


def test_a_code_that_is_not_read_as_an_amount_is_not_interpolated_either():
    for name in ("icd", "cpt", "tract", "diag_1", "appVersion", "booking_ref", "артикул"):
        assert column_names.ends_in_code(name), name
        assert column_names.is_named_like_code(name), name
    assert not any(map(column_names.is_named_like_code, ("phone_calls", "week_number", "")))


def test_a_birth_is_a_time_in_every_language_in_which_it_describes_a_human():
    for name in ("DOB", "Geburtsdatum", "fecha_nacimiento", "出生日期"):
        assert column_names.describe_a_human([name]), name
        assert column_names.is_named_like_time(name), name


@pytest.mark.parametrize("name", ["c1", "zip", "booking_ref"])
def test_a_codes_name_does_not_release_the_repeats_among_distinct_numbers(name):
    numbers = np.random.default_rng(0).lognormal(11, 1, 1000).astype(int)
    numbers[:70] = np.repeat(numbers[:7], 10)
    treatment = assign_roles(pa.table({name: numbers}))[0]
    assert treatment.fake or treatment.avoids_real
