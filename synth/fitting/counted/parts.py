"""The counted statistics of what a model learns."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.columns.people import People, Threshold
from synth.columns.values import Values
from synth.constraints.finding import find_plan
from synth.constraints.rules import RuleReader
from synth.constraints.search import Search
from synth.context.keys import column_of, part_of
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Columns, Format
from synth.encoding.scale import Scale, scales_of
from synth.fitted.transformer import Transformer
from synth.fitting.counted.companions import MAX_COMPANION_LEVELS, companion_labels
from synth.fitting.counted.histograms import fit_histogram, weighted
from synth.fitting.counted.smoothing import smoothed
from synth.fitting.counted.supports import fit_supports
from synth.fitting.counted.switches import find_switches
from synth.fitting.statistics import Part, PartStatistics
from synth.fitting.weights import row_weights
from synth.models.layout import Switch
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec

PEOPLE_A_SPIKE = 100


class CountedParts(PartStatistics):
    def __init__(
        self,
        table: pa.Table,
        columns: Columns,
        spec: FitSpec,
        people: People,
        rng: np.random.Generator,
        thresholds: Mapping[str, Threshold] | None = None,
    ) -> None:
        """`thresholds` has the columns that are not counted by `people`."""
        usual = Threshold(spec.protection.min_rows, people)
        self._thresholds = dict.fromkeys(columns.formats, usual) | dict(thresholds or {})
        self._quantities = _quantities(columns)
        survey = self._survey = _survey(table, columns, usual, self._thresholds, rng)
        survey.public = {name for name, own in self._thresholds.items() if own.min_rows == 1}
        survey.given = {one.name for one in columns.treatments if one.is_worked_out}
        reader = RuleReader(columns, survey.frame, survey.min_rows, people)
        find_relations = spec.relations and spec.preset != "paper"
        plan = find_plan(survey, reader, spec.rules, find_relations=find_relations)
        self.plan = plan.model_copy(update={"supports": fit_supports(survey)})
        self.rows = survey.rows
        self.parts = {key: self._part(key) for key in survey.frame if key not in survey.rewrites}

    def companion_labels(self, key: str) -> np.ndarray | None:
        survey, part = self._survey, self.parts[key]
        companions = {
            name: survey.frame[name]
            for name in survey.varying
            if name != column_of(key)
            and len(survey.histograms[name].counts) <= MAX_COMPANION_LEVELS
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
        values, threshold = survey.frame[key], self._thresholds[column]
        counted = survey.histograms.get(key) or fit_histogram(
            values,
            *threshold,
            is_continuous=survey.histograms[column].ranges is not None or survey.is_split(column),
            nullable=False,
        )
        histogram = weighted(counted, values, self._weights)
        is_ordered = column in survey.scales and key not in survey.labels
        if is_ordered and column in self._quantities and threshold.min_rows > 1:
            max_spikes = None if key in self.plan.listed_keys else self._max_spikes
            histogram = smoothed(histogram, values, self._weights, threshold, max_spikes)
        is_cyclic = key in (part_of(column, "period"), part_of(column, "day"))
        return Part(histogram, is_ordered, is_cyclic)

    @cached_property
    def _weights(self) -> np.ndarray:
        people = self._survey.people
        return np.ones(self.rows) if people is None else row_weights(people, self._survey.min_rows)

    @cached_property
    def _max_spikes(self) -> int:
        """Each spike tells a little of who was counted, so the columns share a number of them."""
        people = self._survey.people
        count = self.rows if people is None else len(np.unique(people))
        columns = sum(one.ranges is not None for one in self._survey.histograms.values())
        return count // (PEOPLE_A_SPIKE * max(columns, 1))


def _survey(
    table: pa.Table,
    columns: Columns,
    usual: Threshold,
    thresholds: Mapping[str, Threshold],
    rng: np.random.Generator,
) -> Search:
    frame, schema, scales = columns.read(table), columns.output_schema, scales_of(columns)
    quantities = _quantities(columns)
    histograms = {
        name: fit_histogram(
            values,
            *thresholds[name],
            is_continuous=name in quantities,
            nullable=schema.field(name).nullable,
        )
        for name, values in frame.items()
    }
    flags = {
        name for name in frame if _is_flag(frame[name], columns.formats[name], scales.get(name))
    }
    return Search(frame, histograms, scales, flags, usual.min_rows, usual.people, rng)


def _quantities(columns: Columns) -> set[str]:
    """The columns whose values have others between them, unlike codes."""
    return {one.name for one in columns.treatments if one.role in (Role.NUMBER, Role.TIME)}


def _is_flag(values: Values, form: Format, scale: Scale | None) -> bool:
    if isinstance(form, CategoryFormat):
        return form.levels == [False, True] and bool(values.present.all())
    is_whole = scale == Scale(measures="number", unit=Fraction(1)) and values.numbers.dtype == int
    return bool(is_whole and values.present.all() and not (values.numbers >> 1).any())
