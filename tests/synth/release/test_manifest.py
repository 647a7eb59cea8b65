"""The JSON files beside this one are format 1. Every later version must read them."""

from pathlib import Path

import pytest

from synth.errors import InputError
from synth.release.manifest import Manifest
from synth.release.pointer import Pointer
from synth.storage.location import Location

HERE = Location(Path(__file__).parent)


@pytest.mark.parametrize(("kind", "name"), [(Manifest, "manifest.json"), (Pointer, "latest.json")])
def test_format_1_is_read_and_written_to_the_byte(tmp_path, kind, name):
    kind.read(HERE / name).write(Location(tmp_path / name))
    assert (tmp_path / name).read_bytes() == (HERE / name).read()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format_version": 1', '"format_version": 2'),
        ("20250301T020000Z-0a1b2c", "../x"),
        ("}", ""),
    ],
)
def test_a_newer_or_damaged_pointer_is_refused(tmp_path, old, new):
    (tmp_path / "latest.json").write_text((HERE / "latest.json").read().decode().replace(old, new))
    with pytest.raises(InputError, match="damaged, or a newer"):
        Pointer.read(Location(tmp_path / "latest.json"))
