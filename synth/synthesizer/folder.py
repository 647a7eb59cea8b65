"""A model folder: versioned JSON, safetensors and the public tables. No pickle, no private row."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pyarrow as pa
import safetensors.torch
from torch import Tensor

from synth.constraints.declared.kinds import Declared
from synth.dataset.folding import ROWS, Folding
from synth.dataset.graph import Graph
from synth.errors import InputError
from synth.fitted.dataset import FittedDataset
from synth.fitted.decisions import Decisions
from synth.fitted.sequence import with_token_names
from synth.fitted.table import FittedTable
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.keeping import keeping_declared
from synth.privacy.spending import Spending
from synth.spec.database import DatabaseSpec
from synth.storage.location import Location
from synth.storage.stored import Stored
from synth.synthesizer import migrations
from synth.synthesizer.migrations.networks import with_tokens_of_database_1

FORMAT_VERSION = 3
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"

Weights = dict[str, Tensor]


class TableEntry(Stored):
    decisions: Decisions
    encoding: FittedTable


class Layout(Stored):
    """How the tables of a history or a database are linked."""

    folding: Folding
    graph: Graph
    roots: int
    notices: list[str]
    remade: dict[str, Decisions] = {}
    withheld: dict[str, list[str]] = {}


class Description(Stored):
    """model.json, as model.schema.json defines it.

    `spec.options` lists every setting, so that a new default cannot alter the model.
    `files` has the SHA-256 of every other file. There are no weights until the model is trained.
    A flat table has no `layout`: under epsilon, its size and its source's schema are not public.
    """

    format_version: int
    spec: DatabaseSpec
    layout: Layout | None = None
    tables: dict[str, TableEntry]
    declared: dict[str, Declared] = {}
    spending: Spending | None = None
    files: dict[str, str]


@dataclass(frozen=True)
class FittedModel:
    """All that fitting makes. A table that leaves nothing to learn has no weights."""

    decisions: DatasetDecisions
    tables: dict[str, FittedTable]
    public: dict[str, pa.Table] = field(default_factory=dict)
    weights: dict[str, Weights] | None = None
    spending: Spending | None = None

    @property
    def linked(self) -> FittedDataset:
        return FittedDataset.of(self.decisions.graph, self.tables, self.public)

    def with_token_names(self) -> Self:
        return (
            self if self.decisions.is_flat else replace(self, tables=with_token_names(self.linked))
        )

    def keeping(self, declared: dict[str, Declared]) -> Self:
        """With what a SQL source declares, less the texts in it that protection has not kept."""
        decisions = self.decisions.model_copy(update={"declared": declared})
        decisions, tables = keeping_declared(decisions, self.tables, self.public)
        return replace(self, decisions=decisions, tables=tables)

    def save(self, folder: str | Path) -> None:
        location, public = Location(folder), self.decisions.graph.public
        files = {_public_file(at): _serialized(self.public[name]) for at, name in enumerate(public)}
        if self.weights is not None:
            files[WEIGHTS] = safetensors.torch.save(
                {
                    f"{table}/{name}": tensor.contiguous().clone()
                    for table, own in self.weights.items()
                    for name, tensor in own.items()
                }
            )
        for name, data in files.items():
            with (location / name).writer() as file:
                file.write(data)
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        (location / DESCRIPTION).write(self._description(digests).model_dump_json())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        location = Location(folder)
        stored = _read_description(location)
        decisions = _decisions(stored).model_copy(update={"declared": stored.declared})
        public = {
            name: pa.ipc.open_stream(_read_checked(location, _public_file(at), stored)).read_all()
            for at, name in enumerate(decisions.graph.public)
        }
        tables = {name: entry.encoding for name, entry in stored.tables.items()}
        weights = _read_weights(location, stored) if WEIGHTS in stored.files else None
        model = cls(decisions, tables, public, weights, stored.spending)
        if stored.format_version < FORMAT_VERSION and not decisions.is_flat:
            named = model.with_token_names().tables
            return replace(model, tables={n: with_tokens_of_database_1(named[n]) for n in named})
        return model

    def _description(self, files: dict[str, str]) -> Description:
        decided, spec = self.decisions, self.decisions.spec
        layout = Layout(**{key: getattr(decided, key) for key in Layout.model_fields})
        return Description(
            format_version=FORMAT_VERSION,
            spec=spec.model_copy(update={"options": spec.settings.model_dump(mode="json")}),
            layout=None if decided.is_flat else layout,
            tables={
                name: TableEntry(decisions=own, encoding=self.tables[name])
                for name, own in decided.tables.items()
            },
            declared=decided.declared,
            spending=self.spending,
            files=files,
        )


def _decisions(stored: Description) -> DatasetDecisions:
    tables = {name: entry.decisions for name, entry in stored.tables.items()}
    if stored.layout:
        return DatasetDecisions(spec=stored.spec, tables=tables, **dict(stored.layout))
    schema = stored.tables[ROWS].encoding.transformer.columns.written_schema
    return DatasetDecisions.of_table(stored.spec, schema, tables[ROWS], rows=0)


def _read_description(folder: Location) -> Description:
    files = (folder / name for name in (DESCRIPTION, migrations.DATABASE_DESCRIPTION))
    if not (file := next((one for one in files if one.exists()), None)):
        raise InputError(f"{folder} is not a model folder: it has no {DESCRIPTION}.")
    try:
        fields = json.loads(file.read())
        if (version := fields["format_version"]) < FORMAT_VERSION:
            fields = migrations.converted_description(fields)
        if version <= FORMAT_VERSION:
            return Description.model_validate(fields)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Copy the folder again, or fit again.") from None
    raise InputError(f"{file} has format version {version}. Upgrade prefect-synth to read it.")


def _read_weights(folder: Location, stored: Description) -> dict[str, Weights]:
    tensors = safetensors.torch.load(_read_checked(folder, WEIGHTS, stored))
    if stored.format_version < FORMAT_VERSION:
        tensors = migrations.converted_weights(tensors, is_flat=not stored.layout)
    by_table: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        table, name = key.rsplit("/", 1)
        by_table.setdefault(table, {})[name] = tensor
    return by_table


def _read_checked(folder: Location, name: str, stored: Description) -> bytes:
    data = file.read() if (file := folder / name).exists() else b""
    if hashlib.sha256(data).hexdigest() != stored.files.get(name):
        raise InputError(f"{file} is missing or damaged. Copy or fit it again.")
    return data


def _public_file(at: int) -> str:
    return f"public-{at}.arrow"


def _serialized(table: pa.Table) -> bytes:
    """As Arrow's own stream, which unlike Parquet gives back every type as it was."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())
