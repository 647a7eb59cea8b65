"""The attacks on whole rows of the learned columns."""

from collections.abc import Sequence

from synth.metrics.features import Feature, Matrices, encode
from synth.metrics.figures import Figure, Privacy
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.copies import copies, count_kinds
from synth.metrics.leaks.inference import inference
from synth.metrics.leaks.privacy import Population, privacy
from synth.metrics.leaks.records import repeated_records
from synth.metrics.subsets import shuffled_subsets
from synth.spec.columns import Role


class Attacks:
    def __init__(self, inputs: Inputs, features: Sequence[Feature], matrices: Matrices) -> None:
        self._inputs, self._features = inputs, features
        self._rows = self._people = Population(inputs.whole.tables, matrices)
        if inputs.victims is not inputs.whole.tables:
            subsets = shuffled_subsets(inputs.victims, inputs.seed)
            encoded = Matrices(*(encode(features, table) for table in subsets))
            self._people = Population(inputs.victims, encoded)

    def privacy(self) -> Privacy | None:
        """None if the holdout repeats training rows, and so is no baseline."""
        inputs, readers = self._inputs, [feature.reader for feature in self._features]
        kinds = count_kinds(readers, inputs.apart)
        if (found := copies(kinds)).shares_rows:
            return None
        records = list(repeated_records(readers, inputs.apart, kinds))
        scores = privacy(self._features, self._rows, self._people, found, inputs.seed)
        return scores.model_copy(update={"repeated_records": records})

    def inference(self, name: str, role: Role) -> Figure | None:
        """How well the other columns give away a training row's value in the column `name`."""
        if len(self._features) < 2:
            return None
        secret = [feature.reader.name for feature in self._features].index(name)
        return inference(self._features, self._people.matrices, secret, role == Role.TIME)
