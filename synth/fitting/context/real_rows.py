"""One real table as fitting and the scores see it, joined to the rows around it."""

from collections.abc import Mapping
from dataclasses import dataclass

from synth.columns.values import Values
from synth.constraints.joined_search import JoinedSearch
from synth.context.public_table import PublicTable
from synth.dataset.tables import Dataset
from synth.fitted.table import FittedTable


@dataclass(eq=False, kw_only=True)
class RealRows(JoinedSearch):
    dataset: Dataset
    fitted_tables: Mapping[str, FittedTable]
    public_tables: Mapping[str, PublicTable]

    @property
    def fitted(self) -> FittedTable:
        return self.fitted_tables[self.name]

    @property
    def frames(self) -> dict[str, dict[str, Values]]:
        """Of every private table."""
        return {name: own.frame for name, own in self.rows.items()}
