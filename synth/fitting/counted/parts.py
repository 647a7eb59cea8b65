"""The counted statistics of what a model learns."""

from fractions import Fraction

import numpy as np
import pyarrow as pa

from synth.columns.values import Values
from synth.fitting.counted.companions import MOST_COMPANION_LEVELS, companion_labels
from synth.fitting.counted.histograms import fit_histogram
from synth.fitting.counted.switches import find_switches
from synth.fitting.people import People
from synth.fitting.relations import make_plan
from synth.fitting.relations.survey import Survey
from synth.fitting.rules.adopting import adopt_rules
from synth.fitting.rules.reader import RuleReader
from synth.fitting.statistics import Part, PartStatistics
from synth.models.layout import Switch
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec
from synth.transform.categories import CategoryFormat
from synth.transform.columns import Columns, Format
from synth.transform.numbers import NumberFormat
from synth.transform.relations.base import column_of, part_of
from synth.transform.relations.scale import Scale
from synth.transform.transformer import Transformer


class CountedParts(PartStatistics):
    def __init__(
        self,
        table: pa.Table,
        columns: Columns,
        spec: FitSpec,
        people: People,
        rng: np.random.Generator,
    ) -> None:
        survey = self._survey = _survey(table, columns, spec, people, rng)
        adopt_rules(survey, spec.rules, RuleReader(columns, survey.frame, survey.min_rows, people))
        self.plan = make_plan(survey, find_relations=spec.relations and spec.preset != "paper")
        self.rows = survey.rows
        self.parts = {key: self._part(key) for key in survey.frame if key not in survey.rewrites}

    def companion_labels(self, key: str) -> np.ndarray | None:
        survey, part = self._survey, self.parts[key]
        companions = {
            name: survey.frame[name]
            for name in survey.varying
            if name != column_of(key)
            and len(survey.histograms[name].counts) <= MOST_COMPANION_LEVELS
        }
        return companion_labels(survey.frame[key], part.histogram, part.is_ordered, companions)

    def shuffled_cells(self, key: str, skipped: np.ndarray) -> np.ndarray:
        values = self._survey.frame[key]
        cells = self.parts[key].histogram.nearest_cells(values)
        return self._survey.rng.permutation(cells[values.present & ~np.isin(cells, skipped)])

    def switches(self, transformer: Transformer) -> dict[int, Switch]:
        unused = [transformer.encoders[key].unused_code for key in transformer.learned]
        if all(code is None for code in unused):
            return {}
        encoded = transformer.encode(self._survey.frame, self._survey.rng)
        return find_switches(encoded.codes.numpy(), unused)

    def _part(self, key: str) -> Part:
        survey, column = self._survey, column_of(key)
        histogram = survey.histograms.get(key) or fit_histogram(
            survey.frame[key],
            survey.min_rows,
            survey.people,
            is_continuous=survey.histograms[column].ranges is not None or survey.is_split(column),
            nullable=False,
        )
        return Part(
            histogram,
            is_ordered=column in survey.scales and key not in survey.labels,
            is_cyclic=key in (part_of(column, "period"), part_of(column, "day")),
        )


def _survey(
    table: pa.Table, columns: Columns, spec: FitSpec, people: People, rng: np.random.Generator
) -> Survey:
    frame, schema = columns.read(table), columns.output_schema
    scales = {
        name: Scale.of(schema.field(name).type, form)
        for name, form in columns.formats.items()
        if isinstance(form, NumberFormat)
    }
    roles = {each.name: each.role for each in columns.treatments}
    histograms = {
        name: fit_histogram(
            values,
            spec.protection.min_rows,
            people,
            is_continuous=roles[name] in (Role.NUMBER, Role.TIME),
            nullable=schema.field(name).nullable,
        )
        for name, values in frame.items()
    }
    flags = {
        name for name in frame if _is_flag(frame[name], columns.formats[name], scales.get(name))
    }
    return Survey(frame, histograms, scales, flags, spec.protection.min_rows, people, rng)


def _is_flag(values: Values, form: Format, scale: Scale | None) -> bool:
    if isinstance(form, CategoryFormat):
        return form.levels == [False, True] and bool(values.present.all())
    is_whole = scale == Scale(measures="number", unit=Fraction(1)) and values.numbers.dtype == int
    return bool(is_whole and values.present.all() and not (values.numbers >> 1).any())
