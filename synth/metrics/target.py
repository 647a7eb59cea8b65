"""The column that efficacy predicts: whether it can be one, and its values as labels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.metrics.predictors import Metric
from synth.metrics.values import Reader, frequent_values
from synth.spec.base import suggestion
from synth.spec.columns import Role

MAX_CLASSES = 100
MAX_NUMERIC_CLASSES = 10


@dataclass(frozen=True)
class Target:
    """`classes` are those that protection keeps, commonest first; None for a regression."""

    reader: Reader
    classes: pa.Array | None

    @property
    def metric(self) -> Metric:
        if self.classes is None:
            return "r2"
        return "f1" if len(self.classes) == 2 else "macro_f1"

    def labels(self, table: pa.Table) -> np.ndarray:
        """One float a row, NaN where the row cannot be used."""
        if self.classes is None:
            return self.reader.numbers(table)
        codes = pc.index_in(self.reader.read(table), value_set=self.classes)
        return np.asarray(codes.cast(pa.float64()).to_numpy(zero_copy_only=False))


def find_target(table: pa.Table, name: str, decisions: Decisions) -> Target:
    """Raises an InputError if the column cannot be predicted."""
    table, min_rows = decisions.typed(table), decisions.min_rows
    roles = {treatment.name: treatment.role for treatment in decisions.treatments}
    if name not in roles:
        raise InputError(f"target: there is no column {name!r}; {suggestion(name, roles)}")
    if not roles[name].is_modelled:
        raise InputError(
            f"target: {name!r} has the role {roles[name]}, so its values are not learned. "
            "Name another column, or set its role under columns."
        )
    if sum(role.is_modelled for role in roles.values()) < 2:
        raise InputError(f"target: no other column can predict {name!r}. Leave the target out.")
    reader = Reader.of(name, table[name])
    values = reader.read(table).drop_null()
    if reader.is_numeric:
        values = values.filter(pc.is_finite(values))
    is_number = reader.is_numeric and roles[name] != Role.CATEGORY
    if is_number and len(values.unique()) > MAX_NUMERIC_CLASSES:
        return Target(reader, None)
    classes = frequent_values(values, min_rows)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"target: {name!r} has {len(classes)} classes of at least {min_rows} rows, and needs "
            f"2 to {MAX_CLASSES}. Name another column, or leave the target out."
        )
    return Target(reader, classes)
