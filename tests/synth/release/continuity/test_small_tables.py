"""A new row in a small table gives all its rows new keys, and must not retire those who use it."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from synth.dataset.keys import key_checks
from synth.release.manifest import Column, Manifest
from synth.release.withholding import decide_after
from synth.spec.database import DatabaseSpec
from synth.storage.location import Location
from tests.synth.release.continuity.test_families import following

TABLES = {"pupils": {"key": "id", "parents": {"room": "rooms"}}, "rooms": {"key": "id"}}
SPEC = {"root": "pupils", "tables": TABLES}


def school(rooms):
    rng = np.random.default_rng(0)
    pupils = {"id": range(400), "room": rng.integers(1, 19, 400), "age": rng.integers(6, 18, 400)}
    wings = [["east", "west"][room % 2] for room in range(rooms)]
    return {
        "pupils": pa.table(pupils),
        "rooms": pa.table({"id": range(1, rooms + 1), "wing": wings}),
    }


def wings(tables):
    wing = dict(zip(*tables["rooms"].to_pydict().values(), strict=True))
    return {row["id"]: wing[row["room"]] for row in tables["pupils"].to_pylist()}


def test_carried_rows_point_at_a_like_row_of_todays_table():
    live, tables = following(SPEC, school(18), school(19), people=0)
    assert not set(live["rooms"]["id"].to_pylist()) <= set(tables["rooms"]["id"].to_pylist())
    assert not any(one.is_broken.any() for one in key_checks(DatabaseSpec(**SPEC), tables, 0))
    assert len(wings(live).items() & wings(tables).items()) > 390


def test_a_small_tables_json_is_treated_as_in_the_first_release():
    tables = school(18)
    tables["rooms"] = tables["rooms"].append_column("kit", [[json.dumps({"desks": 9})] * 18])
    live = Manifest.read(Location(Path(__file__).parents[1] / "manifest.json"))
    live = live.model_copy(update={"columns": [Column(name="kit", type="string", nullable=True)]})
    first, second = (decide_after(own, tables, DatabaseSpec(**SPEC)) for own in (None, live))
    assert (first.remade, first.notices) == (second.remade, second.notices)
