"""A source's relations, to be read off any other table with its columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth.fitting.transformer import fit_transformer
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec
from synth.transform.decisions import Decisions
from synth.transform.relations.plan import Link
from synth.transform.transformer import Transformer


@dataclass(frozen=True)
class SourceRelations:
    transformer: Transformer

    def breaks(self, table: pa.Table) -> dict[Link, np.ndarray]:
        """For each relation, the rows that break it. A few real rows may, too."""
        return self.transformer.plan.breaks(self.transformer.columns.read(table))


def source_relations(table: pa.Table, decisions: Decisions) -> SourceRelations:
    spec = FitSpec(model="independent", protection=Protection(min_rows=decisions.min_rows))
    return SourceRelations(fit_transformer(table, spec, decisions))
