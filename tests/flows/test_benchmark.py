import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefect_synth.tasks.tracking.record import SCORECARD, Record, client
from synth.metrics.scores import read_scorecard

pytestmark = pytest.mark.usefixtures("prefect_server")
ARGUMENTS = ("benchmark", "--tables", "ring", "--out", "results", "--models")


def cells(folder):
    stored = (json.loads(path.read_text()) for path in folder.glob("results/cells/*.json"))
    return {(cell["dataset"], cell["model"]): cell for cell in stored}


def test_a_benchmark_is_logged_and_resumes(synth, tmp_path):
    first = synth(*ARGUMENTS, "clbn")
    assert first.status == 0, first.error
    assert "Ran 2 cells and reused 0" in first.out
    before = cells(tmp_path)
    run = client().get_run(before["ring", "clbn"]["run_id"]).data
    assert run.metrics["likelihood/ltest"] == pytest.approx(-1.7, abs=0.1)
    assert run.params["options.bins"] == "30"

    second = synth(*ARGUMENTS, "clbn,clbn:bins=4")
    assert "Ran 1 cells and reused 2" in second.out
    assert before.items() < cells(tmp_path).items()
    board = (tmp_path / "results/leaderboard.md").read_text()
    assert "| clbn:bins=4 |" in board
    assert "| Real rows, published | -1.70 / -1.70 |" in board
    assert (tmp_path / "results/gaussians.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_table_gets_the_figures_and_the_verdict_of_its_release(synth, project, tmp_path):
    project.configure(seed=3, target="online")
    assert synth("release", project.spec).status == 0
    asked = ["--tables", project.spec, "--models", "independent", "--out", "results"]
    assert synth("benchmark", *asked).status == 0
    scores = cells(tmp_path)[project.name, "independent"]["scores"]
    card = read_scorecard(Record(run_id=project.folder.live().mlflow_run_id).read_text(SCORECARD))
    assert scores == pytest.approx(card.metrics() | {"gate/passed": 1})


def test_a_failed_cell_does_not_stop_the_others(synth, tmp_path):
    pq.write_table(pa.table({"flag": [True, False] * 6}), tmp_path / "tiny.parquet")
    outcome = synth(
        "benchmark", "--tables", "tiny.parquet,ring", "--models", "real", "--out", "results"
    )
    assert outcome.status == 1
    assert "tiny real seed 0: tiny cannot be scored" in outcome.error
    assert list(cells(tmp_path)) == [("ring", "real")]


@pytest.mark.slow
def test_cells_on_dask_equal_cells_run_here(synth, tmp_path):
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("prefect_dask")
    synth(*ARGUMENTS, "independent")
    here = cells(tmp_path)
    (tmp_path / "results").rename(tmp_path / "first")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster:
        outcome = synth(*ARGUMENTS, "independent", "--dask", cluster.scheduler_address)
        assert outcome.status == 0, outcome.error
        assert cluster.scheduler.n_tasks >= 2
    for key, cell in here.items():
        assert cells(tmp_path)[key]["scores"] == pytest.approx(cell["scores"])
