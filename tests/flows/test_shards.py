"""A release of several files, here and on a real Dask cluster."""

import os
import signal
import sys
from pathlib import Path

import cloudpickle
import pyarrow.compute as pc
import pytest

from synth.dataset import subset
from synth.sources.opening import read_table
from synth.sources.source import Source
from tests.harness import small_table, whole_release

ROWS = 140_000


@pytest.fixture
def cluster(prefect_server, tmp_path):
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("prefect_dask")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def die_in_a_shard(note):
    """The first worker to finish writing a shard dies before the file is in place."""

    def on_event(event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith(".parquet"):
            try:
                Path(note).touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)


@pytest.mark.slow
def test_the_release_is_the_same_on_dask_although_a_worker_dies(synth, project, cluster, tmp_path):

    project.configure(rows=ROWS, shard_rows=65_536)
    assert synth("release", project.spec).status == 0
    here = whole_release(project.folder)

    project.configure(out="on dask")
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with cluster.get_client() as client:
        client.run(die_in_a_shard, str(tmp_path / "died"))
    outcome = synth("release", project.spec, "--dask", cluster.scheduler_address)

    assert (outcome.status, outcome.error) == (0, "")
    assert (tmp_path / "died").exists()
    there = whole_release(project.folder)
    assert (there.files, len(there.files)) == (here.files, 3)
    rows = read_table(project.folder.data(there))
    assert len(pc.unique(rows["payment_id"])) == len(rows) == ROWS
    assert len(project.folder.data(there).children()) == 3


def test_a_source_past_the_bounds_is_sampled_and_released_at_its_size(synth, project, monkeypatch):
    monkeypatch.setattr(subset, "MAX_ROWS", 3000)
    monkeypatch.setattr("prefect_synth.tasks.expectations.frames.PIECE_CELLS", 100_000)
    table = small_table(rows=60_000)
    kinds = [*table["merchant_kind"].to_pylist()[:-25], *["rare"] * 25]
    project.write(table.set_column(1, "merchant_kind", [kinds]))
    cells, read = [], Source.read

    def counted(self, columns=None):
        found = read(self, columns)
        cells.append(found.num_rows * found.num_columns)
        return found

    monkeypatch.setattr(Source, "read", counted)

    assert synth("release", project.spec).status == 0

    assert max(cells) == 60_000  # One column of every row, and never the whole table.
    rows = read_table(project.folder.data(whole_release(project.folder)))
    assert len(rows) == 60_000
    assert "rare" in rows["merchant_kind"].to_pylist()
    assert project.real_rows_left() == []
