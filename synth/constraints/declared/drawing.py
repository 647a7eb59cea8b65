"""Hold drawn rows to what is declared of their learned columns, so that others replace them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from synth.columns.values import Frame, State, Values, row_hashes
from synth.constraints.declared.kinds import Declared, failures, hashes
from synth.encoding.columns import Columns
from synth.storage.stored import Stored


class WhileDrawing(Stored):
    """The part of a table's `Declared` that can be told before its rows are written."""

    declared: Declared = Declared()
    links: dict[str, str | None] = {}
    """For a foreign key that it reads, its key in a frame, or None for the link to the owner."""
    among_siblings: list[str] = []
    """The labels of the unique sets that hold the link to the owner."""

    @property
    def groups(self) -> list[list[str]]:
        """The other unique sets, each as one key that `DeclaredRows` adds to a frame."""
        return [
            [one.label] for one in self.declared.uniques if one.label not in self.among_siblings
        ]


@dataclass
class DeclaredRows:
    """It remembers what the rows of each owner have taken."""

    part: WhileDrawing
    columns: Columns
    _taken: set[int] = field(default_factory=set)

    def judged(
        self, frame: Frame, is_valid: np.ndarray, owners: np.ndarray | None = None
    ) -> tuple[np.ndarray, dict[str, Values]]:
        """Which rows are still valid, and by its label, what each row takes of each unique set."""
        declared, keys = self.part.declared, dict[str, Values]()
        nulls = (frame[name].states == State.NULL for name in declared.required)
        is_valid = is_valid & ~np.logical_or.reduce([np.zeros(len(is_valid), bool), *nulls])
        if not (declared.checks or declared.uniques):
            return is_valid, keys
        rows = np.flatnonzero(is_valid)
        table = declared.completed(self._written(frame, rows, owners))
        is_valid[rows] = ~failures(declared.checks, table).any(0)
        for at, own in enumerate(hashes(declared.uniques, table)):
            label, codes = declared.uniques[at].label, np.full(len(is_valid), -1)
            codes[rows] = np.where(own >= 0, own ^ at, -1)
            keys[label] = Values.of(codes).marked(codes < 0, State.NULL)
            if label in self.part.among_siblings:
                is_valid &= [code not in self._taken for code in codes.tolist()]
        return is_valid, keys

    def add(self, keys: Mapping[str, Values], rows: np.ndarray) -> None:
        for own in (keys[label][rows] for label in self.part.among_siblings):
            self._taken.update(own.numbers[own.present].tolist())

    def _written(self, frame: Frame, rows: np.ndarray, owners: np.ndarray | None) -> pa.Table:
        """Of a made-up column or a link, only the nulls and the equal values mean anything."""
        columns, typed, others = self.columns, {}, {}
        names = {name for one in self.part.declared.expressions for name in one.columns}
        for name in sorted(names | {one.column for one in self.part.declared.computed}):
            if name in self.part.links and self.part.links[name] is None:
                assert owners is not None
                others[name] = pa.array(owners[rows], mask=owners[rows] < 0)
            elif name in self.part.links or name in columns.fakers:
                own = frame[self.part.links.get(name) or name][rows]
                others[name] = pa.array(row_hashes([own]), mask=own.states == State.NULL)
            else:
                for part in columns.forms.typed_names(name):
                    kind = columns.output_schema.field(part).type
                    typed[part] = columns.formats[part].write(frame[part][rows], kind)
        written = columns.forms.write(pa.table(typed), np.random.default_rng(0))
        return pa.table(dict(zip(written.column_names, written.columns, strict=True)) | others)
