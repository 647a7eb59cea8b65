"""One row a root, which sums up its family, so that one table's scores can judge families."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.fitted.decisions import Decisions
from synth.fitting.context.real_rows import RealRows
from synth.fitting.table_inputs import FAMILY
from synth.spec.columns import Protection, Role

MAX_COLUMNS = 48


def family_table(rows: Mapping[str, RealRows]) -> pa.Table:
    """The root's learned columns; of each table below it the count, and each column's mean.

    Past MAX_COLUMNS, each table gives its first few.
    """
    graph = next(iter(rows.values())).dataset.graph
    roots, tree = len(rows[graph.root].owners), graph.tree(graph.root)
    columns = {}
    for name in tree:
        real, line = rows[name], rows[name].lineage(graph.root)
        if name != graph.root:
            columns[f"rows of {name}"] = np.bincount(line[line >= 0], minlength=roots).astype(float)
        own = real.fitted.transformer.columns
        learned = [column for column in own.formats if column not in own.fakers]
        for column in learned[: max(MAX_COLUMNS // len(tree), 1)]:
            values = real.frame[column]
            known = values.present & (line >= 0)
            sums = np.bincount(line[known], values.numbers[known].astype(float), roots)
            counts = np.bincount(line[known], minlength=roots)
            columns[f"{name}.{column}"] = np.where(counts, sums / np.maximum(counts, 1), np.nan)
    table = pa.table({name: pa.array(own, from_pandas=True) for name, own in columns.items()})
    return table.append_column(FAMILY, pa.array(rows[graph.root].families))


def family_decisions(table: pa.Table, min_rows: int) -> Decisions:
    treatments = [
        Treatment(name=name, role=Role.DROP if name == FAMILY else Role.NUMBER, reason="a summary")
        for name in table.column_names
    ]
    is_shared = len(table[FAMILY].unique()) < len(table)
    protection = Protection(min_rows=min_rows, person=FAMILY if is_shared else False)
    return Decisions(treatments=treatments, protection=protection)
