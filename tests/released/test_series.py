"""A series that an earlier version kept still holds out the same people, and counts them."""

from pathlib import Path

import pyarrow as pa
import pytest

from synth.dataset.folding import ROWS
from synth.fitting.deciding import decide_dataset
from synth.release.series.census import Census
from synth.release.series.folder import SeriesFolder
from synth.release.series.people import Population
from synth.spec.fitting import FitSpec
from synth.storage.location import Location

SERIES = SeriesFolder(Location(Path(__file__).parent / "series-v1"))
WITH_ID, WITH_NONE = "20270101T000000Z-000001", "20270101T000000Z-000002"
HELD = {WITH_ID: [1, 9, 15, 19, 23, 27], WITH_NONE: [17, 20, 23, 26, 27, 29]}


def source(release_id):
    numbers = range(30)
    table = {
        "id": [f"P{number:03}" for number in numbers],
        "number": numbers,
        "kind": ["a", "b", None] * 10,
        "amount": [number / 4 for number in numbers],
        "day": pa.array(numbers, pa.int32()).cast(pa.date32()),
    }
    roles = {"number": "number", "kind": "category", "amount": "number", "day": "time"}
    roles["id"] = "key" if release_id == WITH_ID else "drop"
    spec, tables = (
        FitSpec.parse({"columns": roles, "protection": {"person": False}}),
        {ROWS: pa.table(table)},
    )
    return tables, decide_dataset(tables, spec)


@pytest.mark.parametrize("release_id", HELD)
def test_the_same_people_are_held_out_and_none_seems_to_have_changed(release_id):
    (tables, decisions), key = source(release_id), SERIES.key()
    same, _, holdout = key.split(tables, decisions, 0.2)
    assert (same, holdout[ROWS]["number"].to_pylist()) == (key, HELD[release_id])
    state, census = SERIES.state(release_id)
    assert key.sides(decisions) == state.basis.sides
    assert Census.of(Population.of(decisions.dataset(tables), decisions), key) == census


def test_the_pool_opens_whole():
    pool = SERIES.pool()
    assert (pool.releases, len(pool.rows[ROWS])) == ([WITH_ID], 2)
    assert pool.keys[ROWS]["id"].to_pylist() == ["S1", "S2"]
