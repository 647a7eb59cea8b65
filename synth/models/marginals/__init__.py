"""The model for differential privacy: a mixture, fitted to the marginals that it pays for."""

from synth.models.marginals.model import Marginals

build = Marginals
