"""The holdout, fixed for good: a person's side follows from a keyed hash of who they are."""

import hashlib
from typing import Self

import numpy as np
from pydantic import Field

from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import prepared
from synth.release.manifest import Document
from synth.release.series.people import Population, id_columns


class HoldoutKey(Document):
    """A person is held out if (their digest - offset) mod 2^64 is in the lowest `share` of 2^64."""

    secret: str = Field(pattern=r"^[0-9a-f]{64}$", repr=False)
    offsets: dict[str, int] = {}
    """By table and id. Each was chosen once, to hold out the exact share of the people then: by
    chance alone, a small table could be left with too few held out, and be refused for good."""

    def digests(self, identities: np.ndarray) -> np.ndarray:
        key, data = bytes.fromhex(self.secret), identities.astype("<u8").tobytes()
        keyed, found = hashlib.blake2b(key=key, digest_size=8), bytearray()
        for at in range(0, len(data), 8):
            one = keyed.copy()
            one.update(data[at : at + 8])
            found += one.digest()
        return np.frombuffer(found, "<u8")

    def sides(self, decisions: DatasetDecisions) -> str:
        """Equal for two runs only if they put each person on the same side, at the same share."""
        labels = [_label(decisions, name) for name in decisions.graph.owning]
        offsets = [(label, self.offsets.get(label)) for label in labels]
        return hashlib.sha256(repr([self.secret, offsets]).encode()).hexdigest()[:16]

    def split(
        self,
        source: Tables,
        decisions: DatasetDecisions,
        share: float,
        among: np.ndarray | None = None,
    ) -> tuple[Self, Tables, Tables]:
        """This key with any offset that it lacked, and the two sides in the source's shape.

        `among` keeps only the people with these digests.
        """
        if not decisions.tables:  # Nothing is learned, so nobody is held out.
            return self, source, source
        dataset = prepared(source, decisions, warn=among is None)
        people, offsets = Population.of(dataset, decisions), dict(self.offsets)
        digests, is_held = self.digests(people.identities), np.zeros(people.count, bool)
        for name, own in people.firsts.items():
            if (label := _label(decisions, name)) not in offsets:
                offsets[label] = _exact_offset(digests[own], share)
            is_held[own] = digests[own] - np.uint64(offsets[label]) < _width(share)
        is_wanted = True if among is None else np.isin(digests, among)
        train, holdout = (
            _side(dataset, people, one & is_wanted, decisions) for one in (~is_held, is_held)
        )
        return self.model_copy(update={"offsets": offsets}), train, holdout


def _side(
    dataset: Dataset, people: Population, is_chosen: np.ndarray, decisions: DatasetDecisions
) -> Tables:
    kept = dataset.kept({name: is_chosen[own] for name, own in people.of_rows.items()}).tables
    return kept if decisions.is_flat else decisions.folding.folded(kept, decisions.graph)


def _label(decisions: DatasetDecisions, name: str) -> str:
    return f"{name} by {', '.join(id_columns(decisions, name)) or 'row'}"


def _width(share: float) -> np.uint64:
    return np.uint64(share * 2**64)


def _exact_offset(digests: np.ndarray, share: float) -> int:
    """The count of those held out changes by one wherever the window meets or leaves a digest."""
    if not len(digests):
        return 0
    ordered, one = np.sort(digests), np.uint64(1)
    starts = np.concatenate([ordered, ordered + one])
    counts = (ordered.searchsorted(starts + _width(share)) - ordered.searchsorted(starts)) % len(
        ordered
    )
    return int(starts[np.abs(counts - round(share * len(ordered))).argmin()])
