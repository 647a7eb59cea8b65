"""PrivBayes (Zhang et al., SIGMOD 2014): a Bayesian network that is chosen and counted in noise."""

from synth.models.privbn.model import PrivBayes

build = PrivBayes
