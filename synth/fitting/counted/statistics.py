"""The counted statistics of a table's columns."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People, Threshold, ValueCounts
from synth.columns.roles import Treatment
from synth.encoding.avoidance import Avoidance
from synth.encoding.columns import Columns
from synth.encoding.numbers import NumberFormat
from synth.fakers.kinds import Faker
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.counted.avoidance import computed_columns, fit_avoidance
from synth.fitting.counted.decimals import find_decimals, find_dusty
from synth.fitting.counted.fakers import fit_faker, fit_joined
from synth.fitting.counted.parts import CountedParts
from synth.fitting.counted.prose.tilts import find_bands
from synth.fitting.counted.prose.writer import fit_prose
from synth.fitting.counted.real_column import RealColumn
from synth.fitting.statistics import FrequentValues, PartStatistics, Statistics
from synth.inference.prose.texts import Texts, readable_columns
from synth.parsing import arrow
from synth.sources.source import Source
from synth.spec.columns import Fake, Role
from synth.spec.fitting import FitSpec
from synth.spec.rules import OrderRule, RangeRule

# These are made up with no regard to the real values.
_OWING_NOTHING = (Fake.UUID, Fake.FIRST_NAME, Fake.ADDRESS, Fake.COMPANY, Fake.SENTENCE, Fake.BLANK)


class CountedStatistics(Statistics):
    """A value is told only if `protection.min_rows` people hold it.

    `thresholds` has the columns that are counted in another way. `whole` holds further real rows,
    such as the holdout, whose ids no made-up one may equal.
    """

    def __init__(
        self,
        table: pa.Table,
        spec: FitSpec,
        people: People,
        thresholds: Mapping[str, Threshold] | None = None,
        whole: pa.Table | Source | None = None,
    ) -> None:
        self.schema = table.schema
        self._table, self._spec, self._people, self._whole = table, spec, people, whole
        usual = Threshold(spec.protection.min_rows, people)
        self._thresholds = dict.fromkeys(table.column_names, usual) | dict(thresholds or {})

    def frequent_values(self, name: str) -> FrequentValues:
        column, (min_rows, people) = self._table[name], self._thresholds[name]
        tally = ValueCounts.of(column, people)
        is_rare = tally.holders < min_rows
        if pa.types.is_dictionary(column.type) and column.type.ordered and column.num_chunks:
            # The order is part of the type, and so is a level that no row holds.
            declared = arrow.plain(column.unify_dictionaries().chunk(0).dictionary).drop_null()
            values = declared.filter(pc.invert(pc.is_in(declared, tally.values.filter(is_rare))))
        else:
            values = tally.values.filter(~is_rare).sort()
        rare_rows = int(tally.rows[is_rare].sum())
        rare_share = rare_rows / len(column) if rare_rows >= min_rows else 0.0
        return FrequentValues(values.to_pylist(), rare_share)

    def decimals(self, name: str) -> int | None:
        return find_decimals(self._table[name], self._thresholds[name].min_rows)

    def dusty_floats(self, name: str, decimals: int) -> list[float]:
        """None in a column that a rule compares: its last bits could tip a tie the wrong way."""
        rules = [rule for rule in self._spec.rules if isinstance(rule, OrderRule | RangeRule)]
        if any(name in rule.columns for rule in rules):
            return []
        return find_dusty(self._table[name], decimals, *self._thresholds[name])

    def faker(self, treatment: Treatment) -> Faker:
        assert treatment.fake
        name, (min_rows, people) = treatment.name, self._thresholds[treatment.name]
        column, is_key = self._table[name], treatment.role == Role.KEY
        others = self._others(name) if treatment.fake not in _OWING_NOTHING else None
        real = RealColumn(name, column, people, is_key, min_rows, self._spec.locale, others)
        if treatment.parts:
            return fit_joined(real, treatment.parts, treatment.separator)
        return fit_faker(real, treatment.fake)

    def prose(self, treatment: Treatment, decisions: Decisions) -> Faker:
        name, table, min_rows = treatment.name, self._table, decisions.min_rows
        others = table.select(readable_columns(decisions.released))
        texts = Texts.of(table[name], others, decisions.holders(table).writers(treatment), min_rows)
        learned = [one.name for one in decisions.released if one.role.is_modelled]
        banded = [find_bands(one, table[one], self._thresholds[one]) for one in learned]
        locale, whole = self._spec.locale, self._others(name)
        real = RealColumn(name, table[name], self._people, False, min_rows, locale, whole)
        return fit_prose(real, texts, banded)

    def of_parts(self, columns: Columns, rng: np.random.Generator) -> PartStatistics:
        return CountedParts(self._table, columns, self._spec, self._people, rng, self._thresholds)

    def avoidances(self, built: Transformer) -> dict[str, Avoidance]:
        """For the columns of whole numbers that may be ids."""
        computed = computed_columns(built.plan).union(*built.plan.unique)
        found = {
            one.name: self._avoidance(built, one.name)
            for one in built.columns.treatments
            if one.avoids_real and one.name not in computed
        }
        return {name: avoidance for name, avoidance in found.items() if avoidance}

    def _avoidance(self, built: Transformer, name: str) -> Avoidance | None:
        form, others = built.columns.formats[name], self._others(name)
        if not isinstance(form, NumberFormat) or form.decimals:
            return None
        real = form.read(self._table[name] if others is None else others)
        return fit_avoidance(real, built.support(name))

    def _others(self, name: str) -> pa.ChunkedArray | None:
        whole = self._whole
        if whole is None or name not in whole.schema.names:
            return None
        column = whole[name] if isinstance(whole, pa.Table) else whole.read([name])[name]
        return column if column.type == self.schema.field(name).type else None
