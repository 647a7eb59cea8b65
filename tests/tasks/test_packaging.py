"""A logged model, as MLflow loads and serves it."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import httpx
import mlflow.pyfunc
import pandas as pd
import polars as pl
import pytest
from mlflow.pyfunc.scoring_server import get_cmd
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from prefect_synth.deployments.servers.service import HOST, free_port
from prefect_synth.tasks.tracking.packaging import DATA, write_package
from synth import InputError
from synth.sources.example import example_table
from synth.synthesizer.engine import Engine
from tests.harness import wait_until
from tests.synth.quick_fits import EVERY_MODEL, every_type, fit

STORED = Path(__file__).parents[1] / "released/v3"
ELSEWHERE = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
import mlflow.pyfunc
for folder in sys.argv[2:]:
    print(hash_of(mlflow.pyfunc.load_model(folder)))
assert "synth.zip" in sys.modules["synth"].__file__
"""
HASH_OF = """
def hash_of(model):
    import hashlib
    drawn = model.predict(None, params={"rows": 30, "seed": 1})
    tables = drawn.values() if isinstance(drawn, dict) else [drawn]
    return hashlib.sha256("".join(one.to_csv() for one in tables).encode()).hexdigest()
"""


def packaged(model, folder):
    """`model` is a synthesizer, or the folder of one."""
    shutil.copytree(model, folder / DATA) if isinstance(model, Path) else model.save(folder / DATA)
    write_package(folder, Engine.load(folder / DATA), "0")
    return folder


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    return packaged(fit(example_table(600)), tmp_path_factory.mktemp("payments"))


def test_predict_samples_and_completes(payments):
    model = mlflow.pyfunc.load_model(payments)
    asked = {"rows": 10, "seed": 1, "where": ["online=true"], "shares": ["disputed=true:0.5"]}
    rows = model.predict(None, params=asked)
    assert (len(rows), rows.online.all(), rows.disputed.sum()) == (10, True, 5)
    assert model.metadata.get_output_schema().input_names() == list(rows)
    assert model.predict(model.input_example).shape == (2, rows.shape[1])

    given = pd.DataFrame({"customer_age": [30, None, 61], "country": "XY"}, index=[7, 3, 3])
    done = model.predict(given, params={"seed": 1})
    assert (list(done), list(done.index), set(done.country)) == (list(rows), [7, 3, 3], {"XY"})
    assert (done.customer_age.notna().all(), *done.customer_age.iloc[::2]) == (True, 30, 61)
    assert done.equals(model.predict(given, params={"seed": 1}))
    assert list(model.predict(pl.DataFrame({"country": ["XY"]}), {"seed": None}).country) == ["XY"]
    with pytest.raises(InputError, match="do not apply"):
        model.predict(given, params={"where": ["online=true"]})


def not_installed(folder):
    """The modules here that an environment made from the model's requirements would lack."""
    wanted, found = list(map(Requirement, (folder / "requirements.txt").read_text().split())), set()
    while wanted:
        one = wanted.pop()
        if (name := canonicalize_name(one.name)) not in found:
            found.add(name)
            own = map(Requirement, requires(name) or [])
            wanted += [r for r in own if not r.marker or r.marker.evaluate({"extra": ""})]
    owners = packages_distributions().items()
    lacking = {
        module for module, names in owners if found.isdisjoint(map(canonicalize_name, names))
    }
    return frozenset(lacking - {"synth"} - sys.stdlib_module_names | {"prefect_synth"})


@pytest.mark.slow
def test_its_own_files_and_requirements_give_the_same_rows(payments, tmp_path):
    models = [fit(every_type(300), name) for name in EVERY_MODEL]
    models += [STORED / name for name in ("export", "history", "private", "shop")]
    folders = [payments, *(packaged(one, tmp_path / str(at)) for at, one in enumerate(models))]
    exec(HASH_OF, here := {})
    by_needs = {}
    for folder in folders:
        by_needs.setdefault((folder / "requirements.txt").read_text(), []).append(folder)
    for needs, own in by_needs.items():
        assert not {"prefect", "scikit-learn"} & {line.split("==")[0] for line in needs.split()}
        command = [sys.executable, "-c", HASH_OF + ELSEWHERE, " ".join(not_installed(own[0])), *own]
        there = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        assert there == [here["hash_of"](mlflow.pyfunc.load_model(folder)) for folder in own]


@pytest.mark.slow
@pytest.mark.parametrize("is_database", [False, True])
def test_mlflows_server_answers_in_strict_json(payments, tmp_path, is_database):
    folder, port = packaged(STORED / "shop", tmp_path) if is_database else payments, free_port()
    command, environment = get_cmd(str(folder), port, HOST, nworkers=1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(command.split(), env=environment | {"PATH": path}) as server:

        def ask(request):
            try:
                answer = httpx.post(f"http://{HOST}:{port}/invocations", json=request, timeout=120)
            except httpx.ConnectError:
                assert server.poll() is None
                return None
            return json.loads(answer.text, parse_constant=pytest.fail)["predictions"]

        try:
            example = json.loads((folder / "serving_input_example.json").read_text())
            drawn = wait_until(lambda: ask(example))
            if is_database:
                assert len(drawn["customers"]) == 5
                return
            assert (len(drawn), len(ask({"dataframe_records": [], "params": {"rows": 300}}))) == (
                2,
                300,
            )
            rows = [{"amount": 19.99, "paid_at": "2025-03-01T10:00:00+01:00"}, {"amount": None}]
            for key in ("dataframe_records", "inputs"):
                first, second = ask({key: rows})
                assert (first["amount"], first["paid_at"]) == ("19.99", rows[0]["paid_at"])
                assert second["amount"]
        finally:
            server.terminate()
