"""The library's two public classes. Each only adapts arguments and results for the engine."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.dataset.folding import ROWS
from synth.dataset.opening import named_tables
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.decisions import DatasetDecisions
from synth.privacy.spending import Spending
from synth.progress import OnProgress
from synth.sampling.interpolation import interpolate
from synth.sources.intake import as_table
from synth.spec.database import DatabaseSpec
from synth.spec.fitting import FitSpec
from synth.spec.shares import Shares
from synth.synthesizer.engine import Engine, Where

Table: TypeAlias = pa.Table | pd.DataFrame
Data: TypeAlias = Table | Mapping[str, Table]


class _Synthesizer:
    """What the two classes share."""

    _engine: Engine

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls._over(Engine(spec))

    @classmethod
    def load(cls, folder: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model, from a path or a URI, on any device."""
        return cls._over(Engine.load(folder, device=device))

    def save(self, folder: str | Path) -> None:
        """Write the model, with a copy of any public table, to a path or a URI."""
        self._engine.save(folder)

    def fit(self, table: Data, *, on_progress: OnProgress | None = None) -> Self:
        """Learn the data. A bad device, key, column or rule raises before any training.

        With epsilon, each call spends it anew.
        """
        self._engine.fit(named_tables(table, self.spec), on_progress=on_progress)
        return self

    def fit_transformer(self, table: Data) -> Self:
        """The first half of `fit`: roles, protection, constraints and encoders."""
        self._engine.fit_transformer(named_tables(table, self.spec))
        return self

    def train(
        self,
        table: Data,
        *,
        on_progress: OnProgress | None = None,
        checkpoint: str | None = None,
        checkpoint_seconds: float = 30.0,
    ) -> Self:
        """The second half of `fit`. It saves its state as it goes, in files that are named after
        `checkpoint`, and resumes from them if they are there."""
        self._engine.train(
            named_tables(table, self.spec),
            on_progress=on_progress,
            checkpoint=checkpoint,
            checkpoint_seconds=checkpoint_seconds,
        )
        return self

    def complete(self, table: Table, *, seed: int | None = None) -> pa.Table:
        """One row for each of the table's, in order, with its values. The columns that it lacks
        are drawn to suit them, and so are its nulls. For a flat table's model only."""
        given = as_table(table)
        if not given.num_columns:  # Arrow would forget how many rows a DataFrame of none has.
            given = pa.table({"": pa.nulls(len(table))}).select([])
        return self._engine.complete_rows(given, seed)

    @property
    def spec(self) -> DatabaseSpec:
        return self._engine.spec

    @property
    def treatments(self) -> list[Treatment]:
        """Each private column's role, and the reason for it. A database's are TABLE.COLUMN."""
        return self._engine.treatments

    @property
    def relations(self) -> list[str]:
        """The rules and constraints that all sampled rows keep, in words."""
        return self._engine.relations

    @property
    def has_log_prob(self) -> bool:
        return self._engine.has_log_prob

    @property
    def device(self) -> str:
        """The device that it trains on."""
        return self._engine.device

    @classmethod
    def _over(cls, engine: Engine) -> Self:
        made = cls.__new__(cls)
        made._engine = engine
        return made


class Synthesizer(_Synthesizer):
    """Learns a table and draws new rows like it. It keeps none of the rows that it is given.

    The arguments are the keys of a spec file.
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
        given = {k: v for k, v in locals().items() if k in FitSpec.model_fields and v is not None}
        self._engine = Engine(FitSpec.parse(given))

    @classmethod
    def _over(cls, engine: Engine) -> Self:
        if engine.spec.tables:
            raise InputError("This is a model of several tables. Use DatabaseSynthesizer.")
        return super()._over(engine)

    def sample(
        self, rows: int, *, seed: int | None = None, where: Where = (), shares: Shares | None = None
    ) -> pa.Table:
        """Exactly `rows` rows that meet every condition in `where`, such as `"age>=40"`.

        `shares` fixes how often some values of one column occur: `{"fraud": {True: 0.5}}`.
        Without a seed, each call gives other rows.
        """
        return self._engine.sample(rows, seed=seed, where=where, shares=shares)[ROWS]

    def sample_blocks(
        self,
        rows: int,
        *,
        seed: int | None = None,
        where: Where = (),
        shares: Shares | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> Iterator[pa.Table]:
        """The rows of `sample`, a block at a time, in bounded memory.

        `shard=(i, n)` gives only part i of n. With one seed, the parts add up to the whole sample.
        """
        blocks = self._engine.sample_blocks(
            rows, seed=seed, where=where, shares=shares, shard=shard
        )
        return (block[ROWS] for block in blocks if len(block[ROWS]))

    def interpolate(self, rows: int, *, seed: int = 0) -> pa.Table:
        """For a GAN, the likeliest rows at even steps from one noise vector to another."""
        return interpolate(self._engine.sampler, rows, seed)

    def log_prob(self, table: Table) -> np.ndarray:
        """Each row's log-likelihood, in nats. Made-up values (keys, text) are not counted."""
        return self._engine.log_prob({ROWS: as_table(table)})

    @property
    def schema(self) -> pa.Schema:
        """The schema of sampled rows: the source's, less any dropped column."""
        return self._engine.schemas[ROWS]

    @property
    def decisions(self) -> Decisions:
        """The treatments, with who was taken for a person and why, and the notices of fitting."""
        return self._engine.decisions.of_source(ROWS)

    @property
    def spending(self) -> Spending | None:
        """After a fit with epsilon: its budget, what that went on, and the noisy row count."""
        return self._engine.spending


class DatabaseSynthesizer(_Synthesizer):
    """Learns a database, a history or a table with list columns. It keeps no private row.

    The arguments are the keys of a spec file. With `tables` it takes and gives a dict of tables by
    name, and without them one table.
    """

    def __init__(
        self,
        *,
        root: str | None = None,
        tables: Mapping[str, Any] | None = None,
        public: Sequence[str] = (),
        history: Mapping[str, str] | None = None,
        **keys: Any,
    ) -> None:
        given = {"root": root, "tables": tables, "public": public, "history": history} | keys
        self._engine = Engine(DatabaseSpec.parse({k: v for k, v in given.items() if v is not None}))

    def sample(
        self,
        roots: int,
        *,
        seed: int | None = None,
        where: Where = (),
        shares: Shares | None = None,
    ) -> Any:
        """Exactly `roots` families, or people of a history. Without a seed, each call differs.

        `where` and `shares` are as for a `Synthesizer`. They name columns of the root table, or
        those of a history that never change within a person.
        """
        tables = self._engine.sample(roots, seed=seed, where=where, shares=shares)
        return tables if self.spec.tables else tables[ROWS]

    def sample_blocks(
        self,
        roots: int,
        *,
        seed: int | None = None,
        where: Where = (),
        shares: Shares | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> Iterator[dict[str, pa.Table]]:
        """The tables of `sample`, a block of families at a time, in bounded memory.

        `shard=(i, n)` gives only part i of n. With one seed, the parts add up to the whole sample.
        The public tables come in the first block of the first shard.
        """
        return self._engine.sample_blocks(roots, seed=seed, where=where, shares=shares, shard=shard)

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        """The schema of each sampled table: the source's, less any dropped column."""
        return self._engine.schemas

    @property
    def decisions(self) -> DatasetDecisions:
        """Each table's treatments and people, and the notices of fitting."""
        return self._engine.decisions
