"""Which tables and columns a source's nested columns become, and what the spec says of each."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from synth.dataset.nesting import Lists, Parts
from synth.dataset.positions import count_positions
from synth.errors import InputError
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import MAX_TABLES, RelatedTable

Specs = Mapping[str, ColumnSpec]
ROW_KEY_END = " (row)"


def row_key(table: str) -> str:
    return table + ROW_KEY_END


def dropped_columns(specs: Specs) -> set[str]:
    return {name for name, spec in specs.items() if spec.role == Role.DROP}


def specs_within(column: str, specs: Specs, source: Collection[str]) -> dict[str, ColumnSpec]:
    """Those of a column and of its fields. `source` are the columns beside it."""
    return {
        name: spec
        for name, spec in specs.items()
        if name == column or (name.startswith((f"{column}.", f"{column}#")) and name not in source)
    }


class Unfolding:
    """It adds to `about` the tables that lists become, and gives each part its spec."""

    def __init__(self, about: dict[str, RelatedTable], min_rows: int) -> None:
        self.about, self._min_rows = about, min_rows
        self.lists: dict[str, tuple[str, str]] = {}
        self.emptied: list[tuple[str, str]] = []
        self.positions: dict[str, int] = {}

    def add(self, table: str, parts: Parts, specs: Specs, people: np.ndarray) -> None:
        """`parts` are those of one column. A spec that names none is left for a later refusal."""
        used = self._add(table, parts, specs, people)
        self.say(table, {name: spec for name, spec in specs.items() if name not in used})

    def say(self, table: str, specs: Specs) -> None:
        own = self.about[table]
        self.about[table] = own.model_copy(update={"columns": {**own.columns, **specs}})

    def _add(self, table: str, parts: Parts, specs: Specs, people: np.ndarray) -> set[str]:
        """`people` are whose the rows are. It gives the specs that it used."""
        used: set[str] = set()
        for name, part in parts.items():
            above = [other for other in specs if covers(other, name)]
            spec = _inherited(specs[max(above, key=len)], name) if above else None
            used.update(above)
            if not isinstance(part, Lists):
                inner = specs_within(name, specs, ()) if arrow.is_struct(part.type) else {}
                self.say(table, inner | ({name: spec} if spec else {}))
                used.update(inner)
            elif spec and spec.role == Role.DROP:
                used.update(specs_within(name, specs, ()))
            elif len(np.unique(people[part.sizes > 0])) < self._min_rows:
                self.emptied.append((table, name))
                used.update(specs_within(name, specs, ()))
            else:
                child = self._add_table(table, name)
                used |= self._add(child, part.items, specs, people[part.owners])
                items = part.items.get(name)
                if isinstance(items, pa.Array) and len(part.items) == 1 and not spec:
                    width = count_positions(items, part.sizes, people, self._min_rows)
                    self.positions |= {child: width} if width else {}
        return used

    def _add_table(self, table: str, column: str) -> str:
        child, key = f"{table}.{column}", self.about[table].key or [row_key(table)]
        if child in self.about:
            raise InputError(f"Two tables or lists would be named {child!r}. Rename one.")
        if len(self.about) >= MAX_TABLES:
            raise InputError(
                f"Each list, map and JSON array is learned as a table, and the limit is "
                f"{MAX_TABLES} tables in all. Give some the role drop, such as {column!r}."
            )
        self.about[table] = self.about[table].model_copy(update={"key": key})
        self.about[child] = RelatedTable(parents={", ".join(key): table})
        self.lists[child] = table, column
        return child


def covers(name: str, part: str) -> bool:
    """Whether the part is that column or field, or comes from it."""
    return part == name or part.startswith((f"{name}.", f"{name}#", f"{name} (is "))


def _inherited(spec: ColumnSpec, part: str) -> ColumnSpec | None:
    """A flag, which only says whether a value is there, takes no role but drop."""
    if spec.role == Role.DROP:
        return spec
    if spec.role == Role.JSON:
        spec = spec.model_copy(update={"role": None})
    is_flag = part.endswith(")") and " (is " in part
    return None if is_flag or spec == ColumnSpec() else spec
