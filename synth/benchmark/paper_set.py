"""One of the papers' data sets, which is split and scored by their protocol."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from synth.benchmark.mixtures import points_of
from synth.benchmark.outcome import Outcome
from synth.benchmark.paper_efficacy import MAX_ROWS, paper_efficacy
from synth.benchmark.protocols import PROTOCOLS
from synth.benchmark.trials import Trial
from synth.dataset.folding import ROWS
from synth.progress import OnProgress
from synth.seeds import derive_rng, derive_seed
from synth.sources.opening import read_table
from synth.synthesizer.engine import Engine

ORACLE_ROWS = 10_000
PLOTTED_ROWS = 2_000


@dataclass
class PaperSet:
    trial: Trial

    @cached_property
    def split(self) -> tuple[pa.Table, pa.Table]:
        """The training rows and the test rows."""
        dataset = self.trial.dataset
        if dataset.kind == "paper":
            table = read_table(dataset.location)
            return PROTOCOLS[dataset.name].split(dataset.name, table, self._seed)
        oracle, rng = dataset.oracle(), derive_rng(self._seed, dataset.name)
        return oracle.sample(ORACLE_ROWS, rng), oracle.sample(ORACLE_ROWS, rng)

    def fit(self, on_progress: OnProgress) -> Engine:
        assert self.trial.fit
        return Engine(self.trial.fit).fit({ROWS: self.split[0]}, on_progress=on_progress)

    def examined(self, model: Engine | None) -> Outcome:
        """With no model, the training rows stand in for its rows."""
        dataset, (train, test), seed = self.trial.dataset, self.split, self._seed
        count = min(len(train), MAX_ROWS)
        rows = model.sample(count, seed=self.trial.seed)[ROWS] if model else train
        if dataset.kind == "paper":
            scores = paper_efficacy(PROTOCOLS[dataset.name], train, test, rows, seed)
            return Outcome(_under("efficacy", scores))
        points = (
            points_of(rows[:PLOTTED_ROWS]).round(2).tolist() if dataset.kind == "mixture" else []
        )
        return Outcome(_under("likelihood", dataset.oracle().fitness(rows, test, seed)), points)

    @property
    def _seed(self) -> int:
        return derive_seed(self.trial.seed, "evaluation") % 2**32


def _under(group: str, scores: dict[str, float]) -> dict[str, float]:
    return {f"{group}/{name}": value for name, value in scores.items()}
