import pytest

import synth
from synth.metrics.scorecard import score
from tests.synth.gate.tables import FRESH, HOLDOUT, TRAIN

TABLES = TRAIN[:300], FRESH[:300], HOLDOUT[:100]


def test_frames_are_evaluated_and_scored():
    train, fresh, holdout = (table.to_pandas() for table in TABLES)
    result = synth.evaluate(train, fresh, holdout=holdout)
    assert result.passed
    assert result.metrics() == score(train, holdout, fresh).metrics()
    assert "<svg" in result._repr_html_()


@pytest.mark.parametrize("odd", range(3))
def test_csv_files_are_typed_alike(tmp_path, odd):
    files = [tmp_path / f"{at}.csv" for at in range(3)]
    for at, table in enumerate(TABLES):
        codes = ["00501" if (at, row) == (odd, 0) else 10115 + row % 3 for row in range(len(table))]
        table.to_pandas().assign(zip=codes).to_csv(files[at], index=False)
    assert synth.evaluate(files[0], files[1], holdout=files[2]).passed


def test_a_copy_is_refused_and_says_why():
    result = synth.evaluate(TABLES[0], TABLES[0], holdout=TABLES[2])
    assert not result.passed
    assert "copied rows" in repr(result)
    assert "copied rows" in result._repr_html_()


@pytest.mark.parametrize(
    ("keys", "message"),
    [({}, "Give holdout="), ({"holdout": HOLDOUT, "gate": {"max_copys": 0}}, "max_copies")],
)
def test_bad_arguments_are_named(keys, message):
    with pytest.raises(synth.InputError, match=message):
        synth.evaluate(TRAIN, FRESH, **keys)
