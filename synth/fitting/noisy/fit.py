"""A whole private fit: cap each person, survey the columns, then learn how they go together."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.fitting.building.columns import build_columns
from synth.fitting.decisions import Decisions
from synth.fitting.noisy.losses import column_noise, loss_notices
from synth.fitting.noisy.people import capped
from synth.fitting.noisy.survey import survey
from synth.fitting.noisy.tokens import affordable_bins, codes_of, grouped
from synth.models.marginals.model import Marginals
from synth.models.marginals.rounds import learn
from synth.models.training import Run
from synth.privacy.curator import Curator
from synth.privacy.marginals import PrivateMarginals
from synth.privacy.spending import Budget, Spending
from synth.seeds import derive_rng
from synth.spec.fitting import FitSpec
from synth.spec.marginals import MarginalsSettings
from synth.transform.transformer import Transformer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PrivateFit:
    """All of it may be published. `model` is None for a table that leaves nothing to learn."""

    transformer: Transformer
    model: Marginals | None
    decisions: Decisions
    spending: Spending


def fit_privately(table: pa.Table, spec: FitSpec, run: Run) -> PrivateFit:
    """Each call spends the spec's epsilon anew."""
    curator, settings = Curator(Budget.of(spec.protection)), spec.settings
    assert isinstance(settings, MarginalsSettings)
    table = capped(table, spec.seed, spec.protection)
    found = survey(table, spec, curator)
    columns = build_columns(found.statistics, found.decisions)
    learned = found.statistics.of_parts(columns, derive_rng(spec.seed, "transformer"))
    bins = settings.bins or affordable_bins(found.rows / curator.deviation(curator.rho_left))
    encoders = {
        name: grouped(part.histogram, bins, part.is_ordered) for name, part in learned.parts.items()
    }
    transformer = Transformer(columns=columns, plan=learned.plan, encoders=encoders)
    model = None
    if names := transformer.learned:
        frame = columns.read(table)
        codes = np.stack([codes_of(encoders[name], frame.pop(name)) for name in names], 1)
        model = Marginals(transformer.spans(), settings, spec.seed).to(run.device)
        target = names.index(spec.target) if spec.target in names else None
        learn(model, PrivateMarginals(codes, model.sizes, curator), found.rows, target, run)
    notices = list(loss_notices(found, learned.parts))
    for notice in notices:
        log.warning("%s", notice)
    noise = column_noise(found, learned.parts)
    decisions = found.decisions.model_copy(update={"notices": notices, "noise": noise})
    spending = Spending(budget=curator.budget, charges=curator.charges(), rows=found.rows)
    return PrivateFit(transformer, model, decisions, spending)
