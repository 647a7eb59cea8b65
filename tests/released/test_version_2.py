"""Model folders from version 2 on, as make_models wrote them. `v2` has a database's version 1."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from safetensors.torch import load_file

from synth import Synthesizer
from synth.synthesizer.folder import WEIGHTS
from tests.released.make_models import export, figures

V2 = Path(__file__).parent / "v2"
each_version = pytest.mark.parametrize(
    "version",
    sorted(file.parent for file in V2.parent.glob("v*/figures.json")),
    ids=lambda v: v.name,
)


@each_version
def test_the_weights_still_mean_what_they_meant(version):
    then = json.loads((version / "figures.json").read_text())
    untrained = {"urgent in the west": 0.26, "orders by gold": 0.3, "same mood": 0.43}
    assert all(then[name] > untrained[name] + 0.15 for name in untrained)
    assert figures(version) == pytest.approx(then, abs=0.05)


@each_version
def test_forms_people_names_and_relations_still_hold(version):
    model = Synthesizer.load(version / "export")
    table = model.sample(900, seed=0)
    assert (table.schema, model.decisions.person) == (pa.table(export()).schema, ["customer_id"])
    rows = table.to_pandas()
    assert rows.placed.str.fullmatch(r"\d\d\.\d\d\.2024").all()
    assert (rows.name == rows.first_name + " " + rows.last_name).all()
    assert (rows.total == rows["count"] * rows.price.str[1:].astype(float)).all()
    assert set(rows.sex[rows.ward == "maternity"]) == {"F"}
    assert len(rows) / rows.customer_id.nunique() == pytest.approx(3, abs=0.5)


def test_several_networks_and_a_rare_classes_own_are_all_read():
    folder = V2 / "fraud"
    model = Synthesizer.load(folder)
    assert (
        model._engine.sampler.model.ensemble.tensors().keys() == load_file(folder / WEIGHTS).keys()
    )
    frauds = model.sample(2000, seed=0, where="fraud=true").to_pandas()
    assert (frauds.filter(like="mark") == 0).to_numpy().mean() > 0.75
