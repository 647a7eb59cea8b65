"""A logged model in a new environment: its size, its rows and its server. Also two timings.

    python benchmarks/logged_model.py adult.parquet NEW_FOLDER

It installs the model's requirements with pip, which may download gigabytes for PyTorch.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pyarrow.parquet as pq

from prefect_synth.deployments.servers.service import HOST, free_port
from prefect_synth.tasks.runtime.surroundings import QUIET_TOOLS
from prefect_synth.tasks.tracking.record import Record, client
from prefect_synth.tasks.tracking.registry import register
from synth import Synthesizer
from synth.release.store import ReleaseFolder
from synth.storage.location import Location
from synth.synthesizer.engine import Engine

SAMPLE = """import sys, mlflow.pyfunc
model = mlflow.pyfunc.load_model(sys.argv[1])
print(model.predict(None, params={"rows": 10000, "seed": 1}).to_csv())"""


def logged(work: Path) -> str:
    os.environ["SYNTH_HOME"] = str(work / "home")
    record, engine = Record.start("table", "run", {}), Engine.load(work / "fitted")
    started = time.process_time()
    register(ReleaseFolder(work / "out", "table"), Location(work / "fitted"), record, engine)
    print(f"Logging and registering: {time.process_time() - started:.2f} CPU seconds")
    return client().download_artifacts(record.run_id, "model", str(work))


def time_completion(model: Synthesizer) -> None:
    rows = model.sample(10_000, seed=1).to_pandas()
    given = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    started = time.process_time()
    model.complete(given, seed=1)
    print(f"10,000 rows with 30% of cells null: {time.process_time() - started:.1f} CPU seconds")


def served(folder: str, environment: dict[str, str]) -> object:
    port, request = free_port(), Path(folder, "serving_input_example.json").read_text()
    command = ["mlflow", "models", "serve", "-m", folder, "--env-manager", "local"]
    command += ["--host", HOST, "--port", str(port)]
    with subprocess.Popen(command, env=environment, cwd=folder, start_new_session=True) as server:
        try:
            while server.poll() is None:
                try:
                    url = f"http://{HOST}:{port}/invocations"
                    return httpx.post(url, json=json.loads(request), timeout=120).json()
                except httpx.ConnectError:
                    time.sleep(1)
        finally:
            if server.poll() is None:
                os.killpg(server.pid, 15)
    raise SystemExit("The server stopped.")


def main(source: str, work: Path) -> None:
    model = Synthesizer().fit(pq.read_table(source))
    model.save(work / "fitted")
    time_completion(model)
    folder, programs = logged(work), work / "venv/bin"
    new = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    new |= QUIET_TOOLS | {"PATH": f"{programs}{os.pathsep}{os.defpath}"}
    subprocess.run([sys.executable, "-m", "venv", programs.parent], env=new, check=True)
    install = ["pip", "install", "-q", "--no-compile", "-r", "requirements.txt"]
    subprocess.run(install, env=new, cwd=folder, check=True)
    size = sum(file.lstat().st_size for file in (work / "venv/lib").rglob("*"))
    print(f"The environment: {size / 1e6:,.0f} MB")
    print(subprocess.check_output(["pip", "freeze"], env=new, text=True).split())
    there = subprocess.check_output(["python", "-c", SAMPLE, folder], env=new, cwd=work, text=True)
    print("The same rows:", there == model.sample(10_000, seed=1).to_pandas().to_csv() + "\n")
    print("The server's answer:", served(folder, new))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
