"""Made-up values group, vary and agree as the real ones do, and give none of them away."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth.sampling import sampler
from tests.synth.inference.people.tables import IDS, faked
from tests.synth.parts import sample_of_part
from tests.synth.quick_fits import fit, present, stored_text


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("rows", [300, 375, 3000])
def test_a_few_groups_stay_as_few(rows, rng):
    managers = np.where(rng.random(300) < 0.03, np.nan, rng.integers(1, 24, 300))
    made = fit(pd.DataFrame({"ManagerID": managers})).sample(rows, seed=0)
    assert len(set(present(made, "ManagerID")) - set(managers)) == 23


@pytest.mark.parametrize("kind", ["random integers", "UUIDs", "codes", "Cyrillic names"])
@pytest.mark.parametrize("times", [1, 2.5])
def test_many_groups_keep_their_sizes_across_shards(kind, times, rng, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_BLOCK_ROWS", 700)
    real = np.repeat(IDS[kind](rng, 600), [1] * 400 + [8] * 200)
    fitted, rows = fit({"customer_id": real}), int(2000 * times)
    blocks = [b for at in range(2) for b in fitted.sample_blocks(rows, seed=1, shard=(at, 2))]
    sizes = pd.Series(present(pa.concat_tables(blocks), "customer_id")).value_counts()
    assert (sizes == 1).sum() == pytest.approx(400 * times, rel=0.05)
    assert (sizes == 8).sum() == pytest.approx(200 * times, rel=0.05)
    assert not set(sizes.index) & set(real)


def test_one_groups_size_is_not_stored(tmp_path):
    real = np.repeat(np.arange(200), [777] + [3] * 199)
    assert not re.search(r'"sizes":\[[^]]*777', stored_text(fit({"user": real}), tmp_path))


@pytest.mark.parametrize("layout", [int, "C{:05}".format, "u{}@example.com".format])
def test_no_made_up_id_equals_one_of_the_holdout(layout, rng):
    whole = pa.table({"user_id": [layout(n) for n in 10_000 + rng.choice(90_000, 9000, False)]})
    made = sample_of_part(whole, 3000)
    assert not set(present(made, "user_id")) & set(present(whole, "user_id"))


@pytest.mark.parametrize("own", [8, 150, 700])
def test_one_persons_text_is_not_the_shape_of_a_code(own, rng, tmp_path):
    codes = [f"INV-{n:06}" for n in rng.choice(10**6, 2000, replace=False)]
    codes[:own], codes[-1] = [f"Zqmark.Clinic_{n:03}" for n in range(own)], codes[-2]
    fitted = fit({"reference": codes})
    made = present(fitted.sample(2000, seed=0), "reference")
    assert not [code for code in made if "Zqm" in code]
    assert '"Z","q"' not in stored_text(fitted, tmp_path)
    assert sum(code.startswith("INV-") for code in made) > 1200


def test_a_prefix_that_the_whole_column_has_is_kept():
    made = fit({"c1": [f"customer_{n}" for n in range(1500)] + ["customer_0"]}).sample(500, seed=0)
    assert all(code.startswith("customer_") for code in present(made, "c1"))


@pytest.mark.parametrize(
    ("locale", "script"),
    [("en_US", "[a-z]"), ("uk_UA", "[а-я]"), ("zh_CN", "[一-龥]"), ("ko_KR", "[가-힣]")],  # noqa: RUF001
)
def test_names_are_made_up_in_their_own_script(locale, script):
    real = list(dict.fromkeys(faked(locale, "name", 400)))
    made = present(fit({"c1": real}).sample(len(real), seed=0), "c1")
    assert all(re.search(script, name) for name in made)
    assert len(set(made) - set(real)) > 0.9 * len(real)
    assert not set(made) & set(real)


def test_a_stray_word_among_numeric_ids_does_not_put_letters_in_the_others():
    ids = [str(n) for n in np.random.default_rng(0).choice(9000, 300, replace=False) + 1000]
    model = fit({"ticket": ["LINE", *ids], "n": [0, 1] * 150 + [0]}, columns={"ticket": "code"})
    assert all(map(str.isdigit, model.sample(200, seed=0)["ticket"].to_pylist()))


def spelt(layout, rng):
    alphabets = {"9": "0123456789", "A": "ABCDEFGHJKLMNPQRSTUVWXYZ", "x": "0123456789abcdef"}
    return "".join(rng.choice(list(alphabets[mark])) for mark in layout)


def layouts_made_from(codes):
    model = fit({"c1": codes, "n": [0, 1] * (len(codes) // 2)}, columns={"c1": "code"})
    made = present(model.sample(len(codes), seed=0), "c1")
    return pd.Series(made).str.replace("[A-Za-z]", "A", regex=True).replace(r"\d", "9", regex=True)


def test_repeated_codes_of_a_few_layouts_keep_them_and_their_shares(rng):
    shares = {"AA999AA": 0.6, "AA99999": 0.3, "A9AAA99": 0.1}
    layouts = rng.choice(list(shares), 2000, p=list(shares.values()))
    made = layouts_made_from([spelt(layout, rng) for layout in layouts] * 2)
    assert made.value_counts(normalize=True).to_dict() == pytest.approx(shares, abs=0.04)


def test_unique_codes_of_a_few_layouts_take_the_commonest(rng):
    codes = [spelt(layout, rng) for layout in ["AA999AA"] * 1400 + ["A9AAA99"] * 600]
    assert set(layouts_made_from(codes)) == {"AA999AA"}


def test_hexadecimal_codes_take_any_layout(rng):
    assert layouts_made_from([spelt("x" * 8, rng) for _ in range(2000)]).nunique() > 200
