"""The counted statistics of a table's columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.columns.roles import Treatment
from synth.fitting.counted.decimals import find_decimals
from synth.fitting.counted.inventors import fit_inventor
from synth.fitting.counted.parts import CountedParts
from synth.fitting.counted.real_column import RealColumn
from synth.fitting.people import People, Tally
from synth.fitting.statistics import FrequentValues, PartStatistics, Statistics
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec
from synth.transform.columns import Columns
from synth.transform.invented.inventors import Inventor


class CountedStatistics(Statistics):
    """A value is told only if `protection.min_rows` people hold it."""

    def __init__(self, table: pa.Table, spec: FitSpec, people: People) -> None:
        self.schema = table.schema
        self._table, self._spec, self._people = table, spec, people
        self._min_rows = spec.protection.min_rows

    def frequent_values(self, name: str) -> FrequentValues:
        column = self._table[name]
        tally = Tally.of(column, self._people)
        is_rare = tally.holders < self._min_rows
        if pa.types.is_dictionary(column.type) and column.type.ordered and column.num_chunks:
            # The order is part of the type, and so is a level that no row holds.
            declared = arrow.plain(column.unify_dictionaries().chunk(0).dictionary).drop_null()
            values = declared.filter(pc.invert(pc.is_in(declared, tally.values.filter(is_rare))))
        else:
            values = tally.values.filter(~is_rare).sort()
        rare_rows = int(tally.rows[is_rare].sum())
        rare_share = rare_rows / len(column) if rare_rows >= self._min_rows else 0.0
        return FrequentValues(values.to_pylist(), rare_share)

    def decimals(self, name: str) -> int | None:
        return find_decimals(self._table[name], self._min_rows)

    def inventor(self, treatment: Treatment) -> Inventor:
        assert treatment.fake
        name, is_key = treatment.name, treatment.role == Role.KEY
        real = RealColumn(
            name, self._table[name], self._people, is_key, self._min_rows, self._spec.locale
        )
        return fit_inventor(real, treatment.fake)

    def of_parts(self, columns: Columns, rng: np.random.Generator) -> PartStatistics:
        return CountedParts(self._table, columns, self._spec, self._people, rng)
