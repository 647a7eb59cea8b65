"""What a SQL source declares, held against the written rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.suites import holds
from synth.constraints.declared.kinds import Declared, Unique, broken_rows


def declared_suite(declared: Declared) -> Iterator[Planned]:
    for one in declared.expressions:
        reads = one.columns if isinstance(one, Unique) else None
        planned = holds(f"as the schema declares, {one.label}", partial(broken_rows, one), reads)
        yield replace(planned, as_written=True)
