"""People's names that equal no real one, and are about as varied as the real ones."""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fakers.name_lists import SEXES, kindred_locales, listed_names
from synth.fakers.pool import Pool, Slot
from synth.spec.columns import Fake
from synth.storage.stored import Stored

HASHES = 2**32
MIN_VARIETY, MAX_VARIETY, ENOUGH_SINGLES = 20, 50_000, 100
# About one name in twenty is free, so this many are tried for each that is wanted.
_TRIES = 40
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s,\-{_UNSPACED}]+")
_FAMILY_FIRST = {"zh": "", "ko": "", "ja": " ", "hu": " ", "vi": " "}


def word_hashes(names: Iterable[str]) -> np.ndarray:
    """The sum over a name's words, so that their order and case do not matter, and a full name's
    hash follows from those of its parts."""
    words = (_WORD.findall(name.upper().casefold()) for name in names)
    sums = (sum(zlib.crc32(word.encode()) for word in own) for own in words)
    return np.fromiter(sums, np.int64) % HASHES


def whole_hashes(names: Iterable[str]) -> np.ndarray:
    return np.fromiter((zlib.crc32(name.upper().casefold().encode()) for name in names), np.int64)


class _Words(NamedTuple):
    texts: np.ndarray
    hashes: np.ndarray

    def at(self, places: np.ndarray) -> "_Words":
        return _Words(self.texts[places], self.hashes[places])

    def doubled(self, count: int, rng: np.random.Generator) -> "_Words":
        """Double names, which are the way out where single ones are too few."""
        one, other = (self.at(rng.integers(len(self.texts), size=count)) for _ in range(2))
        hyphen = "" if re.match(f"[{_UNSPACED}]", self.texts[0]) else "-"
        return _Words(one.texts + hyphen + other.texts, one.hashes + other.hashes)


@cache
def _words(locales: tuple[str, ...], kind: str, sexes: tuple[str, ...]) -> _Words:
    names = sorted({n for one in locales for sex in sexes for n in listed_names(one, kind, sex)})
    return _Words(np.array(names, object), word_hashes(names))


def _spelt_like(locale: str, words: _Words) -> _Words:
    """Those with no letter that the locale's own names lack."""
    own = [_words((locale,), kind, SEXES).texts for kind in ("first_name", "last_name")]
    letters = set("".join(np.concatenate(own)))
    return words.at(np.flatnonzero([letters.issuperset(name) for name in words.texts]))


class VariedNames(Stored):
    """Only names whose hash falls in `free` are used, and no real last or full name's does."""

    kind: Literal["varied names"] = "varied names"
    fake: Fake
    locale: str
    variety: int
    """How many equally common first or last names would repeat as the real ones do."""
    is_filed: bool
    """Written as in a register: the last name, a comma and the first."""
    case: Literal["upper", "lower"] | None
    free: Pool
    is_hashed_whole: bool = False
    """Whether `free` is of `whole_hashes`, as in the first release's models."""

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        if self.fake == Fake.NAME:
            halves = [self._full(sex, slot, rng) for sex in SEXES]
            names = rng.permutation(np.concatenate(halves))[: slot.count]
        else:
            names = self._parts(slot, rng)
        return cased(pa.array(names, pa.string()), self.case)

    def _is_free(self, *parts: _Words) -> np.ndarray:
        """Of single names, or of the full names that first and last `parts` make."""
        if self.is_hashed_whole:
            texts = [part.texts for part in parts]
            hashes = whole_hashes(self._written(*texts) if len(texts) > 1 else texts[0])
        else:
            hashes = np.sum([part.hashes for part in parts], 0)
        return np.isin(hashes % HASHES % self.free.modulus, self.free.residues)

    def _parts(self, slot: Slot, rng: np.random.Generator) -> np.ndarray:
        """From a list that is the same in every block: the locale's names, then its language's,
        then all that are written in its letters."""
        shared, singles = np.random.default_rng(slot.salt), np.zeros(0, object)
        # Foreign names are odd too, so a small table takes few.
        variety = min(self.variety, max(5 * ENOUGH_SINGLES, slot.total // 2))
        for locales in ((self.locale,), kindred_locales(self.locale), kindred_locales("")):
            words = _spelt_like(self.locale, _words(locales, self.fake, SEXES))
            more = np.setdiff1d(words.texts[self._is_free(words)], singles)
            singles = np.concatenate([singles, shared.permutation(more)])[:variety]
            if len(singles) == variety:
                break
        doubles = np.zeros(0, object)
        while (wanted := min(variety, ENOUGH_SINGLES) - len(singles)) > 4 * len(doubles):
            words = words.doubled(_TRIES * wanted + 2000, shared)
            doubles = np.unique(words.texts[self._is_free(words)])
        names = np.concatenate([singles, shared.permutation(doubles)[: max(wanted, 0)]])
        # Double names are odd, so they get no more rows than they need to be seen.
        weights = np.ones(len(names))
        weights[len(singles) :] = min(1, 4 * len(names) / max(slot.total, 1))
        return rng.choice(names, slot.count, p=weights / weights.sum())

    def _full(self, sex: str, slot: Slot, rng: np.random.Generator) -> np.ndarray:
        for locales in ((self.locale,), kindred_locales(self.locale)):
            first, last = (_words(locales, kind, (sex,)) for kind in ("first_name", "last_name"))
            if (room := len(first.texts) * len(last.texts) / _TRIES) >= 5 * slot.total:
                break
        if room < slot.total / 2:
            first = first.doubled(MAX_VARIETY, rng)
        count = slot.count // 2 + 1
        while True:
            tries = _TRIES * count + 2000
            tried = [one.at(rng.integers(len(one.texts), size=tries)) for one in (first, last)]
            free = np.flatnonzero(self._is_free(*tried))
            if len(free) >= count / 4:
                break
            first = first.doubled(MAX_VARIETY, rng)  # The source holds nearly all single ones.
        return self._written(*(one.texts[np.resize(free, count)] for one in tried))

    def _written(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        between = ", " if self.is_filed else _FAMILY_FIRST.get(self.locale[:2])
        return first + " " + last if between is None else last + between + first


class Joined(Stored):
    """A full name, put together from the made-up values of the columns `parts`."""

    kind: Literal["joined"] = "joined"
    parts: list[str]
    separator: str
    alone: VariedNames
    """For a row that has a full name and none of its parts."""

    def make(self, slot: Slot, rng: np.random.Generator) -> pa.Array:
        return self.alone.make(slot, rng)

    def join(self, parts: list[pa.Array], fallback: pa.Array) -> pa.Array:
        joined = parts[0].cast(pa.string())
        for part in (one.cast(pa.string()) for one in parts[1:]):
            both = pc.binary_join_element_wise(joined, part, self.separator)
            joined = pc.coalesce(both, joined, part)
        return pc.coalesce(cased(joined, self.alone.case), fallback.cast(pa.string()))


def cased(texts: pa.Array, case: str | None) -> pa.Array:
    return getattr(pc, f"utf8_{case}")(texts) if case else texts
