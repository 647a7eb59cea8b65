"""A database's model folder: versioned JSON, safetensors, and a copy of each public table."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import safetensors.torch
from torch import Tensor

from synth.fitting.related.decisions import DatabaseDecisions
from synth.models.autoregressive.committee import Committee
from synth.storage.location import Location
from synth.storage.stored import Stored
from synth.synthesizer.folder import WEIGHTS, read_checked, read_description
from synth.synthesizer.migrations import network_of_database_1
from synth.transform.related.fitted_table import FittedTable

FORMAT_VERSION = 2
"""Raise it with any change to the walk, since the weights know their tokens only by position."""
DESCRIPTION = "database.json"


class Description(Stored):
    """`digests` has every other file of the folder. There are no weights until it is trained."""

    format_version: int
    decisions: DatabaseDecisions
    fitted_tables: dict[str, FittedTable]
    digests: dict[str, str]


@dataclass(frozen=True)
class DatabaseFolder:
    decisions: DatabaseDecisions
    fitted_tables: dict[str, FittedTable]
    public: dict[str, pa.Table]
    networks: dict[str, Committee] | None = None

    def save(self, folder: str | Path) -> None:
        location, public = Location(folder), self.decisions.graph.public
        files = {_public_file(at): _serialized(self.public[name]) for at, name in enumerate(public)}
        if self.networks is not None:
            files[WEIGHTS] = safetensors.torch.save(
                {
                    f"{name}/{key}": tensor.contiguous().clone()
                    for name, network in self.networks.items()
                    for key, tensor in network.tensors().items()
                }
            )
        for name, data in files.items():
            with (location / name).writer() as file:
                file.write(data)
        description = Description(
            format_version=FORMAT_VERSION,
            decisions=self.decisions,
            fitted_tables=self.fitted_tables,
            digests={name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        )
        (location / DESCRIPTION).write(description.model_dump_json())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        location = Location(folder)
        stored = read_description(location / DESCRIPTION, Description, FORMAT_VERSION)

        def checked(name: str) -> bytes:
            return read_checked(location / name, stored.digests.get(name))

        public = {
            name: pa.ipc.open_stream(checked(_public_file(at))).read_all()
            for at, name in enumerate(stored.decisions.graph.public)
        }
        networks = None
        if WEIGHTS in stored.digests:
            networks = _networks(checked(WEIGHTS), stored.format_version)
        return cls(stored.decisions, stored.fitted_tables, public, networks)


def _public_file(at: int) -> str:
    return f"public-{at}.arrow"


def _serialized(table: pa.Table) -> bytes:
    """As Arrow's own stream, which unlike Parquet gives back every type as it was."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _networks(data: bytes, version: int) -> dict[str, Committee]:
    by_table: dict[str, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load(data).items():
        table, name = key.rsplit("/", 1)
        by_table.setdefault(table, {})[name] = tensor
    read = network_of_database_1 if version == 1 else Committee.from_tensors
    return {table: read(tensors) for table, tensors in by_table.items()}
