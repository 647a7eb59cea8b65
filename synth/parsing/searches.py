"""Searches for the way in which a column of text is written, narrowed by each batch of it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.amounts import PLAIN_INTEGER, Amounts, Point, unit_of
from synth.parsing.dates import Dates
from synth.parsing.declared import Writing
from synth.parsing.flags import Flags
from synth.parsing.layouts import ORDERS, extended_patterns, is_year_first
from synth.parsing.patterns import captured, field_numbers, fields
from synth.parsing.texts import MAX_CHARACTERS, infinities, mask, matches, spread
from synth.parsing.words import currencies

Reader = Writing | Flags

# Were so many distinct numbers all written with three decimals, then a few such as 567 beside
# them would be written 567,000. So their mark is one of thousands.
_MIN_MARKED = 20
_MIN_UNMARKED = 5
_POINTS: tuple[Point, Point] = (".", ",")
_PHONE = r"^\+\d[\d ]{7,}$"


class Search(ABC):
    """Counts the texts that each *convention*, such as day first or a decimal comma, has missed.

    An exact search gives a convention up at its first miss, and any other at half of a batch.
    """

    def __init__(self, conventions: Iterable[str], is_exact: bool) -> None:
        self.misses, self._is_exact = dict.fromkeys(conventions, 0), is_exact

    @abstractmethod
    def see(self, texts: pa.Array) -> None:
        """`texts` are trimmed, and none is blank."""

    @abstractmethod
    def readers(self, proven: Collection[str]) -> Sequence[Reader]:
        """Those that stay likely, given the conventions that the table's columns prove."""

    def proves(self) -> list[str]:
        """The convention that this column proves for its table, if it proves one."""
        return []

    def informative(self, cells: pa.Array) -> pa.Array:
        """Without cells that a quick test shows to change nothing."""
        return cells

    def _count(self, convention: str, missed: int, total: int) -> None:
        self.misses[convention] += missed
        if self.misses[convention] > (0 if self._is_exact else total // 2):
            del self.misses[convention]

    def _best(self) -> list[str]:
        return [one for one, count in self.misses.items() if count == min(self.misses.values())]


class FixedSearch(Search):
    """Tries one reader."""

    def __init__(self, reader: Reader, is_exact: bool) -> None:
        super().__init__([""], is_exact)
        self._reader = reader

    def see(self, texts: pa.Array) -> None:
        self._count("", self._reader.read(texts).null_count, len(texts))

    def readers(self, proven: Collection[str]) -> list[Reader]:
        return [self._reader]


class DateSearch(Search):
    """Collects patterns for each order of day, month and year."""

    def __init__(self, is_exact: bool) -> None:
        super().__init__(ORDERS, is_exact)
        self._patterns: dict[str, list[str]] = {order: [] for order in ORDERS}
        self._numbers: dict[str, set[int]] = {"d": set(), "y": set()}
        self._can_swap = False

    def see(self, texts: pa.Array) -> None:
        shared: list[str] = []  # Patterns that read every text, and need no order.
        for order in list(self.misses):
            known = self._patterns[order]
            if shared and known == shared[: len(known)]:
                self._patterns[order] = shared
                continue
            self._patterns[order], missed = extended_patterns(known, texts, order)
            self._count(order, missed, len(texts))
            if not missed and not self._needs_order(order):
                shared = self._patterns[order]
        if len(self.misses) > 1 and "dmy" in self.misses:
            self._note_numbers(texts)

    def readers(self, proven: Collection[str]) -> list[Dates]:
        found = [self._patterns[order] for order in self._orders(proven)]
        if self._is_exact:
            typed = filter(_is_typed, found)
            found = [sorted(patterns, key=_clock_detail, reverse=True) for patterns in typed]
        return [Dates(patterns=patterns) for patterns in found]

    def proves(self) -> list[str]:
        orders = self._orders(())
        is_proof = len(orders) == 1 and (self._can_swap or len(self.misses) == 1)
        return orders if is_proof and self._needs_order(orders[0]) else []

    def _orders(self, proven: Collection[str]) -> list[str]:
        best = self._best()
        if len(best) < 2 or not self._needs_order(best[0]):
            return best[:1]
        if "ymd" in best:
            best = ["ymd"] if is_year_first(self._numbers["d"], self._numbers["y"]) else best[:-1]
        # Nobody puts the month first between dots.
        if not self._can_swap or any("%d." in one for one in self._patterns[best[0]]):
            return best[:1]
        agreed = [order for order in best if order in proven]
        return agreed if len(agreed) == 1 else best

    def _needs_order(self, order: str) -> bool:
        return any(map(_is_all_numbers, self._patterns[order]))

    def _note_numbers(self, texts: pa.Array) -> None:
        for pattern in filter(_is_all_numbers, self._patterns["dmy"]):
            parts = captured(pattern, texts)[1]
            numbers = {name: field_numbers(name, parts[name]) for name in "dmy" if name in parts}
            self._can_swap |= bool((numbers["d"] != numbers["m"]).any())
            for name in self._numbers if "y" in parts else ():
                self._numbers[name].update(np.unique(numbers[name]).tolist())


def _is_all_numbers(pattern: str) -> bool:
    """Whether it has two or three numbers that could be taken for each other."""
    return "".join(one for one in fields(pattern) if one in "Yymd") in {*ORDERS, "dmY", "mdY"}


def _clock_detail(pattern: str) -> int:
    """A column takes the type of its first pattern, which must hold the others' values too."""
    return len(set(fields(pattern)) & set("HIz"))


def _is_typed(patterns: list[str]) -> bool:
    """No type holds a bare month, nor times of which only some have an offset."""
    offsets = {"z" in fields(pattern) for pattern in patterns if _clock_detail(pattern)}
    return len(offsets) < 2 and bool(offsets or "d" in fields(patterns[0]))


class AmountSearch(Search):
    """Tries a decimal point and a decimal comma, with the commonest currency or unit."""

    def __init__(self, is_exact: bool) -> None:
        super().__init__(_POINTS, is_exact)
        self._unit = ""
        # A few distinct texts with each mark, and with neither.
        self._marked: dict[str, set[str]] = {".": set(), ",": set()}
        self._unmarked: set[str] = set()
        self._needs_floats = self._overflows_floats = False

    def see(self, texts: pa.Array) -> None:
        if self._is_exact:
            texts = self._finite(texts)
        if matches(texts, f"^{PLAIN_INTEGER}$").all():
            _keep_a_few(self._unmarked, texts)
            return
        self._unit = self._unit or _commonest_unit(texts)
        # A phone number would lose its plus.
        is_phone, is_read = self._is_exact and matches(texts, _PHONE).any(), False
        for point in list(self.misses):
            fits = matches(texts, Amounts(point=point, unit=self._unit).regex) & (not is_phone)
            self._count(point, int((~fits).sum()), len(texts))
            is_read |= fits
        if self.misses:
            self._note_marks(texts.filter(is_read))

    def readers(self, proven: Collection[str]) -> list[Amounts]:
        found = [
            Amounts(point=one, unit=self._unit, is_whole=not self._has_fractions(one))
            for one in self._points([point for point in _POINTS if point in proven])
        ]
        is_lossy = self._overflows_floats and not any(one.is_whole for one in found)
        return [] if is_lossy else found

    def proves(self) -> list[str]:
        best = self._best()
        return best if len(best) == 1 and self._marked[best[0]] else []

    def informative(self, cells: pa.Array) -> pa.Array:
        is_settled = len(self.misses) == 1 and self.proves()
        if not is_settled and len(self._unmarked) < _MIN_UNMARKED:
            return cells
        fraction = rf"(?:[{self._best()[0]}]\d+)?" if is_settled else ""
        return cells.filter(~matches(cells, rf"^-?(?:0|[1-9]\d{{0,14}}){fraction}$"))

    def _points(self, proven: list[str]) -> list[str]:
        best = self._best()
        if len(best) < 2 or not any(self._marked.values()):
            return best[:1]
        if len(proven) == 1:
            return proven
        mark, other = sorted(_POINTS, key=lambda point: -len(self._marked[point]))
        if len(self._marked[mark]) >= _MIN_MARKED and len(self._unmarked) >= _MIN_UNMARKED:
            return [other]
        return ["."] if mark == "." or self._unit in currencies() else best

    def _has_fractions(self, point: str) -> bool:
        return bool(self._marked[point]) or self._needs_floats

    def _finite(self, texts: pa.Array) -> pa.Array:
        """An infinity needs a float, which would lose the last digits of a long whole number."""
        is_infinite = mask(infinities(texts).is_valid())
        self._needs_floats |= bool(is_infinite.any())
        self._overflows_floats |= bool(matches(texts, r"^-?\d{16,}$").any())
        return texts.filter(~is_infinite)

    def _note_marks(self, texts: pa.Array) -> None:
        bare = pc.replace_substring(texts, self._unit, "") if "." in self._unit else texts
        for point in _POINTS:
            _keep_a_few(self._marked[point], bare.filter(pc.match_substring(bare, point)))
        _keep_a_few(self._unmarked, bare.filter(matches(bare, r"^[^\d.,]*\d+\D*$")))
        self._needs_floats |= bool(matches(bare, r"\d[eE][-+]?\d").any())


def _keep_a_few(kept: set[str], texts: pa.Array) -> None:
    if len(kept) < _MIN_MARKED:
        kept.update(texts[:_MIN_MARKED].to_pylist())


def _commonest_unit(texts: pa.Array) -> str:
    worded = texts.filter(matches(texts, r"[^-+\d.,eE]"))
    tried = [text for text in spread(worded, 20).to_pylist() if len(text) <= MAX_CHARACTERS]
    units = [unit for unit in map(unit_of, tried) if unit]
    return max(units, key=units.count, default="")
