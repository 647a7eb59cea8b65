"""Reproduces the figures of docs/gans.md, as CPU seconds on one thread.

    OMP_NUM_THREADS=1 python benchmarks/gans.py DATA_DIR REFEREE.py [PART ...] [--peer PYTHON]

The parts are adult, choices, ablations, steps, peer and plot; with none named, all run. PYTHON is
the interpreter of an environment that has the ctgan package.
"""

import argparse
import importlib
import json
import os
import runpy
import subprocess
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyarrow.parquet as pq
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from synth import Synthesizer
from synth.benchmark.cells import run_trial
from synth.benchmark.datasets import find_datasets
from synth.benchmark.mixtures import MIXTURES, points_of
from synth.benchmark.trials import plan_trials
from synth.fitting.transformer import fit_transformer
from synth.models.training import Run
from synth.spec.benchmark import BenchmarkSpec

HERE = Path(__file__).parent
ADULT_EPOCHS = {"ctgan": 20, "octgan": 12}
ABLATIONS = ["octgan", "octgan:fixed", "octgan:only_G", "octgan:only_D"]
ABLATION_EPOCHS = {"grid": 15, "asia": 15, "adult": 8}
CHOICES = [
    "octgan",
    "octgan:solver=midpoint",
    "octgan:solver=rk4",
    "octgan:solver=rk4:solver_steps=10:adjoint=true",
    "octgan:pack=4",
    "octgan:field_batch_norm=true",
]
PRODUCTS = {"mm", "addmm", "addmm_", "bmm", "baddbmm", "mv", "dot"}


def fit_spec(model, epochs=None):
    """`model` is MODEL[:PRESET][:OPTION=VALUE]..."""
    spec = BenchmarkSpec(epochs=epochs, device="cpu").fitting(model, seed=0)
    return spec.model_copy(update={"max_minutes": None})


def timed(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def adult(options):
    """The referee's scores."""
    for name, epochs in ADULT_EPOCHS.items():
        model, out = Synthesizer.from_spec(fit_spec(name, epochs)), options.split / "out.parquet"
        seconds = timed(lambda model=model: model.fit(options.train))
        pq.write_table(model.sample(len(options.train), seed=0), out)
        scores = options.referee["score"](options.split, out, "income")
        print(f"{name}, {epochs} epochs, {seconds:.0f} s: {scores}")


def choices(options):
    """What each way of making OCT-GAN cheaper does to its likelihood fitness."""
    run_cells(options, CHOICES, "alarm", epochs=8)


def ablations(options):
    for table, epochs in ABLATION_EPOCHS.items():
        run_cells(options, ABLATIONS, table, epochs)


def run_cells(options, models, table, epochs):
    spec = BenchmarkSpec(models=models, epochs=epochs, max_minutes=60, device="cpu")
    for trial in plan_trials(spec, find_datasets([table], options.data, None)):
        if trial.fit:
            cell = run_trial(trial)
            scores = {name.split("/")[-1]: round(score, 3) for name, score in cell.scores.items()}
            print(f"{trial}, {epochs} epochs, {cell.fit_cpu_seconds:.0f} s: {scores}")


class Products(TorchDispatchMode):
    """Records matrix products, to run them again with nothing in between."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.overloadpacket.__name__ in PRODUCTS:
            self.calls.append((operator.overloadpacket, [arg.detach().clone() for arg in args]))
        return operator(*args, **(kwargs or {}))

    def replay(self):
        for operator, arguments in self.calls:
            operator(*arguments)


def training_step(name, train, transformer):
    spec = fit_spec(name)
    data = transformer.encode(transformer.read(train), np.random.default_rng(0))
    build = importlib.import_module(f"synth.models.{spec.model}").build
    model = build(transformer.spans(), spec.settings, 0)
    if spec.model == "tvae":
        return model.new_step(data, Run())[0]
    return model.new_game(data, Run()).step


def step_seconds(step, repeats):
    """The median time of a step and of its matrix products, taken in turn."""
    step()
    with Products() as products:
        step()
    times = [[timed(step), timed(products.replay)] for _ in range(repeats)]
    return np.median(times, axis=0)


def steps(options):
    """Each model's step at Adult's width."""
    transformer = fit_transformer(options.train, fit_spec("ctgan"))
    for name in ("ctgan", "ctgan:paper", "tvae", "tvae:paper", "octgan", "octgan:paper"):
        step = training_step(name, options.train, transformer)
        whole, products = step_seconds(step, 2 if name == "octgan:paper" else 60)
        print(f"{name}: {1e3 * whole:.1f} ms, {whole / products:.2f} times its matrix products")


def peer(options):
    """CTGAN at the paper's sizes, and its transformer, beside the ctgan package."""
    if not options.peer:
        print("Skipped: no --peer was given.")
        return
    command = [options.peer, HERE / "ctgan_package.py", options.split / "train.parquet"]
    one_process = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    theirs = json.loads(subprocess.check_output(command, env=one_process))
    transformer = fit_transformer(options.train, fit_spec("ctgan"))
    ours = {
        "transformer": timed(lambda: fit_transformer(options.train, fit_spec("ctgan"))),
        "step": step_seconds(training_step("ctgan:paper", options.train, transformer), 60)[0],
    }
    for part, seconds in ours.items():
        print(f"{part}: {seconds:.4f} s against {theirs[part]:.4f}, {theirs[part] / seconds:.1f}x")
    whole = theirs["transformer"] + 300 * (len(options.train) // 500) * theirs["step"]
    print(f"The package's 300 epochs, extrapolated from one: {whole:.0f} s")


def plot(options):
    """Paths between the same pairs of noise vectors, with and without the generator's ODE."""
    train = MIXTURES["ring"].sample(10_000, np.random.default_rng(0))
    figure, panels = plt.subplots(2, 2, figsize=(9, 6.5), height_ratios=[2, 1], sharey="row")
    titles = {"octgan": "With the generator's ODE", "octgan:only_D": "Without it (only_D)"}
    for (name, title), (plane, line) in zip(titles.items(), panels.T, strict=True):
        model = Synthesizer.from_spec(fit_spec(name, 15)).fit(train)
        paths = [points_of(model.interpolate(200, seed=seed)) for seed in range(100)]
        moves = np.linalg.norm(np.diff(paths, axis=1), axis=2)
        print(f"{name}: {(moves > 0.2).sum(1).mean():.2f} moves of over 0.2 in a path of 200 rows")
        plane.scatter(*points_of(model.sample(3000, seed=0)).T, s=2, color="0.8")
        for path in paths[:4]:
            plane.plot(*path.T, marker=".", markersize=3, linewidth=0.5)
            line.plot(np.linspace(0, 1, len(path)), path[:, 0])
        plane.set(title=title, xlabel="x", ylabel="y", aspect="equal")
        line.set(xlabel="Share of the way from one noise vector to the other", ylabel="x")
    figure.tight_layout()
    figure.savefig(HERE.parent / "docs" / "images" / "interpolation.png", dpi=90)


PARTS = {part.__name__: part for part in (adult, choices, ablations, steps, peer, plot)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("referee", type=runpy.run_path)
    parser.add_argument("parts", nargs="*", metavar="part")
    parser.add_argument("--peer")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        options.split = Path(folder)
        options.referee["split"](Path(options.data) / "adult.parquet", options.split)
        options.train = pq.read_table(options.split / "train.parquet")
        for name in options.parts or PARTS:
            print(f"# {name}")
            PARTS[name](options)
