"""Open a model folder of either kind."""

from pathlib import Path

from synth.synthesizer.engine import Engine
from synth.synthesizer.public import DatabaseSynthesizer, Synthesizer


def load_model(folder: str | Path, *, device: str = "auto") -> Synthesizer | DatabaseSynthesizer:
    engine = Engine.load(folder, device=device)
    return (Synthesizer if engine.decisions.is_flat else DatabaseSynthesizer)._over(engine)
