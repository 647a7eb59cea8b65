"""A release that was left waiting can be signed after an upgrade. `candidate-v1` never changes."""

from pathlib import Path

import pytest

from synth import SynthError
from synth.gate import Unsigned, Verdict
from synth.release.candidate import CandidateFolder, Decision
from synth.release.store import ReleaseFolder
from synth.spec.reading import parse_spec
from synth.storage.location import Location
from tests.harness import whole_release

RELEASED = Path(__file__).parent
FOLDER = CandidateFolder(Location(RELEASED / "candidate-v1"))


def test_a_candidate_opens_and_enters_a_store_only_under_its_signature(tmp_path):
    candidate, store = FOLDER.read(), ReleaseFolder(tmp_path, "payments", approval=True)
    assert parse_spec(candidate.spec).approval
    approved, release = candidate.signed(Decision("one team").signature())
    _, anothers = candidate.signed(Decision("another team").signature())
    with store.changing():
        for wrong in (candidate.release, anothers, release.model_copy(update={"files": []})):
            with pytest.raises(SynthError):
                store.add(approved, wrong, FOLDER.data(release), candidate.card)
        store.add(approved, release, FOLDER.data(release), candidate.card)
        store.offer(release, candidate.as_of)
    assert whole_release(store).approval.by == "one team"


def test_a_candidate_is_held_and_cleared_on_any_storage(storage):
    folder, candidate = CandidateFolder(Location(storage) / "candidate"), FOLDER.read()
    (file,) = candidate.release.files
    for _ in range(2):
        folder.hold(candidate, FOLDER.data(candidate.release))
        copy = folder.data(candidate.release).parent / file.path
        assert (folder.read(), copy.sha256()) == (candidate, file.sha256)
        assert folder.holds(candidate.release.release_id)
        folder.clear()
        assert (folder.read(), copy.exists()) == (None, False)


def test_a_refusal_cannot_be_signed():
    refusal = Verdict.model_validate_json((RELEASED / "v2/verdicts/refused.json").read_text())
    with pytest.raises(SynthError, match="failed"):
        Unsigned(verdict=refusal, digests=FOLDER.read().passed.digests).signed("one team")
