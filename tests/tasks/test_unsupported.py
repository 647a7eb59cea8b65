import sys

import pytest

from prefect_synth.tasks.runtime.surroundings import surroundings
from prefect_synth.tasks.tracking.record import client
from synth.errors import InputError


def test_windows_is_refused_by_the_command_and_by_a_stage(synth, monkeypatch):
    assert synth("--help").status == 0
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        outcome = synth("demo")
        with pytest.raises(InputError, match="Windows is not supported"), surroundings():
            pass
    assert (outcome.status, outcome.error.startswith("Windows is not supported")) == (2, True)


@pytest.mark.parametrize("registry", ["databricks-uc", "uc:http://127.0.0.1"])
def test_unity_catalog_is_refused(monkeypatch, tmp_path, registry):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    with pytest.raises(InputError, match="Unity Catalog is not supported"):
        client()
