"""A small table to release, and real processes that are cheap to start."""

import json
import multiprocessing
import os
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from synth.release.store import ReleaseFolder
from synth.sources.example import example_table
from synth.spec.reading import load_spec

COLUMNS = ["payment_id", "merchant_kind", "online", "amount", "customer_age"]
PRELOADED = [
    "prefect_synth.flows.release",
    "prefect_synth.flows.making",
    "prefect_synth.deployments.cli.app",
    "torch._dynamo",
    "mlflow.store.db.utils",
]


def small_table(seed=0, rows=400):
    return example_table(rows, seed).select(COLUMNS)


def default_then_slow(models):
    """Parameters of which `make test` runs the default model, and `make test-slow` the others."""
    return [
        pytest.param(model, marks=() if model == "autoregressive" else pytest.mark.slow)
        for model in models
    ]


def wait_until(condition, seconds=300):
    """The first true result of `condition`. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return result


def logged(state):
    """The lines in the log of the flow run that ended in `state`."""
    from prefect import get_client
    from prefect.client.schemas.filters import LogFilter

    from prefect_synth.deployments.servers.connection import flush_prefect

    flush_prefect()
    with get_client(sync_client=True) as client:
        own = LogFilter(flow_run_id={"any_": [state.state_details.flow_run_id]})
        return [line.message for line in client.read_logs(own)]


def start_process(work, *arguments):
    """Run a top-level function in a fork of a process that has already paid for the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*PRELOADED, __name__])
    process = context.Process(target=_in_environment, args=(dict(os.environ), work, arguments))
    process.start()
    return process


def run_process(work, *arguments):
    process = start_process(work, *arguments)
    process.join()
    return process.exitcode


def _in_environment(environment, work, arguments):
    from prefect.context import SettingsContext, get_settings_context
    from prefect.settings import Settings

    os.environ.clear()
    os.environ.update(environment)
    with SettingsContext(profile=get_settings_context().profile, settings=Settings()):
        work(*arguments)


class Project:
    def __init__(self, folder: Path, name: str):
        self.name, self.source, self.spec = name, folder / "source.parquet", folder / "spec.yaml"
        self._keys = {
            "source": str(self.source),
            "name": name,
            "out": "out",
            "model": "independent",
        }
        # The quickest model, and a gate that lets it lose the dependence between columns.
        self._keys |= {"gate": {"max_dependence_loss": 1, "max_column_loss": 1}}
        self.write(small_table())
        self.configure()

    def write(self, table):
        pq.write_table(table, self.source)

    def configure(self, **keys):
        self._keys |= keys
        self.spec.write_text(json.dumps(self._keys))

    @property
    def folder(self):
        return ReleaseFolder(load_spec(str(self.spec)).out, self.name)

    def records(self):
        """The table's MLflow runs, oldest first."""
        from prefect_synth.tasks.tracking.record import client, experiment_id

        return client().search_runs([experiment_id(self.name)], order_by=["start_time ASC"])

    def champion(self):
        """The MLflow run of the model that has the alias."""
        from prefect_synth.tasks.tracking.champion import model_name
        from prefect_synth.tasks.tracking.record import client

        return client().get_model_version_by_alias(model_name(self.name), "champion").run_id

    def real_rows_left(self):
        from prefect_synth.tasks.runtime.home import artifacts

        tables = artifacts() / "tables"
        return [path for path in tables.files.find(tables.path) if "/rows/" in path]


def whole_release(folder):
    """The live release, after checking that each way of reaching one gives a whole release."""
    releases = {release.release_id: release for release in folder.releases()}
    for release_id, release in releases.items():
        root = folder.location / release_id
        assert all((root / file.path).sha256() == file.sha256 for file in release.all_files)
        assert (root / "card.html").exists()
    if folder.location.is_local:
        assert Path(folder.location.path, "latest").resolve().name in releases
    return releases[folder.pointer().release_id]
