"""Measure, then build: the one place where real rows meet a `Statistics`."""

import logging

import pyarrow as pa

from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.building.transformer import build_transformer
from synth.fitting.counted.statistics import CountedStatistics
from synth.inference.decisions import decide
from synth.inference.notices import total_losses
from synth.sources.source import Source
from synth.spec.fitting import FitSpec

log = logging.getLogger(__name__)


def fit_transformer(
    table: pa.Table,
    spec: FitSpec,
    decisions: Decisions | None = None,
    whole: pa.Table | Source | None = None,
    *,
    warn: bool = True,
) -> Transformer:
    """`decisions` are the run's, if it has already made them. No made-up id equals one in `whole`,
    the source of which `table` is a part. With `warn`, it logs each column that is lost."""
    decisions = decisions or decide(table, spec)
    table, whole = decisions.typed(table), _typed_ids(whole, decisions)
    thresholds = decisions.thresholds(table)
    # The training rows are fewer than those that were decided on, and may lose more.
    for name, notice in total_losses(table, decisions.released, thresholds) if warn else ():
        if not any(
            known.startswith((f"{name!r} loses", f"{name!r} has")) for known in decisions.notices
        ):
            log.warning("%s", notice)
    statistics = CountedStatistics(table, spec, decisions.people(table), thresholds, whole)
    built = build_transformer(statistics, decisions, spec)
    update = {"forms": decisions.forms, "avoidances": statistics.avoidances(built)}
    columns = built.columns.model_copy(update=update)
    return built.model_copy(update={"columns": columns})


def _typed_ids(whole: pa.Table | Source | None, decisions: Decisions) -> pa.Table | Source | None:
    """An id held as bytes, or inside a struct, can be compared only once it is typed."""
    forms = decisions.forms
    names = {
        forms.source_name(one.name) for one in decisions.released if one.fake or one.avoids_real
    }
    if whole is None or not names & set(forms.describe()):
        return whole
    return forms.read(whole if isinstance(whole, pa.Table) else whole.read(sorted(names)))
