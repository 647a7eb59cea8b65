"""The GANs' speeds, solver error and interpolation in docs/reference/measurements, on one thread.

    OMP_NUM_THREADS=1 python benchmarks/gans.py DATA_DIR [PART ...] [--peer PYTHON]

The parts are steps, peer and paths; with none named, all run. PYTHON is the interpreter of an
environment that has the ctgan package.
"""

import argparse
import importlib
import json
import os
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
from synth.benchmark.mixtures import MIXTURES, points_of
from synth.dataset.split import split_holdout
from synth.fitting.transformer import fit_transformer
from synth.models.adversarial.ode import solve
from synth.models.layers import normal
from synth.models.neural import Trainer
from synth.models.training import Run
from synth.spec.benchmark import BenchmarkSpec

HERE = Path(__file__).parent
JUMP = 0.2
PRODUCTS = {"mm", "addmm", "addmm_", "bmm", "baddbmm", "mv", "dot"}


def fit_spec(model, seed=0):
    """`model` is MODEL[:PRESET][:OPTION=VALUE]..."""
    return BenchmarkSpec(device="cpu", max_minutes=600).fitting(model, seed, relations=False)


def timed(work):
    started = time.process_time()
    work()
    return time.process_time() - started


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
    return Trainer(model, data, Run()).step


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
        whole, products = step_seconds(step, 3 if name == "octgan:paper" else 60)
        print(f"{name}: {1e3 * whole:.1f} ms, {whole / products:.2f} times its matrix products")


def peer(options):
    """CTGAN at the paper's sizes, and its transformer, beside the ctgan package."""
    if not options.peer:
        print("Skipped: no --peer was given.")
        return
    one_process = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pq.write_table(options.train, file.name)
        command = [options.peer, HERE / "ctgan_package.py", file.name]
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


def solver_errors(model):
    """A trained generator's ODE against a fine solve, and run back, over how far it carries."""
    flow = model._engine.sampler.model.generator.flow
    start = normal(1000, flow.settings.noise, torch.Generator().manual_seed(0))

    def solved(state, *times, **options):
        settings = flow.settings.model_copy(update=options)
        return solve(flow.field, state, torch.tensor(times), settings)[-1]

    with torch.no_grad():
        exact = solved(start, 0.0, 1.0, solver="dopri5", tolerance=1e-6)
        end = solved(start, 0.0, 1.0)
        gaps = (
            end - exact,
            solved(end, 1.0, 0.0) - start,
            solved(start, 0.0, 1.0, solver="euler") - exact,
        )
    return [(gap.norm() / (exact - start).norm()).item() for gap in gaps]


def paths(options):
    """Paths between pairs of noise vectors on ring, with and without the generator's ODE."""
    figure, panels = plt.subplots(2, 2, figsize=(9, 6.5), height_ratios=[2, 1], sharey="row")
    titles = {"octgan": "With the generator's ODE", "octgan:only_D": "Without it (only_D)"}
    for (name, title), (plane, line) in zip(titles.items(), panels.T, strict=True):
        for seed in range(3):
            train = MIXTURES["ring"].sample(10_000, np.random.default_rng(seed))
            model = Synthesizer.from_spec(fit_spec(f"{name}:max_steps=2000", seed)).fit(train)
            rows = [points_of(model.interpolate(200, seed=ends)) for ends in range(200)]
            moves = np.linalg.norm(np.diff(rows, axis=1), axis=2)
            jumps, share = (moves > JUMP).sum(1).mean(), moves[moves > JUMP].sum() / moves.sum()
            print(f"{name}, seed {seed}: {jumps:.2f} jumps a path, {share:.1%} of its length")
            if name == "octgan":
                print("  off by {:.2%}, back by {:.2%}; Euler {:.2%}".format(*solver_errors(model)))
        plane.scatter(*points_of(model.sample(3000, seed=0)).T, s=2, color="0.8")
        for path in rows[:4]:
            plane.plot(*path.T, marker=".", markersize=3, linewidth=0.5)
            line.plot(np.linspace(0, 1, len(path)), path[:, 0])
        plane.set(title=title, xlabel="x", ylabel="y", aspect="equal")
        line.set(xlabel="Share of the way from one noise vector to the other", ylabel="x")
    figure.tight_layout()
    figure.savefig(HERE.parent / "docs" / "images" / "interpolation.png", dpi=90)


PARTS = {part.__name__: part for part in (steps, peer, paths)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("parts", nargs="*", metavar="part")
    parser.add_argument("--peer")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    torch.set_num_threads(1)
    table = pq.read_table(Path(options.data) / "adult.parquet")
    options.train = split_holdout(table, 0.2, 0)[0]
    for name in options.parts or PARTS:
        print(f"# {name}")
        PARTS[name](options)
