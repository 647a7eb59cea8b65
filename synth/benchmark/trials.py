"""A trial is one model on one data set with one seed. Its result is a cell of the leaderboard."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from synth.benchmark.datasets import BenchmarkSet
from synth.benchmark.protocols import PROTOCOLS
from synth.errors import InputError
from synth.spec.benchmark import REAL, BenchmarkSpec
from synth.spec.fitting import FitSpec
from synth.spec.models import MODELS
from synth.spec.whole import Spec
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

    @property
    def spec(self) -> Spec:
        """Of a user's table, as its release with this model and seed would have it."""
        assert self.dataset.spec
        keys = dict(self.fit) if self.fit else {"seed": self.seed}
        return self.dataset.spec.model_copy(update=keys)

    def __str__(self) -> str:
        return f"{self.dataset.name} {self.model} seed {self.seed}"


def plan_trials(spec: BenchmarkSpec, datasets: Sequence[BenchmarkSet]) -> list[Trial]:
    return [
        Trial(dataset=dataset, model=model, seed=seed, fit=_fitting(spec, dataset, model, seed))
        for dataset in datasets
        for model in dict.fromkeys([REAL, *(spec.models or _able_models(spec, dataset))])
        for seed in _seeds(dataset, spec.seeds)
    ]


def _able_models(spec: BenchmarkSpec, dataset: BenchmarkSet) -> Iterator[str]:
    """Only some can honour an epsilon, do without one, or learn related tables."""
    for model in MODELS:
        with suppress(InputError):
            _fitting(spec, dataset, model, 0)
            yield model


def _seeds(dataset: BenchmarkSet, count: int) -> range:
    """A user's table starts at its spec's, as its release does."""
    first = dataset.spec.seed if dataset.spec else 0
    return range(first, first + count)


def _fitting(spec: BenchmarkSpec, dataset: BenchmarkSet, model: str, seed: int) -> FitSpec | None:
    if model == REAL:
        return None
    if dataset.spec:
        kept = dataset.spec.model_dump(include=SHARED_KEYS)
        fit = spec.fitting(model, seed, **kept)
        Spec.parse(dict(dataset.spec) | dict(fit))  # Not every model can learn related tables.
        return fit
    # Relations are no part of the published models, and would flatter them.
    relations = model.partition(":")[0] not in PUBLISHED_MODELS
    target = PROTOCOLS[dataset.name].target if dataset.kind == "paper" else None
    return spec.fitting(model, seed, relations=relations, target=target)
