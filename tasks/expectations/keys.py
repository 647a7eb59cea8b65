"""A database's keys: each is unique, and each foreign key points at a row."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.suites import holds
from prefect_synth.tasks.runtime.references import TableRef
from synth.fitting.decisions import source_key_checks
from synth.spec.database import foreign_columns
from synth.spec.whole import Spec


def key_suites(spec: Spec, rows: TableRef, max_orphans: float) -> dict[str, list[Planned]]:
    """For each table. Only the keys are read whole, so a large release needs little memory."""
    suites: dict[str, list[Planned]] = defaultdict(list)
    keys = {name: _keys(spec, name, rows.tables()[name]) for name in spec.tables}
    for table, words, is_broken, tolerance in source_key_checks(keys, spec, max_orphans):
        if tolerance:
            words += f", in all but {100 * tolerance:g}% of rows"
        reads = keys[table].column_names[:1]
        planned = holds(words, partial(_given, is_broken), reads, tolerance)
        suites[table].append(replace(planned, as_written=True))
    return suites


def _keys(spec: Spec, name: str, table: TableRef) -> pa.Table:
    about, names = spec.tables[name], table.arrow_schema().names
    links = (foreign_columns(own, spec.tables[parent].key) for own, parent in about.parents.items())
    named = {*about.key, *(column for link in links for column in link), about.order} - {None}
    if not table.rows or not named.issubset(names):  # The error then suggests the nearest name.
        return table.arrow_schema().empty_table()
    return table.open().read([column for column in names if column in named] or names[:1])


def _given(is_broken: np.ndarray, table: pa.Table) -> np.ndarray:
    return is_broken
