"""A whole private fit: cap each person, survey the columns, then learn how they go together."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.encoding.tokens import TokenEncoder
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.building.columns import build_columns
from synth.fitting.building.tokens import equal_tokens
from synth.fitting.noisy.losses import column_noise, loss_notices
from synth.fitting.noisy.people import capped
from synth.fitting.noisy.survey import survey
from synth.fitting.noisy.tokens import affordable_bins, codes_of, grouped
from synth.fitting.statistics import Part
from synth.models.base import Model
from synth.models.layout import Span
from synth.models.marginals.model import Marginals
from synth.models.marginals.rounds import learn
from synth.models.privbn.model import PrivBayes
from synth.models.training import Run
from synth.privacy.curator import Curator
from synth.privacy.families import PrivateFamilies
from synth.privacy.marginals import PrivateMarginals
from synth.privacy.noise import PaidNoise
from synth.privacy.spending import Budget, Spending
from synth.seeds import derive_rng
from synth.spec.baselines import PrivbnSettings
from synth.spec.fitting import FitSpec
from synth.spec.marginals import MarginalsSettings

log = logging.getLogger(__name__)

PrivateSettings = MarginalsSettings | PrivbnSettings


@dataclass(frozen=True)
class PrivateFit:
    """All of it may be published. `model` is None for a table that leaves nothing to learn."""

    transformer: Transformer
    model: Model | None
    decisions: Decisions
    spending: Spending


def fit_privately(table: pa.Table, spec: FitSpec, run: Run) -> PrivateFit:
    """Each call spends the spec's epsilon anew."""
    curator, settings = Curator(Budget.of(spec.protection)), spec.settings
    assert isinstance(settings, PrivateSettings)
    table = capped(table, spec.seed, spec.protection)
    found = survey(table, spec, curator)
    columns = build_columns(found.statistics, found.decisions)
    learned = found.statistics.of_parts(columns, derive_rng(spec.seed, "transformer"))
    bins = settings.bins or affordable_bins(found.rows / curator.deviation(curator.rho_left))
    encoders = {name: _tokens(part, bins, settings) for name, part in learned.parts.items()}
    transformer = Transformer(columns=columns, plan=learned.plan, encoders=encoders)
    model = None
    if names := transformer.learned:
        frame = columns.read(table)
        codes = np.stack([codes_of(encoders[name], frame.pop(name)) for name in names], 1)
        model = _learned(transformer.spans(spec.target), settings, codes, found.rows, curator, run)
    notices = list(loss_notices(found, learned.parts))
    for notice in notices:
        log.warning("%s", notice)
    noise = column_noise(found, learned.parts)
    decisions = found.decisions.model_copy(update={"notices": notices, "noise": noise})
    spending = Spending(budget=curator.budget, charges=curator.charges(), rows=found.rows)
    return PrivateFit(transformer, model, decisions, spending)


def _tokens(part: Part, bins: int, settings: PrivateSettings) -> TokenEncoder:
    if part.is_ordered and isinstance(settings, PrivbnSettings):
        return equal_tokens(part.histogram, bins)
    return grouped(part.histogram, bins, part.is_ordered)


def _learned(
    spans: list[Span],
    settings: PrivateSettings,
    codes: np.ndarray,
    rows: int,
    curator: Curator,
    run: Run,
) -> Model:
    """Spend all that is left of the budget. `rows` is the noisy number of them."""
    if isinstance(settings, PrivbnSettings):
        network = PrivBayes(spans, settings, run.seed).to(run.device)
        noise = PaidNoise(curator, len(spans))
        network.learn(PrivateFamilies(codes, network.groups, noise), rows, run)
        return network
    mixture = Marginals(spans, settings, run.seed).to(run.device)
    target = next((at for at, span in enumerate(spans) if span.is_target), None)
    learn(mixture, PrivateMarginals(codes, mixture.sizes, curator), rows, target, run)
    return mixture
