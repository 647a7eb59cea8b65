"""A whole table to tensors and back: Arrow columns, then relations, then a span a learned part."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field

from synth.encoding.categories import CategoryFormat
from synth.encoding.choosing import MOST_COMPANION_LEVELS, Encoder, find_switches, fit_encoder
from synth.encoding.columns import Columns, Format
from synth.encoding.layout import Encoded, Span, Switch
from synth.encoding.modes import ModeEncoder
from synth.encoding.numbers import NumberFormat
from synth.encoding.protected import fit_histogram
from synth.encoding.tokens import ANY
from synth.encoding.values import Allowed, Frame, Values
from synth.people import People, people_of
from synth.relations.base import column_of, part_of
from synth.relations.declared import RuleReader
from synth.relations.finding import make_plan
from synth.relations.finding.rules import adopt_rules
from synth.relations.finding.survey import Survey
from synth.relations.plan import Plan
from synth.relations.scale import Scale
from synth.roles import assign_roles, keyed_by_rules, warn_of_unnamed_person
from synth.seeds import derive_rng
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec
from synth.stored import Stored


class Transformer(Stored):
    columns: Columns
    plan: Plan
    encoders: dict[str, Annotated[Encoder, Field(discriminator="kind")]]
    switches: dict[int, Switch] = {}

    @classmethod
    def fit(cls, table: pa.Table, spec: FitSpec) -> Self:
        treatments = keyed_by_rules(assign_roles(table, spec.columns, spec.protection), spec.rules)
        warn_of_unnamed_person(table, treatments, spec.protection)
        people = people_of(table, spec.protection)
        columns = Columns.fit(table, treatments, spec, people)
        survey = _survey(table, columns, spec, people)
        adopt_rules(survey, spec.rules, RuleReader(columns, survey.frame, survey.min_rows, people))
        plan = make_plan(survey, find_relations=spec.relations and spec.preset != "paper")
        fitted = cls(columns=columns, plan=plan, encoders=_fit_encoders(survey, spec))
        unused = [fitted.encoders[key].unused_code for key in fitted.learned]
        if all(code is None for code in unused):
            return fitted
        codes = fitted.encode(survey.frame, survey.rng).codes.numpy()
        return fitted.model_copy(update={"switches": find_switches(codes, unused)})

    @cached_property
    def learned(self) -> list[str]:
        """The keys that have a span. One with a single token leaves a model nothing to choose."""
        return [
            key
            for key, encoder in self.encoders.items()
            if isinstance(encoder, ModeEncoder) or len(encoder.counts) > 1
        ]

    def spans(self) -> list[Span]:
        spans = [self.encoders[key].span() for key in self.learned]
        return [replace(span, switch=self.switches.get(at)) for at, span in enumerate(spans)]

    def read(self, table: pa.Table) -> dict[str, Values]:
        return self.plan.split(self.columns.read(table))

    def encode(self, frame: Frame, rng: np.random.Generator) -> Encoded:
        rows = len(next(iter(frame.values())))
        codes = np.empty((rows, len(self.learned)), np.int64)
        alphas = [np.empty((rows, 0))]
        for at, key in enumerate(self.learned):
            codes[:, at], alpha = self.encoders[key].encode(frame[key], rng)
            alphas += [] if alpha is None else [alpha[:, None]]
        return Encoded(torch.from_numpy(codes), torch.from_numpy(np.hstack(alphas)).float())

    def decode(
        self, rows: Encoded, rng: np.random.Generator, conditions: Mapping[str, Allowed]
    ) -> tuple[dict[str, Values], np.ndarray]:
        """Every column, and which rows hold only values that may be written."""
        rows = rows.to("cpu")
        codes = dict(zip(self.learned, rows.codes.T.contiguous().numpy(), strict=True))
        alphas = iter(rows.alphas.T.double().numpy())
        frame = {}
        for key, encoder in self.encoders.items():
            own, allowed = codes.get(key, np.zeros(len(rows), int)), conditions.get(key, ANY)
            if isinstance(encoder, ModeEncoder):
                frame[key] = encoder.decode(own, next(alphas), rng, allowed)
            else:
                frame[key] = encoder.decode(own, None, rng, allowed)
        frame, is_valid = self.plan.join(frame)
        return self.columns.rounded(frame), is_valid


def _survey(table: pa.Table, columns: Columns, spec: FitSpec, people: People) -> Survey:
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
    rng = derive_rng(spec.seed, "transformer")
    flags = {
        name for name in frame if _is_flag(frame[name], columns.formats[name], scales.get(name))
    }
    return Survey(frame, histograms, scales, flags, spec.protection.min_rows, people, rng)


def _is_flag(values: Values, form: Format, scale: Scale | None) -> bool:
    if isinstance(form, CategoryFormat):
        return form.levels == [False, True] and bool(values.present.all())
    is_whole = scale == Scale(measures="number", unit=Fraction(1)) and values.numbers.dtype == int
    return bool(is_whole and values.present.all() and not (values.numbers >> 1).any())


def _fit_encoders(survey: Survey, spec: FitSpec) -> dict[str, Encoder]:
    small = [n for n in survey.varying if len(survey.histograms[n].counts) <= MOST_COMPANION_LEVELS]
    encoders, settings = {}, spec.settings
    for key, values in survey.frame.items():
        if key in survey.rewrites:
            continue
        column = column_of(key)
        histogram = survey.histograms.get(key) or fit_histogram(
            values,
            survey.min_rows,
            survey.people,
            is_continuous=survey.histograms[column].ranges is not None or survey.is_split(column),
            nullable=False,
        )
        companions = {name: survey.frame[name] for name in small if name != column}
        is_cyclic = key in (part_of(column, "period"), part_of(column, "day"))
        is_ordered = column in survey.scales and key not in survey.labels
        encoders[key] = fit_encoder(
            values, histogram, is_ordered, settings, companions, survey.rng, is_cyclic
        )
    return encoders
