"""Train one network a table, as one run with one budget of time."""

import math
import time
from dataclasses import dataclass, replace

import torch

from synth.fitting.related.decisions import DatabaseDecisions
from synth.fitting.related.reading import Lesson, lessons
from synth.fitting.weights import limited_rows
from synth.models.autoregressive.given import GivenNetwork
from synth.models.autoregressive.given_trainer import train_given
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

    def run(
        self, database: Database, blueprint: Blueprint, started: float
    ) -> dict[str, GivenNetwork]:
        spec, networks = self.decisions.spec, {}
        efforts = {
            n: math.sqrt(r.size) * len(r.encoders) for n, r in blueprint.fitted_tables.items()
        }
        deadline = started + 60 * (spec.max_minutes or math.inf)
        for at, (name, lesson) in enumerate(lessons(database, self.decisions, blueprint)):
            share = efforts[name] / sum(efforts.values())
            seconds = (deadline - time.monotonic()) * share / max(1 - self._done, share)
            if lesson.drawn:
                networks[name] = self._train(lesson, at, share, max(seconds, 1e-3))
            self._done += share
        for at in range(len(efforts)) if self.checkpoint else ():
            Location(f"{self.checkpoint}.{at}").remove()
        return networks

    def _train(self, lesson: Lesson, at: int, share: float, seconds: float) -> GivenNetwork:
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
        kept = torch.from_numpy(limited_rows(lesson.families, spec.protection.min_rows, rng))
        run.people = torch.from_numpy(lesson.families)[kept].to(self.device)
        codes, is_scored = (
            one[:, kept].to(self.device) for one in (lesson.codes, lesson.is_scored)
        )
        network = train_given(lesson.spans, codes, is_scored, lesson.drawn, settings, run)
        self._steps += run.step + 1
        return network
