"""A table's rows."""

from dataclasses import dataclass, field

import numpy as np

from synth.columns.values import Values
from synth.context.tokens import ContextToken


@dataclass
class Rows:
    """One table's rows: each owner's lie together and in order. A loose row's owner is -1."""

    owners: np.ndarray
    frame: dict[str, Values] = field(default_factory=dict)
    cues: dict[str, ContextToken] = field(default_factory=dict)
