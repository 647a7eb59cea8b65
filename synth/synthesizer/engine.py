"""The one engine: fit a dataset, sample one like it, save and load. It keeps no private row."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.constraints.declared.kinds import Declared
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.opening import is_related
from synth.dataset.tables import Dataset
from synth.errors import InputError, NotFittedError, UnknownColumnError
from synth.fitting.decisions import DatasetDecisions, decide_dataset, own_columns
from synth.fitting.declared.deciding import with_declared
from synth.fitting.noisy.checks import check_source
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.base import LikelihoodModel
from synth.models.device import chosen_device, working_on
from synth.parsing.schema import empty_table
from synth.privacy.spending import Spending
from synth.progress import OnProgress
from synth.sampling.blocks import Block, blocks_of
from synth.sampling.declared import mended
from synth.sampling.families.sampler import FamilySampler
from synth.sampling.log_prob import log_prob
from synth.sampling.request import Shares, Stratum, checked_seed, make_strata
from synth.sampling.sampler import Sampler
from synth.sources.sql_schema import DeclaredSchema
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec
from synth.synthesizer.encoding import Whole, check_same_shape, fit_encoders, learned_rows
from synth.synthesizer.folder import FittedModel
from synth.synthesizer.training import Training, build_model

Where = str | Sequence[str]


class Engine:
    """It takes and gives tables by name, in the source's shape. A lone table is named ROWS.

    A *root* is a row of a flat table, a person of a history, or a family of a database.
    """

    def __init__(self, spec: FitSpec, fitted: FittedModel | None = None) -> None:
        self.spec, self._fitted = DatabaseSpec.taken_from(spec), fitted
        self._sampler: Sampler | FamilySampler | None = None

    @classmethod
    def load(cls, folder: str | Path, *, device: str = "auto") -> Self:
        fitted = FittedModel.load(folder)
        return cls(fitted.decisions.spec.model_copy(update={"device": device}), fitted)

    def save(self, folder: str | Path) -> None:
        self.fitted.save(folder)

    def fit(
        self,
        tables: Tables,
        *,
        on_progress: OnProgress | None = None,
        decisions: DatasetDecisions | None = None,
        declared: DeclaredSchema | None = None,
    ) -> Self:
        """Under epsilon, `decisions` only say that the source has been checked. Without them, the
        rows keep what a SQL source has `declared`."""
        if declared and not decisions:
            decisions = with_declared(decide_dataset(tables, self.spec), declared, tables)
        training = Training(self.spec, self.device, on_progress)
        if not self.spec.protection.epsilon:
            return self._train(training, self._fit_encoders(tables, decisions, None))
        if is_related(self.spec, {ROWS: tables[ROWS].schema}):
            decide_dataset(tables, self.spec)  # It refuses list columns by name.
        if not decisions:
            check_source(tables[ROWS], self.spec)
        with working_on(self.device):
            fitted = training.private_fit(tables[ROWS])
        self._fitted, self._sampler = fitted.keeping(decisions.declared if decisions else {}), None
        return self

    def fit_transformer(
        self,
        tables: Tables,
        *,
        decisions: DatasetDecisions | None = None,
        whole: Whole | None = None,
    ) -> Self:
        """The first half of `fit`. A release passes the `decisions` that it has made of the `whole`
        source. No made-up id then equals one of the source's, though only `tables` are learned."""
        self._refuse_epsilon()
        self._fit_encoders(tables, decisions, whole)
        return self

    def train(
        self,
        tables: Tables,
        *,
        on_progress: OnProgress | None = None,
        checkpoint: str | None = None,
        checkpoint_seconds: float = 30.0,
    ) -> Self:
        self._refuse_epsilon()
        check_same_shape(tables, self.decisions)
        training = Training(self.spec, self.device, on_progress, checkpoint, checkpoint_seconds)
        return self._train(training, learned_rows(tables, self.decisions))

    def sample(
        self,
        count: int,
        *,
        seed: int | None = None,
        where: Where = (),
        shares: Shares | None = None,
    ) -> dict[str, pa.Table]:
        blocks = list(self.sample_blocks(count, seed=seed, where=where, shares=shares))
        return {name: pa.concat_tables(block[name] for block in blocks) for name in blocks[0]}

    def sample_blocks(
        self,
        count: int,
        *,
        seed: int | None = None,
        where: Where = (),
        shares: Shares | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> Iterator[dict[str, pa.Table]]:
        """A bad request raises here, before any block is asked for."""
        seed = checked_seed(count, "rows" if self.decisions.is_flat else "roots", seed, shard)
        sampler, strata = self.sampler, self._strata(where, shares)
        for stratum in strata:
            sampler.check(stratum)
        if count == 0 and shard[0] == 0:
            return iter([self._no_rows() | self.fitted.public])
        blocks = blocks_of(int(count), sampler.block_size, strata, seed, shard)
        return (mended(self._drawn(one), self.fitted.public, self.decisions, one) for one in blocks)

    def meets(self, tables: Tables, where: Where) -> np.ndarray:
        """Which roots meet the conditions, as `sample` reads them."""
        root, (asked,) = self.decisions.graph.root, self._strata(where, None)
        table = own_columns(self.decisions.dataset(tables), root, None)
        frame = self.fitted.tables[root].transformer.columns.read(table)
        met = (allowed.meets(frame[name]) for name, allowed in asked.conditions.items())
        return np.logical_and.reduce([np.ones(len(table), bool), *met])

    def log_prob(self, tables: Tables) -> np.ndarray:
        if not isinstance(self.sampler, Sampler):
            raise InputError("Only a flat table's rows have a likelihood.")
        if not self.has_log_prob:
            raise InputError(f"{self.spec.model} has no likelihood. The autoregressive model does.")
        return log_prob(self.sampler, tables[ROWS])

    @property
    def has_log_prob(self) -> bool:
        return isinstance(self.sampler, Sampler) and isinstance(self.sampler.model, LikelihoodModel)

    @property
    def fitted(self) -> FittedModel:
        if self._fitted is None:
            raise NotFittedError("This synthesizer is not fitted. Call fit first.")
        return self._fitted

    @property
    def sampler(self) -> Sampler | FamilySampler:
        self._sampler = self._sampler or self._new_sampler()
        return self._sampler

    @property
    def decisions(self) -> DatasetDecisions:
        return self.fitted.decisions

    @property
    def spending(self) -> Spending | None:
        return self._fitted.spending if self._fitted else None

    @property
    def device(self) -> str:
        """It is looked for only now, as specs move between machines."""
        return chosen_device(self.spec.device)

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        """The schema of each sampled table: the source's, less any dropped column."""
        decided, fitted = self.decisions, self.fitted
        own = {name: one.transformer.columns.written_schema for name, one in fitted.tables.items()}
        if decided.is_flat:
            return own
        tables = {
            name: empty_table(
                pa.schema([*own[name], *map(real.field, decided.graph.foreign_columns(name))])
            )
            for name, real in decided.unfolded_schemas().items()
        }
        folded = decided.folding.folded(tables | fitted.public, decided.graph)
        return {name: table.schema for name, table in folded.items()}

    @property
    def treatments(self) -> list[Treatment]:
        """Each private column's role, named TABLE.COLUMN in a database."""
        return [
            one.model_copy(update={"name": f"{name}.{one.name}" if self.spec.tables else one.name})
            for name in self.decisions.private
            for one in self.decisions.of_source(name).treatments
        ]

    @property
    def relations(self) -> list[str]:
        """The constraints that all sampled rows keep, in words."""
        return [
            words if self.decisions.is_flat else f"{name}: {words}"
            for name, fitted in self.fitted.tables.items()
            for words in fitted.describe()
        ]

    def derived_columns(self, table: str) -> set[str]:
        """A table's totals and copies of other rows, which keep to no values of their own."""
        own = [t for name, t in self.fitted.tables.items() if name == table or self.spec.history]
        computed = {one.column for one in self.decisions.declared.get(table, Declared()).computed}
        return {column for fitted in own for column in fitted.derived_columns} | computed

    @property
    def rows_per_root(self) -> float:
        """Of all private tables together."""
        return sum(fitted.size for fitted in self.fitted.tables.values())

    def _refuse_epsilon(self) -> None:
        if self.spec.protection.epsilon:
            raise InputError("With epsilon, a fit has one budget and so no halves. Call fit.")

    def _fit_encoders(
        self, tables: Tables, decisions: DatasetDecisions | None, whole: Whole | None
    ) -> Dataset:
        fitted, real = fit_encoders(tables, self.spec, decisions, whole)
        self._fitted, self._sampler = fitted.keeping(fitted.decisions.declared), None
        return real

    def _train(self, training: Training, real: Dataset) -> Self:
        with working_on(self.device):
            self._fitted, self._sampler = training.trained(self.fitted, real), None
        return self

    def _new_sampler(self) -> Sampler | FamilySampler:
        fitted, decided = self.fitted, self.decisions
        if fitted.weights is None:
            raise NotFittedError("This synthesizer is not trained. Call fit first.")
        if decided.is_flat:
            transformer = fitted.tables[ROWS].transformer
            if (model := build_model(transformer, self.spec, self.device)) is not None:
                model.load_state_dict(fitted.weights.get(ROWS, {}))
                model.eval()
            return Sampler(transformer, model, self.device)
        # Rows with a context are drawn in many small steps, so always on the CPU.
        networks = {n: Conditionals(Ensemble.from_tensors(w)) for n, w in fitted.weights.items()}
        return FamilySampler(fitted.linked, networks, decided.unfolded_schemas())

    def _strata(self, where: Where, shares: Shares | None) -> list[Stratum]:
        root = self.decisions.graph.root
        try:
            return make_strata(where, shares, self.fitted.tables[root].transformer.columns)
        except UnknownColumnError as error:
            if self.decisions.is_flat:
                raise
            scope = "that never change within a person" if self.spec.history else "without lists"
            if self.spec.tables:
                scope = f"of {root}, other than its foreign keys and lists"
            raise InputError(f"{error} (Conditions are on the columns {scope}.)") from None

    def _no_rows(self) -> dict[str, pa.Table]:
        return {name: empty_table(schema) for name, schema in self.schemas.items()}

    def _drawn(self, block: Block) -> dict[str, pa.Table]:
        """The public tables come with the first block."""
        tables, decided = self.sampler.draw(block), self.decisions
        if decided.is_flat:
            return tables
        public = self.fitted.public if block.index == 0 else {}
        return self._no_rows() | public | decided.folding.folded(tables, decided.graph)
