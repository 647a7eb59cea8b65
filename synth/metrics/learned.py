"""The scores of the learned columns, which are encoded once for all of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from synth.columns.roles import Treatment
from synth.metrics.columns import score_column
from synth.metrics.detection import detection
from synth.metrics.emptiness import emptied
from synth.metrics.features import Category, Feature, Matrices, Number, encode
from synth.metrics.figures import ColumnScore, Fidelity, Figure
from synth.metrics.inputs import Inputs
from synth.metrics.pairs import Dependence, dependence
from synth.metrics.predictability import lost_predictability
from synth.metrics.subsets import Tables
from synth.metrics.totals import Totals
from synth.metrics.values import Reader
from synth.seeds import derive_seed
from synth.spec.columns import Role


class Learned:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._treatments = [one for one in inputs.decisions.released if one.role.is_modelled]
        self.features = [self._feature(treatment) for treatment in self._treatments]
        self.matrices = self._encoded(inputs.subsets.tables)
        self.model_seed = derive_seed(inputs.seed, "score") % 2**32

    @cached_property
    def links(self) -> Dependence:
        return dependence(self.features, self.matrices, self._inputs.subsets.holdout)

    def columns(self) -> list[ColumnScore]:
        lost = lost_predictability(self.features, self.matrices, self._inputs.subsets)
        return [self._column(j, one, lost[j]) for j, one in enumerate(self._treatments)]

    def fidelity(self, columns: Sequence[ColumnScore]) -> Fidelity:
        shapes = [(c.shape.value, c.shape.real, c.shape.chance) for c in columns]
        value, real, chance = np.array(shapes).mean(0)
        subsets = self._inputs.subsets
        return Fidelity(
            shape=Figure(value=value, real=real, chance=chance),
            pairs=self.links.error,
            lost_dependence=self.links.lost,
            detection=detection(self.features, self.matrices, subsets, self.model_seed),
        )

    def _feature(self, treatment: Treatment) -> Feature:
        train = self._inputs.subsets.tables.train
        reader = Reader.of(treatment.name, train[treatment.name])
        if reader.is_numeric and treatment.role != Role.CATEGORY:
            return Number.fit(reader, train)
        return Category.fit(reader, train, self._inputs.decisions.min_rows)

    def _encoded(self, tables: Tables) -> Matrices:
        return Matrices(*(encode(self.features, table) for table in tables))

    def _column(self, j: int, treatment: Treatment, unpredicted: Figure | None) -> ColumnScore:
        inputs, features, name = self._inputs, self.features, treatment.name
        more = {
            "lost_dependence": self.links.lost_by_column.get(name),
            "lost_predictability": unpredicted,
            "emptied": emptied(treatment, inputs),
        }
        if isinstance(features[j], Number):
            totals = Totals(features[j].reader, inputs)
            more |= {"mean": totals.mean(), "tails": totals.tails()}
        return score_column(features[j], treatment.role, inputs).model_copy(update=more)
