"""Train one model a table, as one run with one budget of time."""

import importlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from synth.dataset.folding import ROWS
from synth.dataset.tables import Dataset
from synth.fitted.table import FittedTable
from synth.fitted.transformer import Transformer
from synth.fitting.context.training_sets import Lesson, training_sets
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.noisy.fit import fit_privately
from synth.fitting.weights import limited_rows, row_weights
from synth.models.autoregressive.calibration import calibrate_in_context
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import MAIN, MEASURES, OPENING, Ensemble
from synth.models.autoregressive.lifts import with_lifts
from synth.models.autoregressive.stopping import Allowance
from synth.models.autoregressive.trainer import MIN_ROWS, train, untrained
from synth.models.base import Model
from synth.models.checkpoint import Checkpoint
from synth.models.training import Run
from synth.progress import OnProgress, Progress
from synth.sampling.families.confined import restore_confined
from synth.sampling.families.drift import correct_drift
from synth.sampling.feasibility import feasible_plan
from synth.sampling.sampler import Sampler
from synth.seeds import derive_rng, derive_seed
from synth.spec.autoregressive import AutoregressiveSettings
from synth.spec.fitting import FitSpec
from synth.storage.location import Location
from synth.synthesizer.folder import FittedModel, Weights


def build_model(transformer: Transformer, spec: FitSpec, device: str) -> Model | None:
    """The spec's model for a flat table, untrained; None if the table leaves nothing to learn."""
    if not (spans := transformer.spans(spec.target)):
        return None
    build = importlib.import_module(f"synth.models.{spec.model}").build
    model: Model = build(spans, spec.settings, derive_seed(spec.seed, "weights"))
    return model.to(device)


@dataclass
class Training:
    """The clock of `max_minutes` starts when this is made."""

    spec: FitSpec
    device: str
    on_progress: OnProgress | None = None
    checkpoint: str | None = None
    checkpoint_seconds: float = 30.0
    _started: float = field(default_factory=time.monotonic)
    _done: float = 0.0
    _steps: int = 0

    def trained(self, fitted: FittedModel, real: Dataset) -> FittedModel:
        if fitted.decisions.is_flat:
            return self._without_context(fitted, real.tables[ROWS])
        named = fitted.with_token_names()
        return replace(named, weights=self._in_context(named, real))

    def private_fit(self, table: pa.Table) -> FittedModel:
        """The encoders and the model together, from one budget. All of it may be published."""
        fit = fit_privately(table, self.spec, self._run(self.spec.seed, 1.0, None))
        schema = fit.transformer.columns.written_schema
        decisions = DatasetDecisions.of_table(self.spec, schema, fit.decisions, fit.spending.rows)
        tables = {ROWS: FittedTable(transformer=fit.transformer)}
        return FittedModel(decisions, tables, weights=_weights(fit.model), spending=fit.spending)

    def _without_context(self, fitted: FittedModel, table: pa.Table) -> FittedModel:
        seed, transformer = self.spec.seed, fitted.tables[ROWS].transformer
        if (model := build_model(transformer, self.spec, self.device)) is not None:
            data = transformer.encode(transformer.read(table), derive_rng(seed, "encoding"))
            run = self._run(seed, 1.0, self.checkpoint)
            if (people := fitted.decisions.tables[ROWS].people(table)) is not None:
                data = data[self._limit(run, people, derive_rng(seed, "limit"))]
            model.fit(data.to(self.device), run)
            model.eval()
        plan = feasible_plan(Sampler(transformer, model, self.device), derive_rng(seed, "trial"))
        settled = FittedTable(transformer=transformer.model_copy(update={"plan": plan}))
        return replace(fitted, tables={ROWS: settled}, weights=_weights(model))

    def _in_context(self, fitted: FittedModel, real: Dataset) -> dict[str, Weights]:
        """Each network is checkpointed in a file of its own, named after `checkpoint`."""
        efforts = {n: math.sqrt(own.size) * len(own.encoders) for n, own in fitted.tables.items()}
        weights, files, linked = {}, [], fitted.linked
        for at, (name, lessons, rows) in enumerate(training_sets(real, fitted.decisions, linked)):
            sizes, parts = {part: math.sqrt(len(one.data)) for part, one in lessons.items()}, {}
            whole = Allowance(self._settings.max_gap)
            allowances = {MAIN: whole.halved()} if MEASURES in lessons else {}
            for part, lesson in lessons.items():
                share = efforts[name] / sum(efforts.values()) * sizes[part] / sum(sizes.values())
                files.append(self.checkpoint and f"{self.checkpoint}.{part}{at}")
                label, allowance = [at, part] if part else [at], allowances.get(part, whole)
                network, (loss, gap) = self._taught(lesson, label, share, files[-1], allowance)
                if network:
                    parts[part] = network
                if part == MAIN:
                    allowances[MEASURES] = whole._replace(loss=loss, gap=max(gap, 0))
            if main := parts.pop(MAIN, None) or parts.pop(OPENING, None):
                tensors = replace(main, parts=parts).tensors()
                weights[name] = {key: tensor.cpu() for key, tensor in tensors.items()}
            if OPENING in parts:
                drawing = Conditionals(Ensemble.from_tensors(weights[name]))
                families = fitted.decisions.families(real)[name]
                each = row_weights(families, self.spec.protection.min_rows)
                rng = derive_rng(self.spec.seed, "drift", at)
                correct_drift(drawing, linked, name, rows, each, rng)
            if name in weights:
                drawing = Conditionals(Ensemble.from_tensors(weights[name]))
                rng = derive_rng(self.spec.seed, "confined", at)
                restore_confined(drawing, linked, name, rows, rng)
        for file in filter(None, files):
            Location(file).remove()
        return weights

    def _taught(
        self,
        lesson: Lesson,
        label: Sequence[Any],
        share: float,
        file: str | None,
        allowance: Allowance,
    ) -> tuple[Ensemble | None, tuple[float, float]]:
        """The network, with its validation loss and its gap."""
        run, network = self._run(derive_seed(self.spec.seed, *label), share, file), None
        kept = self._limit(run, lesson.families, derive_rng(self.spec.seed, "weights", *label))
        spent = 0.0, 0.0
        if (data := lesson.data.rows(kept).to(self.device)).drawn:
            if len(data) < MIN_ROWS:
                network = untrained(data, self._settings, run.seed, run)
            else:
                network, *_, stopper = train(data, self._settings, run.seed, run, allowance)
                spent = stopper.measured(network)
            calibrate_in_context(network, data)
            assert run.people is not None
            network = with_lifts(network, data, run.people, self.spec.protection.min_rows)
            self._steps += run.step + 1
        self._done += share
        return network, spent

    @property
    def _settings(self) -> AutoregressiveSettings:
        assert isinstance(self.spec.settings, AutoregressiveSettings)
        return self.spec.settings

    def _run(self, seed: int, share: float, file: str | None) -> Run:
        """For a table that is to get this `share` of the whole time."""

        def report(own: Progress) -> None:
            if self.on_progress:
                fraction = min(self._done + share * own.fraction, 1.0)
                self.on_progress(replace(own, fraction=fraction, step=self._steps + own.step))

        left = 60 * (self.spec.max_minutes or math.inf) - (time.monotonic() - self._started)
        seconds = max(left * share / max(1 - self._done, share), 1e-3)
        saver = Checkpoint(file, self.checkpoint_seconds) if file else None
        return Run(seed, self.device, self.spec.epochs, seconds, report, saver)

    def _limit(self, run: Run, people: np.ndarray, rng: np.random.Generator) -> Tensor:
        """The rows to train on, so that nobody outweighs the rest. `run` is told whose they are."""
        kept = torch.from_numpy(limited_rows(people, self.spec.protection.min_rows, rng))
        run.people = torch.from_numpy(people)[kept].to(self.device)
        return kept


def _weights(model: Model | None) -> dict[str, Weights]:
    return {} if model is None else {ROWS: {k: v.cpu() for k, v in model.state_dict().items()}}
