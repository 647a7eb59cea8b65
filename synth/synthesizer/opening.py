"""Open a model folder of either kind."""

from pathlib import Path

from synth.storage.location import Location
from synth.synthesizer.database import DatabaseSynthesizer
from synth.synthesizer.database_folder import DESCRIPTION
from synth.synthesizer.table import Synthesizer


def load_model(folder: str | Path, *, device: str = "auto") -> Synthesizer | DatabaseSynthesizer:
    kind = DatabaseSynthesizer if (Location(folder) / DESCRIPTION).exists() else Synthesizer
    return kind.load(folder, device=device)
