"""p(row) is the product of p(column | earlier columns): the default model."""

from synth.models.autoregressive.model import Autoregressive

build = Autoregressive
