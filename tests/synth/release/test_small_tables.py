"""A small table is treated alike in the first release and in later ones."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from synth.release.manifest import Column, Manifest
from synth.release.withholding import decide_after
from synth.spec.database import DatabaseSpec
from synth.storage.location import Location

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


def test_a_small_tables_json_is_treated_as_in_the_first_release():
    tables = school(18)
    tables["rooms"] = tables["rooms"].append_column("kit", [[json.dumps({"desks": 9})] * 18])
    live = Manifest.read(Location(Path(__file__).parent / "manifest.json"))
    live = live.model_copy(update={"columns": [Column(name="kit", type="string", nullable=True)]})
    first, second = (decide_after(own, tables, DatabaseSpec(**SPEC)) for own in (None, live))
    assert (first.remade, first.notices) == (second.remade, second.notices)
