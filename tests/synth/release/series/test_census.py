"""Who joined and who left."""

import pyarrow as pa

from synth.fitting.deciding import decide_dataset
from synth.release.series.census import Census
from synth.release.series.holdout import HoldoutKey
from synth.release.series.people import Population
from synth.spec.database import DatabaseSpec


def test_two_kinds_of_people_with_the_same_ids_neither_join_nor_leave():
    people = pa.table({"id": range(200), "age": [20 + n % 40 for n in range(200)]})
    tables = {"customers": people, "actors": people}
    spec = DatabaseSpec.parse({"root": "customers", "tables": {n: {"key": "id"} for n in tables}})
    decisions = decide_dataset(tables, spec)
    population = Population.of(decisions.dataset(tables), decisions)
    census = Census.of(population, HoldoutKey(secret="0" * 64))
    assert (len(census.people), census.since(census).people) == (400, 0)
