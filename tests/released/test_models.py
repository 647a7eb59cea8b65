"""Folders that a release wrote keep working, and damaged ones are refused."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

from synth import InputError, NotFittedError, Synthesizer
from synth.fitting.rules import broken_rows
from tests.released.v1_tables import figures, small, whole

VERSION_1 = Path(__file__).parent / "v1" / "models"
FIGURES = VERSION_1 / "figures.json"


@pytest.mark.parametrize("model", list(json.loads(FIGURES.read_text())))
def test_version_1_weights_still_mean_what_they_meant(model):
    loaded, then = Synthesizer.load(VERSION_1 / model), json.loads(FIGURES.read_text())[model]
    assert loaded.schema == pa.table(small()).schema
    assert then["agreement"] > 0.7  # Untrained weights give 0.5.
    assert figures(loaded) == pytest.approx(then, abs=0.04)


def test_version_1_relations_rules_and_made_up_values_still_hold():
    loaded = Synthesizer.load(VERSION_1 / "independent")
    rows = loaded.sample(300, seed=0)
    assert rows.schema == pa.table(whole()).schema
    assert not any(broken_rows(rule, rows).any() for rule in loaded.spec.rules)
    frame = rows.to_pandas()
    assert (frame.month == frame.placed.dt.month).all()
    assert (frame.label == frame["size"].str.lower()).all()
    assert (frame.filter(like="lane").sum(axis=1) == 1).all()
    assert 0.25 < (frame.paid == frame.net).mean() < 0.55
    assert frame.mail.str.contains("@example.").all()
    assert all(frame[name].is_unique for name in ("id", "code", "mail", "uuid"))


@pytest.mark.parametrize("model", ["ctgan", "octgan"])
def test_a_gan_that_was_not_trained_for_its_target_draws_the_rows_it_drew(model, tmp_path):
    folder = shutil.copytree(VERSION_1 / model, tmp_path / "model")
    described = json.loads((folder / "model.json").read_text())
    described["spec"]["target"] = "size"
    (folder / "model.json").write_text(json.dumps(described))
    aimed, plain = (Synthesizer.load(one) for one in (folder, VERSION_1 / model))
    assert aimed.sample(100, seed=0) == plain.sample(100, seed=0)


def test_a_folder_for_a_gpu_loads_and_samples_on_a_cpu(tmp_path):
    """The weights are stored without a device, so the spec is all that differs."""
    folder = shutil.copytree(VERSION_1 / "ctgan", tmp_path / "model")
    described = json.loads((folder / "model.json").read_text())
    described["spec"]["device"] = "cuda:3"
    (folder / "model.json").write_text(json.dumps(described))
    assert len(Synthesizer.load(folder, device="cpu").sample(5)) == 5


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("weights.safetensors", b"cut", "missing or damaged"),
        ("weights.safetensors", None, "missing or damaged"),
        ("model.json", b'{"format_version": 1, "sp', "is damaged"),
        ("model.json", b'{"format_version": 99}', "format version 99. Upgrade"),
        ("model.json", None, "not a model folder"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(file, content, message, tmp_path):
    folder = shutil.copytree(VERSION_1 / "clbn", tmp_path / "model")
    (folder / file).unlink()
    if content:
        (folder / file).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Synthesizer.load(folder)


def test_fitting_can_be_finished_from_a_folder(tmp_path):
    table = pa.table(small())
    Synthesizer("clbn").fit_transformer(table).save(tmp_path)
    half = Synthesizer.load(tmp_path)
    with pytest.raises(NotFittedError):
        half.sample(1)
    in_one_go = Synthesizer("clbn").fit(table)
    assert half.train(table).sample(20, seed=0) == in_one_go.sample(20, seed=0)
