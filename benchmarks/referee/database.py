"""A database on disk: schema.json, and TABLE.parquet or a folder TABLE for each table.

schema.json has a spec's `root`, `public` and `tables`. A private row's first parent owns it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet as pq

Frames = dict[str, pd.DataFrame]


class Link(NamedTuple):
    child: str
    column: str
    parent: str


@dataclass(frozen=True)
class Schema:
    root: str
    public: list[str]
    tables: dict[str, dict]

    @classmethod
    def of(cls, folder: Path) -> "Schema":
        return cls(**json.loads((folder / "schema.json").read_text()))

    def key(self, table: str) -> str | None:
        return self.tables[table].get("key")

    def order(self, table: str) -> str | None:
        return self.tables[table].get("order")

    def links(self, table: str) -> list[Link]:
        return [Link(table, *pair) for pair in self.tables[table].get("parents", {}).items()]

    def owned_by(self, owner: str) -> list[Link]:
        private = [name for name in self.tables if name not in (*self.public, owner)]
        return [link for name in private for link in self.links(name)[:1] if link.parent == owner]

    def ownership(self, owner: str | None = None) -> Iterator[Link]:
        """The links from the root down to all that it owns, parents first."""
        for link in self.owned_by(owner or self.root):
            yield link
            yield from self.ownership(link.child)

    def lookups(self, table: str) -> list[Link]:
        """A table's links to parents that do not own it."""
        owning = set(self.ownership())
        return [link for link in self.links(table) if link not in owning and link.parent != table]

    def read(self, folder: Path) -> Frames:
        paths = {name: folder / name for name in self.tables}
        return {
            name: pq.read_table(path if path.is_dir() else f"{path}.parquet").to_pandas(
                date_as_object=False
            )
            for name, path in paths.items()
        }
