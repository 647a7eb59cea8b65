"""The one engine: fit a dataset, sample one like it, save and load. It keeps no private row."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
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
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import with_declared
from synth.fitting.noisy.checks import check_source
from synth.fitting.table_inputs import own_columns
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.base import CompletingModel, LikelihoodModel
from synth.models.device import chosen_device, working_on
from synth.parsing.schema import empty_table
from synth.privacy.spending import Spending
from synth.progress import OnProgress
from synth.sampling.blocks import Block, blocks_of
from synth.sampling.completion import completed
from synth.sampling.declared import mended
from synth.sampling.families.late import needs_first_block, with_late_links
from synth.sampling.families.sampler import FamilySampler
from synth.sampling.given import Given, in_types_of, with_cells_of
from synth.sampling.log_prob import log_prob
from synth.sampling.request import Stratum, checked_seed, make_strata
from synth.sampling.sampler import Sampler
from synth.seeds import derive_rng
from synth.sources.sql_schema import DeclaredSchema
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec
from synth.spec.shares import Shares
from synth.synthesizer.encoding import Whole, check_same_shape, fit_encoders, learned_rows
from synth.synthesizer.folder import FittedModel
from synth.synthesizer.training import Training, build_model

Where = str | Sequence[str]

log = logging.getLogger(__name__)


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
        only = Block(0, 1, 0, count, (), seed)
        if not self.fitted.tables:
            return self._made_up(only, bool(where or shares), shard)
        sampler, strata = self.sampler, self._strata(where, shares)
        for stratum in strata:
            sampler.check(stratum)
        if count == 0 and shard[0] == 0:
            return iter([self.completed(self._no_drawn_rows() | self.fitted.public, only)])
        blocks = partial(blocks_of, int(count), sampler.block_size, strata, seed)
        first = cache(lambda: self._drawn(dict, next(blocks((0, 1)))))
        return map(partial(self._drawn, first), blocks(shard))

    def complete_rows(self, table: pa.Table, seed: int | None = None) -> pa.Table:
        """A row for each of the table's, with its values. The other cells are drawn."""
        if not self.decisions.is_flat:
            raise InputError(
                "Only a flat table's rows can be completed, and this model has a history, lists "
                "or several tables. Sample with conditions instead."
            )
        if not (self.can_complete and isinstance(sampler := self.sampler, Sampler)):
            raise InputError(
                f"{self.spec.model} cannot complete given rows. The autoregressive model can."
            )
        rows, transformer = len(table), sampler.transformer
        seed, table = (
            checked_seed(rows, "rows", seed, (0, 1)),
            in_types_of(self.schemas[ROWS], table),
        )
        if not rows:
            return self._no_rows()[ROWS]
        given, block = Given.read(transformer, table), Block(0, 1, 0, rows, (), seed)
        frame = completed(sampler, given, rows, rng := derive_rng(seed, "completion"))
        drawn = with_cells_of(table, sampler.written(frame, block, rng))
        return with_cells_of(table, mended({ROWS: drawn}, {}, self.decisions, block)[ROWS])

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
    def can_complete(self) -> bool:
        own = self.decisions.is_flat and self.sampler
        return isinstance(own, Sampler) and isinstance(own.model, CompletingModel | None)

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
        decided = self.decisions
        if decided.is_flat:
            return {ROWS: self.fitted.tables[ROWS].transformer.columns.written_schema}
        public = {name: empty_table(decided.remade_schema(name)) for name in decided.graph.public}
        folded = decided.folding.folded(self._no_drawn_rows() | public, decided.graph)
        return {name: table.schema for name, table in folded.items()}

    @property
    def treatments(self) -> list[Treatment]:
        """Each private column's role, named TABLE.COLUMN in a database."""
        return [
            one.model_copy(update={"name": f"{name}.{one.name}" if self.spec.tables else one.name})
            for name in (*self.decisions.private, *self.decisions.remade)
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
        return sum(fitted.size for fitted in self.fitted.tables.values()) or 1.0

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

    def _no_drawn_rows(self) -> dict[str, pa.Table]:
        """Of each learned table, unfolded."""
        graph, empty = self.decisions.graph, {}
        for name, real in self.decisions.unfolded_schemas().items():
            own = self.fitted.tables[name].transformer.columns.written_schema
            empty[name] = empty_table(
                pa.schema([*own, *map(real.field, graph.foreign_columns(name))])
            )
        return empty

    def _made_up(
        self, block: Block, has_conditions: bool, shard: tuple[int, int]
    ) -> Iterator[dict[str, pa.Table]]:
        """The one block of a database of which nothing is learned."""
        root, roots = self.decisions.graph.root, self.decisions.roots
        if has_conditions:
            raise InputError(f"{root} is too small to learn from, so it can take no condition.")
        if block.total != roots:
            log.warning("%s is too small to learn from, and keeps its %s rows.", root, roots)
        return iter([self.completed(self.fitted.public, block)] * (shard[0] == 0))

    def _drawn(self, first: Callable[[], Tables], block: Block) -> dict[str, pa.Table]:
        """`first` gives the first block."""
        tables, decided = self.sampler.draw(block), self.decisions
        if decided.is_flat:
            return mended(tables, {}, decided, block)
        is_waiting = block.index and needs_first_block(decided.graph)
        public = {n: first()[n] if is_waiting else t for n, t in self.fitted.public.items()}
        return self.completed(tables | public, block)

    def completed(
        self, tables: Tables, block: Block, reopened: Mapping[str, np.ndarray] | None = None
    ) -> dict[str, pa.Table]:
        """Linked, mended and in the source's shape. The public and the small tables come with the
        first block. The `reopened` rows choose their late links again."""
        decided, rng = self.decisions, derive_rng(block.seed, "late links", block.index)
        tables = with_late_links(decided, tables, rng, reopened or {}, is_first=not block.index)
        public = {name: tables.pop(name) for name in decided.graph.public}
        folded = decided.folding.folded(tables | ({} if block.index else public), decided.graph)
        return mended(self._no_rows() | folded, public, decided, block)
