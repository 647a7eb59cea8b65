"""The library's front door: fit a table, sample rows like it, save and load."""

import importlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from synth.columns.roles import Treatment
from synth.errors import InputError, NotFittedError
from synth.fitting.decisions import decide
from synth.fitting.noisy.checks import check_source
from synth.fitting.noisy.fit import fit_privately
from synth.fitting.rules.broken import obedient_rows
from synth.fitting.transformer import fit_transformer
from synth.fitting.weights import limited_rows
from synth.models.base import LikelihoodModel, Model
from synth.models.checkpoint import Checkpoint
from synth.models.device import chosen_device, working_on
from synth.models.training import Run
from synth.privacy.spending import Spending
from synth.progress import OnProgress
from synth.sampling.interpolation import interpolate
from synth.sampling.log_prob import log_prob
from synth.sampling.request import Shares, checked_seed, make_strata
from synth.sampling.sampler import Sampler
from synth.sampling.settling import settled_plan
from synth.seeds import derive_rng, derive_seed
from synth.spec.fitting import FitSpec
from synth.synthesizer.folder import load_folder, save_folder
from synth.tables import bounded_subset
from synth.tables.intake import as_table, check_table
from synth.tables.source import Source
from synth.transform.decisions import Decisions
from synth.transform.transformer import Transformer


class Synthesizer:
    """Learns a table and draws new rows like it. It keeps none of the rows that it is given.

    The arguments are the keys of a spec file, described in docs/spec.md.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        seed: int = 0,
        epochs: int | None = None,
        max_minutes: float | None = None,
        device: str = "auto",
        preset: str = "default",
        options: Mapping[str, Any] | None = None,
        columns: Mapping[str, Any] | None = None,
        protection: Mapping[str, Any] | None = None,
        relations: bool = True,
        rules: Sequence[Mapping[str, Any]] = (),
        locale: str | None = None,
        target: str | None = None,
        quality: str = "default",
    ) -> None:
        given = {
            "model": model,
            "seed": seed,
            "epochs": epochs,
            "max_minutes": max_minutes,
            "device": device,
            "preset": preset,
            "options": options,
            "columns": columns,
            "protection": protection,
            "relations": relations,
            "rules": rules,
            "locale": locale,
            "target": target,
            "quality": quality,
        }
        self.spec = FitSpec.parse({key: value for key, value in given.items() if value is not None})
        self._transformer: Transformer | None = None
        self._sampler: Sampler | None = None
        self._decisions: Decisions | None = None
        self.spending: Spending | None = None
        """After a fit with epsilon: its budget, what that went on, and the noisy row count."""

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls(**{key: getattr(spec, key) for key in FitSpec.model_fields})

    @classmethod
    def load(cls, folder: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model, from a path or a URI, on any device."""
        stored, weights = load_folder(folder)
        spec, transformer = stored.spec, stored.transformer
        loaded = cls.from_spec(spec.model_copy(update={"device": device}))
        loaded._transformer, loaded._decisions = transformer, stored.decisions
        loaded.spending = stored.spending
        if weights is not None:
            if (model := loaded._build()) is not None:
                model.load_state_dict(weights)
                model.eval()
            loaded._sampler = Sampler(transformer, model, loaded.device)
        return loaded

    def save(self, folder: str | Path) -> None:
        """Write the model to a path or a URI, as JSON and safetensors."""
        weights = None
        if self._sampler:
            weights = {} if self._sampler.model is None else self._sampler.model.state_dict()
        save_folder(folder, self.spec, self._fitted, weights, self._decisions, self.spending)

    def fit(
        self,
        table: pa.Table | pd.DataFrame,
        *,
        on_progress: OnProgress | None = None,
        decisions: Decisions | None = None,
    ) -> Self:
        """Learn `table`. A bad device, column or rule raises before any training.

        With epsilon each call spends it anew, and `decisions` only say that the source is checked.
        """
        started, _ = time.monotonic(), self.device
        if self.spec.protection.epsilon:
            return self._fit_privately(as_table(table, infer_types=False), on_progress, decisions)
        rows = self._fit_transformer(as_table(table), decisions, None)
        return self._train(rows, on_progress, None, spent=time.monotonic() - started)

    def fit_transformer(
        self,
        table: pa.Table | pd.DataFrame,
        *,
        decisions: Decisions | None = None,
        whole: pa.Table | Source | None = None,
    ) -> Self:
        """The first half of `fit`: roles, protection, relations and encoders.

        A release passes the `decisions` that it has already made of the `whole` source. No made-up
        id then equals one of the source's, though nothing is learned outside `table`.
        """
        self._fit_transformer(as_table(table), decisions, whole)
        return self

    def train(
        self,
        table: pa.Table | pd.DataFrame,
        *,
        on_progress: OnProgress | None = None,
        checkpoint: str | None = None,
        checkpoint_seconds: float = 30.0,
    ) -> Self:
        """The second half of `fit`. It saves its state to the file `checkpoint` as it goes, and
        resumes from that file if it is there."""
        saver = Checkpoint(checkpoint, checkpoint_seconds) if checkpoint else None
        rows = self._learned_rows(as_table(table), self.decisions, warn=False)
        return self._train(rows, on_progress, saver, spent=0.0)

    def sample(
        self,
        rows: int,
        *,
        seed: int | None = None,
        where: str | Sequence[str] = (),
        shares: Shares | None = None,
    ) -> pa.Table:
        """Exactly `rows` rows that meet every condition in `where`, such as `"age>=40"`.

        `shares` fixes how often some values of one column occur: `{"fraud": {True: 0.5}}`.
        Without a seed, each call gives other rows.
        """
        blocks = list(self.sample_blocks(rows, seed=seed, where=where, shares=shares))
        return pa.concat_tables(blocks) if blocks else self.schema.empty_table()

    def sample_blocks(
        self,
        rows: int,
        *,
        seed: int | None = None,
        where: str | Sequence[str] = (),
        shares: Shares | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> Iterator[pa.Table]:
        """The rows of `sample`, a block at a time, in bounded memory.

        `shard=(i, n)` gives only part i of n. With one seed, the parts add up to the whole sample.
        """
        seed = checked_seed(rows, "rows", seed, shard)
        sampler, strata = self._trained, make_strata(where, shares, self._fitted.columns)
        return sampler.blocks(int(rows), strata, seed, shard)

    def meets(self, table: pa.Table, where: str | Sequence[str]) -> np.ndarray:
        """Which rows of `table` meet the conditions, as `sample` reads them."""
        columns = self._fitted.columns
        (asked,), frame = make_strata(where, None, columns), columns.read(table)
        met = (allowed.meets(frame[name]) for name, allowed in asked.conditions.items())
        return np.logical_and.reduce([np.ones(len(table), bool), *met])

    def interpolate(self, rows: int, *, seed: int = 0) -> pa.Table:
        """For a GAN, the likeliest rows at even steps from one noise vector to another."""
        return interpolate(self._trained, rows, seed)

    def log_prob(self, table: pa.Table | pd.DataFrame) -> np.ndarray:
        """Each row's log-likelihood, in nats. Made-up values (keys, text) are not counted."""
        if not self.has_log_prob:
            raise InputError(f"{self.spec.model} has no likelihood. The autoregressive model does.")
        return log_prob(self._trained, as_table(table))

    @property
    def has_log_prob(self) -> bool:
        return isinstance(self._trained.model, LikelihoodModel)

    @property
    def schema(self) -> pa.Schema:
        """The schema of sampled rows: the source's, less any dropped column."""
        return self._fitted.columns.written_schema

    @property
    def treatments(self) -> list[Treatment]:
        """Each source column's role, and the reason for it."""
        return list(self._fitted.columns.treatments)

    @property
    def decisions(self) -> Decisions:
        """The treatments, with who was taken for a person and why, and the notices of fitting."""
        treatments, protection = self.treatments, self.spec.protection
        return self._decisions or Decisions(treatments=treatments, protection=protection)

    @property
    def relations(self) -> list[str]:
        """The exact relations that every sampled row keeps, in words."""
        return self._fitted.plan.describe()

    @property
    def device(self) -> str:
        """The device in use. It is looked for only now, as specs move between machines."""
        return chosen_device(self.spec.device)

    @property
    def _fitted(self) -> Transformer:
        if self._transformer is None:
            raise NotFittedError("This Synthesizer is not fitted. Call fit(table) first.")
        return self._transformer

    @property
    def _trained(self) -> Sampler:
        if self._sampler is None:
            raise NotFittedError("This Synthesizer is not trained. Call fit(table) first.")
        return self._sampler

    def _fit_transformer(
        self, table: pa.Table, decisions: Decisions | None, whole: pa.Table | Source | None
    ) -> pa.Table:
        """Returns the rows to train on."""
        check_table(table)
        spec = self.spec
        subset = bounded_subset(table, spec.seed, spec.protection.min_rows)
        decisions = decisions or decide(subset, spec)
        rows = self._learned_rows(table if spec.rules else subset, decisions, warn=True)
        if whole is None and len(rows) < len(table):
            whole = table
        self._transformer = fit_transformer(rows, spec, decisions, whole)
        self._decisions, self._sampler = decisions, None
        return rows

    def _fit_privately(
        self, table: pa.Table, on_progress: OnProgress | None, checked: Decisions | None
    ) -> Self:
        if not checked:
            check_source(table, self.spec)
        seconds = 60 * (self.spec.max_minutes or math.inf)
        run = Run(self.spec.seed, self.device, None, seconds, on_progress)
        with working_on(self.device):
            fit = fit_privately(table, self.spec, run)
        self._transformer, self._decisions = fit.transformer, fit.decisions
        self._sampler = Sampler(fit.transformer, fit.model, self.device)
        self.spending = fit.spending
        return self

    def _learned_rows(self, table: pa.Table, decisions: Decisions, warn: bool) -> pa.Table:
        if self.spec.protection.epsilon:
            raise InputError("With epsilon, a fit has one budget and so no halves. Call fit.")
        check_table(table)
        if (spec := self.spec).rules:
            table = obedient_rows(spec.rules, decisions.typed(table), warn=warn)
        return decisions.typed(bounded_subset(table, spec.seed, spec.protection.min_rows))

    def _build(self) -> Model | None:
        if not (spans := self._fitted.spans(self.spec.target)):
            return None
        build = importlib.import_module(f"synth.models.{self.spec.model}").build
        model: Model = build(spans, self.spec.settings, derive_seed(self.spec.seed, "weights"))
        return model.to(self.device)

    def _train(
        self,
        table: pa.Table,
        on_progress: OnProgress | None,
        saver: Checkpoint | None,
        spent: float,
    ) -> Self:
        spec, transformer, started = self.spec, self._fitted, time.monotonic() - spent
        if (model := self._build()) is not None:
            data = transformer.encode(transformer.read(table), derive_rng(spec.seed, "encoding"))
            left = 60 * (spec.max_minutes or math.inf) - (time.monotonic() - started)
            run = Run(spec.seed, self.device, spec.epochs, max(left, 1e-3), on_progress, saver)
            if (people := self.decisions.people(table)) is not None:
                kept = limited_rows(
                    people, spec.protection.min_rows, derive_rng(spec.seed, "limit")
                )
                data = data[torch.from_numpy(kept)]
                run.people = torch.from_numpy(people[kept]).to(self.device)
            with working_on(self.device):
                model.fit(data.to(self.device), run)
            model.eval()
        plan = settled_plan(
            Sampler(transformer, model, self.device), derive_rng(spec.seed, "trial")
        )
        self._transformer = transformer.model_copy(update={"plan": plan})
        self._sampler = Sampler(self._transformer, model, self.device)
        return self
