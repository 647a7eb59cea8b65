"""A database's keys: each is unique, and each foreign key points at a row."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.suites import holds
from prefect_synth.tasks.runtime.references import TableRef
from synth.dataset.keys import key_checks
from synth.spec.database import foreign_keys
from synth.spec.whole import Spec


def key_suites(spec: Spec, rows: TableRef, max_orphans: float) -> dict[str, list[Planned]]:
    """For each table. Only the keys are read whole, so a large release needs little memory."""
    suites: dict[str, list[Planned]] = defaultdict(list)
    keys = {name: _keys(spec, name, rows.tables()[name]) for name in spec.tables}
    for table, words, is_broken, tolerance in key_checks(spec, keys, max_orphans):
        if tolerance:
            words += f", in all but {100 * tolerance:g}% of rows"
        reads = keys[table].column_names[:1]
        planned = holds(words, partial(_given, is_broken), reads, tolerance)
        suites[table].append(replace(planned, as_written=True))
    return suites


def _keys(spec: Spec, name: str, table: TableRef) -> pa.Table:
    names, named = table.arrow_schema().names, {*spec.tables[name].key}
    for link in foreign_keys(spec.tables):
        named.update(link.keys if link.parent == name else ())
        named.update((*link.columns, *(link.when or ())[:1]) if link.child == name else ())
    if not table.rows:
        return table.arrow_schema().empty_table()
    return table.open().read([column for column in names if column in named] or names[:1])


def _given(is_broken: np.ndarray, table: pa.Table) -> np.ndarray:
    return is_broken
