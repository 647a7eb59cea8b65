"""Measure, then build: the one place where real rows meet a `Statistics`."""

import pyarrow as pa

from synth.fitting.building.transformer import build_transformer
from synth.fitting.counted.statistics import CountedStatistics
from synth.fitting.decisions import Decisions, decide
from synth.spec.fitting import FitSpec
from synth.transform.transformer import Transformer


def fit_transformer(
    table: pa.Table, spec: FitSpec, decisions: Decisions | None = None
) -> Transformer:
    """`decisions` are the run's, if it has already made them."""
    decisions = decisions or decide(table, spec)
    statistics = CountedStatistics(table, spec, decisions.people(table))
    return build_transformer(statistics, decisions, spec)
