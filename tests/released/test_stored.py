"""What earlier releases stored opens whole. Commit 8baf7a1 wrote `v1`, which never changes."""

import datetime as dt
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from synth.gate import Verdict, judge
from synth.metrics.scorecard import Scorecard
from synth.release.profile import Profile, drift
from synth.release.store import ReleaseFolder
from synth.spec.gate import GatePolicy
from tests.harness import COLUMNS, small_table, whole_release
from tests.shop import statements

V1 = Path(__file__).parent / "v1"


@pytest.fixture
def store(tmp_path):
    shutil.copytree(V1 / "store", tmp_path / "store", symlinks=True)
    return ReleaseFolder(tmp_path / "store", "payments")


def test_a_release_store_opens_whole(store):
    live = whole_release(store)
    assert [release.as_of.day for release in store.releases()] == [1, 2]
    assert live.as_of == dt.date(2026, 1, 2)
    rows = pq.read_table(str(store.data(live)))
    assert (rows.num_rows, rows.column_names) == (live.rows, COLUMNS)


def test_a_release_store_rolls_back(store):
    with store.changing():
        store.roll_back(store.rollback_target(None))
    assert whole_release(store).as_of == dt.date(2026, 1, 1)


def test_a_logged_model_samples(tmp_path):
    import mlflow.pyfunc

    model = mlflow.pyfunc.load_model(shutil.copytree(V1 / "mlflow_run/model", tmp_path / "model"))
    rows = model.predict(None, params={"rows": 50, "seed": 1, "where": ["online=true"]})
    assert (len(rows), list(rows)) == (50, COLUMNS)
    assert rows.online.all()


def test_a_logged_history_samples_by_the_code_that_was_stored_with_it(tmp_path):
    import mlflow.pyfunc

    folder = shutil.copytree(V1.parent / "v2/mlflow_history", tmp_path / "model")
    shutil.copytree(V1.parent / "v2/history", folder / "artifacts/synthesizer")
    rows = mlflow.pyfunc.load_model(folder).predict(None, params={"rows": 20, "seed": 1})
    assert (rows.account.nunique(), list(rows)) == (20, statements().column_names)


def test_a_logged_model_completes_rows_by_the_loader_that_was_stored_with_it(tmp_path):
    import mlflow.pyfunc

    folder = shutil.copytree(V1.parent / "v3/mlflow_fraud", tmp_path / "model")
    shutil.copytree(V1.parent / "v3/fraud", folder / "artifacts/synthesizer")
    model = mlflow.pyfunc.load_model(folder)
    rows = model.predict(None, params={"rows": 5, "seed": 1})
    completed = model.predict(rows.iloc[:, :2])
    assert (completed.shape, completed.iloc[:, :2].equals(rows.iloc[:, :2])) == (rows.shape, True)


def test_the_next_run_reads_what_a_run_logged():
    scores = Scorecard.model_validate_json((V1 / "mlflow_run/scorecard.json").read_text())
    assert judge(scores, GatePolicy(max_dependence_loss=1, max_column_loss=1)).passed
    before = Profile.model_validate_json((V1 / "mlflow_run/source_profile.json").read_text())
    assert drift(before, small_table(seed=1)) == {}


@pytest.mark.parametrize("name", ["passed", "refused"])
def test_a_verdict_that_lists_only_its_failures_opens_whole(name):
    text = (V1.parent / f"v2/verdicts/{name}.json").read_text()
    stored, opened = json.loads(text), Verdict.model_validate_json(text).model_dump(mode="json")
    assert (opened["passed"], opened["checks"]) == (stored["passed"], stored["checks"])
    for part in ("failures", "warnings"):
        for before, now in zip(stored[part], opened[part], strict=True):
            assert before.items() <= now.items()


def test_the_first_releases_verdict_opens():
    failure = {"check": "privacy", "column": None, "value": None, "remedy": "Give a holdout."}
    verdict = Verdict.model_validate({"passed": False, "checks": 9, "failures": [failure]})
    assert "1 of 9 checks failed.\n- privacy: could not be computed" in verdict.explain()
