"""A table's transformer: its columns, then its relations, then an encoder for each part."""

from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.fitting.building.columns import build_columns
from synth.fitting.building.encoders import build_encoder
from synth.fitting.statistics import Statistics
from synth.seeds import derive_rng
from synth.spec.fitting import FitSpec


def build_transformer(statistics: Statistics, decisions: Decisions, spec: FitSpec) -> Transformer:
    columns, rng = build_columns(statistics, decisions), derive_rng(spec.seed, "transformer")
    learned, settings = statistics.of_parts(columns, rng), spec.settings
    encoders = {key: build_encoder(learned, key, settings, rng) for key in learned.parts}
    built = Transformer(columns=columns, plan=learned.plan, encoders=encoders)
    return built.model_copy(update={"switches": learned.switches(built)})
