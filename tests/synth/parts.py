"""A fit on a part of a source, as a release makes it."""

from synth.spec.fitting import FitSpec
from synth.synthesizer.engine import Engine


def sample_of_part(whole, rows):
    """So many rows from a model of the first so many of `whole`."""
    engine, part = Engine(FitSpec(model="independent")), {"rows": whole[:rows]}
    engine.fit_transformer(part, whole={"rows": whole}).train(part)
    return engine.sample(rows, seed=0)["rows"]
