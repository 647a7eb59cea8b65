"""Related tables: fit them together, and sample families whose keys join."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.errors import InputError, NotFittedError
from synth.fitting.related.decisions import DatabaseDecisions, decide_database
from synth.fitting.related.preparing import prepared
from synth.fitting.related.tables import fit_tables
from synth.fitting.related.training import Training
from synth.models.autoregressive.conditionals import Conditionals
from synth.models.device import chosen_device, working_on
from synth.progress import OnProgress
from synth.sampling.related.sampler import DatabaseSampler
from synth.sampling.request import checked_seed
from synth.spec.database import DatabaseSpec
from synth.synthesizer.database_folder import DatabaseFolder
from synth.tables.intake import as_table
from synth.tables.related.database import Database
from synth.tables.related.folding import ROWS
from synth.tables.related.sources import check_size
from synth.transform.related.surroundings import Blueprint

Table: TypeAlias = pa.Table | pd.DataFrame
Source: TypeAlias = Mapping[str, Table] | Table


class DatabaseSynthesizer:
    """Learns a database, a history or a table with list columns. It keeps no private row.

    The arguments are the keys of a spec file, described in docs/databases.md. With `tables` it
    takes and gives a dict of tables by name, and without them one table.
    """

    has_log_prob = False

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
        self.spec = DatabaseSpec.parse(
            {k: value for k, value in given.items() if value is not None}
        )
        self._folder: DatabaseFolder | None = None

    @classmethod
    def from_spec(cls, spec: DatabaseSpec) -> Self:
        return cls(**{key: getattr(spec, key) for key in DatabaseSpec.model_fields})

    @classmethod
    def load(cls, folder: str | Path, *, device: str = "auto") -> Self:
        """Open a saved model, from a path or a URI, on any device."""
        stored = DatabaseFolder.load(folder)
        loaded = cls.from_spec(stored.decisions.spec.model_copy(update={"device": device}))
        loaded._folder = stored
        return loaded

    def save(self, folder: str | Path) -> None:
        """Write the model, with a copy of each public table, to a path or a URI."""
        self._stored.save(folder)

    def fit(self, tables: Source, *, on_progress: OnProgress | None = None) -> Self:
        """A bad device, key, column or rule raises before any training."""
        started, device = time.monotonic(), self.device
        database = self._fit_tables(tables, None, None)
        return self._train(database, Training(self.decisions, device, on_progress), started)

    def fit_transformer(
        self,
        tables: Source,
        *,
        decisions: DatabaseDecisions | None = None,
        whole: Source | None = None,
    ) -> Self:
        """The first half of `fit`. A release passes the `decisions` that it has made of the
        `whole` source, and no made-up key then equals one of the source's."""
        self._fit_tables(tables, decisions, whole)
        return self

    def train(
        self,
        tables: Source,
        *,
        on_progress: OnProgress | None = None,
        checkpoint: str | None = None,
        checkpoint_seconds: float = 30.0,
    ) -> Self:
        """The second half of `fit`. It resumes from the files named after `checkpoint`."""
        started, database = time.monotonic(), prepared(self._named(tables), self.decisions)
        training = Training(
            self.decisions, self.device, on_progress, checkpoint, checkpoint_seconds
        )
        return self._train(database, training, started)

    def sample(self, roots: int, *, seed: int | None = None) -> Any:
        """Exactly `roots` families, or people of a history. Without a seed, each call differs."""
        blocks = list(self.sample_blocks(roots, seed=seed))
        tables = {name: pa.concat_tables(b[name] for b in blocks) for name in blocks[0]}
        return tables if self.spec.tables else tables[ROWS]

    def sample_blocks(
        self, roots: int, *, seed: int | None = None, shard: tuple[int, int] = (0, 1)
    ) -> Iterator[dict[str, pa.Table]]:
        """The tables of `sample`, a block of families at a time, in bounded memory.

        `shard=(i, n)` gives only part i of n. With one seed, the parts add up to the whole sample.
        The public tables come in the first block of the first shard.
        """
        seed = checked_seed(roots, "roots", seed, shard)
        blocks = self._sampler().blocks(roots, seed, shard)
        return self._folded(blocks, has_public=shard[0] == 0, is_empty=roots == 0)

    @property
    def decisions(self) -> DatabaseDecisions:
        return self._stored.decisions

    @property
    def schemas(self) -> dict[str, pa.Schema]:
        """The schema of each sampled table: the source's, less any dropped column."""
        graph, folding, tables = self.decisions.graph, self.decisions.folding, {}
        for name, real in self._unfolded_schemas().items():
            own = self._stored.fitted_tables[name].transformer.columns.written_schema
            foreign = map(real.field, graph.foreign_columns(name))
            tables[name] = pa.schema([*own, *foreign]).empty_table()
        folded = folding.folded(tables | self._stored.public, graph)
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
        """The exact relations that every sampled family keeps, in words."""
        fitted_tables = self._stored.fitted_tables
        return [
            f"{name}: {words}" for name in fitted_tables for words in fitted_tables[name].describe()
        ]

    def derived_columns(self, table: str) -> set[str]:
        """A table's totals and copies of other rows, which keep to no values of their own."""
        fits = self._blueprint().fitted_tables
        own = [fitted for name, fitted in fits.items() if name == table or self.spec.history]
        return {tie.column for fitted in own for tie in (*fitted.totals, *fitted.copies)}

    @property
    def rows_per_root(self) -> float:
        """Of all private tables together."""
        return sum(fitted.size for fitted in self._stored.fitted_tables.values())

    @property
    def device(self) -> str:
        """Where it trains. Sampling takes many small steps, so it always runs on the CPU."""
        return chosen_device(self.spec.device)

    @property
    def _stored(self) -> DatabaseFolder:
        if self._folder is None:
            raise NotFittedError("This DatabaseSynthesizer is not fitted. Call fit(tables) first.")
        return self._folder

    def _blueprint(self) -> Blueprint:
        return Blueprint.of(self.decisions.graph, self._stored.fitted_tables, self._stored.public)

    def _unfolded_schemas(self) -> dict[str, pa.Schema]:
        folding = self.decisions.folding
        empty = {name: folding.source_schema(name).empty_table() for name in folding.schemas}
        tables = self.decisions.database(empty).tables
        return {name: tables[name].schema for name in self._stored.fitted_tables}

    def _sampler(self) -> DatabaseSampler:
        if (networks := self._stored.networks) is None:
            raise NotFittedError("This DatabaseSynthesizer is not trained. Call fit(tables) first.")
        conditionals = {name: Conditionals(network) for name, network in networks.items()}
        return DatabaseSampler(self._blueprint(), conditionals, self._unfolded_schemas())

    def _folded(
        self, blocks: Iterator[dict[str, pa.Table]], has_public: bool, is_empty: bool
    ) -> Iterator[dict[str, pa.Table]]:
        empty = {name: schema.empty_table() for name, schema in self.schemas.items()}
        folding, graph = self.decisions.folding, self.decisions.graph
        public = self._stored.public if has_public else {}
        for block in [{}] if is_empty else blocks:
            yield empty | public | (block and folding.folded(block, graph))
            public = {}

    def _named(self, tables: Source) -> dict[str, pa.Table]:
        if not isinstance(tables, Mapping):
            if self.spec.tables:
                raise InputError("A database is a dict of tables by name, not one table.")
            tables = {ROWS: tables}
        elif not self.spec.tables and list(tables) != [ROWS]:
            raise InputError("To fit several tables, give root and tables.")
        wanted = self.spec.tables or [ROWS]
        named = {name: as_table(table) for name, table in tables.items() if name in wanted}
        check_size({name: (table.num_rows, table.num_columns) for name, table in named.items()})
        return named

    def _fit_tables(
        self, tables: Source, decisions: DatabaseDecisions | None, whole: Source | None
    ) -> Database:
        named = self._named(tables)
        decisions = decisions or decide_database(named, self.spec)
        database = prepared(named, decisions, warn=True)
        everything = decisions.database(named if whole is None else self._named(whole))
        schemas = {name: decisions.folding.source_schema(name) for name in self.spec.public}
        public = {name: named[name].select(s.names).cast(s) for name, s in schemas.items()}
        self._folder = DatabaseFolder(
            decisions, fit_tables(database, decisions, everything), public
        )
        return database

    def _train(self, database: Database, training: Training, started: float) -> Self:
        with working_on(self.device):
            networks = training.run(database, self._blueprint(), started)
        self._folder = replace(self._stored, networks=networks)
        return self
