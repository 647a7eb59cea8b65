"""A trial is one model on one data set with one seed. Its result is a cell of the leaderboard."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from synth.benchmark.datasets import BenchmarkSet
from synth.benchmark.protocols import PROTOCOLS
from synth.spec.benchmark import REAL, BenchmarkSpec
from synth.spec.fitting import FitSpec
from synth.storage.stored import Stored

PUBLISHED_MODELS = (
    "independent",
    "clbn",
    "privbn",
    "veegan",
    "tablegan",
    "tvae",
    "ctgan",
    "octgan",
)
SHARED_KEYS = {"columns", "protection", "relations", "rules", "locale", "target"}
"""What every model takes from the spec of a user's table."""


class Trial(Stored):
    """`fit` is None for real rows."""

    dataset: BenchmarkSet
    model: str
    seed: int
    fit: FitSpec | None

    @property
    def key(self) -> str:
        """Changes with the data, the model's settings, the budget and the seed."""
        parts: list[Any] = [self.dataset.name, self.dataset.digest, self.model, self.seed]
        if self.fit:
            parts += [
                self.fit.settings.model_dump(mode="json"),
                self.fit.max_minutes,
                self.fit.epochs,
            ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]

    def __str__(self) -> str:
        return f"{self.dataset.name} {self.model} seed {self.seed}"


def plan_trials(spec: BenchmarkSpec, datasets: Sequence[BenchmarkSet]) -> list[Trial]:
    return [
        Trial(dataset=dataset, model=model, seed=seed, fit=_fitting(spec, dataset, model, seed))
        for dataset in datasets
        for model in spec.models
        for seed in range(spec.seeds)
    ]


def _fitting(spec: BenchmarkSpec, dataset: BenchmarkSet, model: str, seed: int) -> FitSpec | None:
    if model == REAL:
        return None
    if dataset.spec:
        kept = dataset.spec.model_dump(include=SHARED_KEYS)
        return spec.fitting(model, seed, **kept)
    # Relations are no part of the published models, and would flatter them.
    relations = model.partition(":")[0] not in PUBLISHED_MODELS
    target = PROTOCOLS[dataset.name].target if dataset.kind == "paper" else None
    return spec.fitting(model, seed, relations=relations, target=target)
