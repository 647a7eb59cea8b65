"""The one release of a table that waits for approval, as it is kept with the private artifacts.

candidate.json     written last and deleted first: a release waits while this is there
RELEASE_ID/        its `data` and `changes`, as a release has them
"""

import datetime as dt
import unicodedata
from dataclasses import dataclass

from synth.errors import InputError, SynthError
from synth.gate import Approved, Unsigned
from synth.metrics.scores import Scorecard
from synth.release.ledger import Ledger
from synth.release.manifest import Document, Manifest, Signature
from synth.release.store import ReleaseFolder, copy_files
from synth.spec.reading import parse_spec
from synth.storage.location import Location

CANDIDATE = "candidate"
MAX_NAME, MAX_NOTE = 200, 5000
"""In characters. The note is an MLflow tag."""


@dataclass(frozen=True)
class Decision:
    by: str
    reject: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        if not self.by.strip() or not _is_text(self.by.strip(), MAX_NAME):
            raise InputError(f"by: give a name, in one line of up to {MAX_NAME} characters.")
        if not _is_text(self.note, MAX_NOTE, also="\r\n\t"):
            raise InputError(f"note: give plain text of up to {MAX_NOTE:,} characters.")

    def signature(self) -> Signature:
        return Signature(by=self.by.strip(), at=dt.datetime.now(dt.UTC))


class Candidate(Document):
    release: Manifest
    card: str
    passed: Unsigned
    scores: Scorecard
    spec: str
    """As YAML, for whoever decides with only the table's name."""
    release_key: str
    as_of: dt.date
    """The newest date for which a run has come to these rows."""

    def write(self, file: Location) -> None:
        """With its nulls, which a scorecard needs in order to be read again."""
        file.write(self.model_dump_json(indent=2) + "\n")

    def signed(self, signature: Signature) -> tuple[Approved, Manifest]:
        release = self.release.model_copy(update={"approval": signature})
        return self.passed.signed(signature.by), release

    def published_in(self, store: ReleaseFolder) -> Manifest | None:
        return Manifest.read(store.location / self.release.release_id / "manifest.json")


class CandidateFolder:
    """One run holds it at a time."""

    def __init__(self, location: Location) -> None:
        self.location, self._file = location, location / "candidate.json"

    def read(self) -> Candidate | None:
        return Candidate.read(self._file)

    def write(self, candidate: Candidate) -> None:
        candidate.write(self._file)

    def holds(self, release_id: str) -> bool:
        return any(child.name == release_id for child in self.location.children())

    def data(self, release: Manifest) -> Location:
        return self.location / release.release_id / "data"

    def hold(self, candidate: Candidate, data: Location) -> None:
        self.clear()
        copy_files(candidate.release, data, self.data(candidate.release).parent)
        self.write(candidate)

    def clear(self) -> None:
        self._file.remove()
        self.location.remove()

    def check(self, candidate: Candidate, store: ReleaseFolder) -> None:
        """Raise if what the gate passed no longer holds. It reads every byte."""
        if fault := self.fault(candidate, store):
            raise SynthError(
                f"{candidate.release.release_id} cannot be approved: {fault}. "
                "Run the release again."
            )
        Ledger(store).check(parse_spec(candidate.spec).protection)

    def fault(self, candidate: Candidate, store: ReleaseFolder) -> str | None:
        release, live = candidate.release, store.live()
        if release.has_older_protection:
            return "it was made under weaker protection than this version gives"
        if release.previous and release.previous != (live and live.release_id):
            return f"{release.previous}, which its rows continue, is no longer live"
        if release.privacy and not Ledger(store).claim(release.privacy.fit):
            return "the privacy ledger lacks its fit"
        for file in release.all_files:
            own = self.data(release).parent / file.path
            if not own.exists() or own.sha256() != file.sha256:
                return f"{file.path} changed after it was scored"
        return None


def not_waiting(release_id: str) -> InputError:
    return InputError(
        f"No release {release_id!r} of this table waits for approval. The gate refused it, it was "
        "decided, or a newer one replaced it. If not, check the id, the name and SYNTH_ARTIFACTS."
    )


def _is_text(text: str, most: int, also: str = "") -> bool:
    """Control characters would act on a terminal, and half a character cannot be stored."""
    kinds = {unicodedata.category(character) for character in text if character not in also}
    return len(text) <= most and kinds.isdisjoint({"Cc", "Cs", "Zl", "Zp"})
