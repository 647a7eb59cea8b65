"""The default model's step against its matrix products, and the cost of a rare condition.

    OMP_NUM_THREADS=1 python benchmarks/default_model.py OUT

OUT is the folder that quality.py filled, with at least adult and credit.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from gans import step_seconds

from synth import Synthesizer
from synth.fitting.transformer import fit_transformer
from synth.models.autoregressive.hyperparameters import Hyperparameters
from synth.models.autoregressive.learner import Learner
from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.training import Run
from synth.spec.fitting import FitSpec


def step_cost(folder: Path) -> None:
    train, spec, run = pq.read_table(folder / "train.parquet"), FitSpec(), Run()
    transformer = fit_transformer(train, spec)
    codes = transformer.encode(transformer.read(train), np.random.default_rng(0)).codes.T
    sizes = Hyperparameters.of(len(train), transformer.spans(), spec.settings, run)
    data = TrainingSet.flat(transformer.spans(), codes)
    trainable = TrainableNetwork(data, data.drawn, sizes, 0)
    is_scored = torch.ones_like(codes, dtype=torch.bool)
    learner = Learner(trainable, codes[trainable.spans], is_scored, sizes, run.generator("dropout"))
    step, products = step_seconds(lambda: learner.step(101, torch.arange(sizes.batch), 0.1), 40)
    print(f"{folder.name}: step {1e3 * step:.1f} ms, {step / products:.2f} times its products")


def rare_condition(folder: Path) -> None:
    model = Synthesizer.load(folder / "default-0")
    for rows, where in ((100_000, []), (10_000, ["Class=1"])):
        started = time.process_time()
        drawn = model.sample(rows, seed=0, where=where)
        seconds, distinct = time.process_time() - started, len(drawn.to_pandas().drop_duplicates())
        print(f"{rows:,} rows {where}: {seconds:.2f} s, {distinct:,} distinct")


if __name__ == "__main__":
    out = Path(sys.argv[1])
    for table in ("adult", "credit"):
        step_cost(out / table)
    rare_condition(out / "credit")
