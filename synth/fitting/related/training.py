"""Train one network a table, as one run with one budget of time."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
import torch

from synth.fitting.related.decisions import DatabaseDecisions
from synth.fitting.related.reading import training_sets
from synth.fitting.weights import limited_rows
from synth.models.autoregressive.calibration import calibrate_in_context
from synth.models.autoregressive.committee import Committee
from synth.models.autoregressive.trainer import LEAST_ROWS, train, untrained
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.checkpoint import Checkpoint
from synth.models.training import Run
from synth.progress import OnProgress, Progress
from synth.seeds import derive_rng, derive_seed
from synth.spec.autoregressive import AutoregressiveSettings
from synth.storage.location import Location
from synth.tables.related.database import Database
from synth.transform.related.surroundings import Blueprint


@dataclass
class Training:
    """Each table is checkpointed in a file of its own, named after `checkpoint`."""

    decisions: DatabaseDecisions
    device: str
    on_progress: OnProgress | None = None
    checkpoint: str | None = None
    checkpoint_seconds: float = 30.0
    _done: float = 0.0
    _steps: int = 0

    def run(self, database: Database, blueprint: Blueprint, started: float) -> dict[str, Committee]:
        spec, networks = self.decisions.spec, {}
        efforts = {
            n: math.sqrt(r.size) * len(r.encoders) for n, r in blueprint.fitted_tables.items()
        }
        deadline = started + 60 * (spec.max_minutes or math.inf)
        sets = training_sets(database, self.decisions, blueprint)
        for at, (name, data, families) in enumerate(sets):
            share = efforts[name] / sum(efforts.values())
            seconds = (deadline - time.monotonic()) * share / max(1 - self._done, share)
            if trained := self._train(data, families, at, share, max(seconds, 1e-3)):
                networks[name] = trained
            self._done += share
        for at in range(len(efforts)) if self.checkpoint else ():
            Location(f"{self.checkpoint}.{at}").remove()
        return networks

    def _train(
        self, data: TrainingSet, families: np.ndarray, at: int, share: float, seconds: float
    ) -> Committee | None:
        spec, settings = self.decisions.spec, self.decisions.spec.settings
        assert isinstance(settings, AutoregressiveSettings)

        def report(own: Progress) -> None:
            if self.on_progress:
                fraction = min(self._done + share * own.fraction, 1.0)
                self.on_progress(replace(own, fraction=fraction, step=self._steps + own.step))

        file = self.checkpoint and f"{self.checkpoint}.{at}"
        saver = Checkpoint(file, self.checkpoint_seconds) if file else None
        run = Run(derive_seed(spec.seed, at), self.device, spec.epochs, seconds, report, saver)
        rng = derive_rng(spec.seed, "weights", at)
        kept = torch.from_numpy(limited_rows(families, spec.protection.min_rows, rng))
        run.people = torch.from_numpy(families)[kept].to(self.device)
        if not (data := data.rows(kept).to(self.device)).drawn:
            return None
        if len(data) < LEAST_ROWS:
            trained = untrained(data, settings, run.seed, run)
        else:
            trained = train(data, settings, run.seed, run).committee
        calibrate_in_context(trained, data)
        self._steps += run.step + 1
        return Committee.from_tensors({k: v.cpu() for k, v in trained.tensors().items()})
