"""The ways to read a column of text, narrowed by each batch of it, and the choice among them."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.written.amounts import Amounts, Point, unit_of
from synth.columns.written.layouts import ORDERS, Cover, Order, is_year_first
from synth.columns.written.patterns import captured, fields
from synth.columns.written.texts import MOST_CHARACTERS, matches, spread
from synth.columns.written.words import CURRENCIES

# Were so many distinct numbers all written with three decimals, then a few such as 567 beside
# them would be written 567,000. So their mark is one of thousands.
_LEAST_MARKED = 20
_LEAST_UNMARKED = 5
_POINTS: tuple[Point, Point] = (".", ",")


@dataclass
class DateReadings:
    """A cover for each order of day, month and year, and how many texts each has not read."""

    covers: dict[Order, Cover] = field(default_factory=lambda: {one: Cover(one) for one in ORDERS})
    misses: dict[Order, int] = field(default_factory=lambda: dict.fromkeys(ORDERS, 0))
    _seen: dict[str, set[int]] = field(default_factory=lambda: {"d": set(), "y": set()})
    _can_swap: bool = False

    def see(self, texts: pa.Array, most_misses: int = 0) -> None:
        """`texts` are trimmed, and none is blank. An order with too many misses is given up."""
        shared: Cover | None = None
        for order, cover in list(self.covers.items()):
            if shared and cover.patterns == shared.patterns[: len(cover.patterns)]:
                cover.patterns = list(shared.patterns)
                continue
            missed = int((cover.extend(texts) < 0).sum())
            self.misses[order] += missed
            if self.misses[order] > most_misses:
                del self.covers[order]
            elif not missed and not any(map(_hangs_on_order, cover.patterns)):
                shared = cover
        if len(self.covers) > 1 and "dmy" in self.covers:
            self._note_numbers(texts)

    def orders(self, settled: Collection[Order] = ()) -> list[Order]:
        """The orders that stay likely. `settled` are those of the table's other columns."""
        fewest = min((self.misses[order] for order in self.covers), default=0)
        best = [order for order in self.covers if self.misses[order] == fewest]
        if len(best) < 2 or not self.hangs_on_order(best[0]):
            return best[:1]
        if "ymd" in best:
            first, last = self._seen["d"], self._seen["y"]
            best = ["ymd"] if last and is_year_first(first, last) else best[:-1]
        # Nobody puts the month first between dots.
        if not self._can_swap or any("%d." in one for one in self.covers[best[0]].patterns):
            return best[:1]
        agreed = [order for order in best if order in settled]
        return agreed if len(agreed) == 1 else best

    def hangs_on_order(self, order: Order) -> bool:
        return any(map(_hangs_on_order, self.covers[order].patterns))

    def settles(self) -> list[Order]:
        """The order that this column proves for its table, if it proves one."""
        orders = self.orders()
        is_proof = len(orders) == 1 and (self._can_swap or len(self.covers) == 1)
        return orders if is_proof and self.hangs_on_order(orders[0]) else []

    def _note_numbers(self, texts: pa.Array) -> None:
        for pattern in filter(_hangs_on_order, self.covers["dmy"].patterns):
            parts = {
                name: pc.ascii_rtrim(part, "stndrhSTNDRH").cast(pa.int64())
                for name, part in captured(pattern, texts)[1].items()
                if name in "dmy"
            }
            self._can_swap |= bool(pc.not_equal(parts["d"], parts["m"]).true_count)
            for name in self._seen if "y" in parts else ():
                self._seen[name].update(pc.unique(parts[name]).to_pylist())


def _hangs_on_order(pattern: str) -> bool:
    return "".join(one for one in fields(pattern) if one in "Yymd") in {*ORDERS, "dmY", "mdY"}


@dataclass
class AmountReadings:
    """How many texts a decimal point, and a decimal comma, have not read."""

    unit: str = ""
    misses: dict[Point, int] = field(default_factory=lambda: dict.fromkeys(_POINTS, 0))
    # A few distinct texts with each mark, and with neither.
    _marked: dict[str, set[str]] = field(default_factory=lambda: {".": set(), ",": set()})
    _unmarked: set[str] = field(default_factory=set)
    _has_exponent: bool = False

    def see(self, texts: pa.Array, most_misses: int = 0) -> None:
        """`texts` are trimmed, and none is blank. A mark with too many misses is given up."""
        if matches(texts, r"^-?(?:0|[1-9]\d{0,17})$").all():
            _keep_a_few(self._unmarked, texts)
            return
        self.unit = self.unit or _commonest_unit(texts)
        is_read = np.zeros(len(texts), bool)
        for point in list(self.misses):
            fits = matches(texts, Amounts(point=point, unit=self.unit).regex)
            self.misses[point] += int((~fits).sum())
            if self.misses[point] > most_misses:
                del self.misses[point]
            is_read |= fits
        if self.misses:
            self._note_marks(texts if is_read.all() else texts.filter(is_read))

    @property
    def unsurprising(self) -> str | None:
        """A regular expression for plain numbers that would change nothing if they were seen."""
        digits = r"-?(?:0|[1-9]\d{0,14})"
        if len(self.misses) == 1 and (point := next(iter(self.settles()), None)):
            return rf"^{digits}(?:[{point}]\d+)?$"
        return f"^{digits}$" if self.misses and len(self._unmarked) >= _LEAST_UNMARKED else None

    def points(self, settled: Collection[Point] = ()) -> list[Point]:
        """The marks that stay likely. `settled` are those of the table's other columns."""
        best = self._best()
        if len(best) < 2 or not any(self._marked.values()):
            return best[:1]
        mark, other = sorted(_POINTS, key=lambda point: -len(self._marked[point]))
        if len(set(settled)) == 1:
            return list(set(settled))
        if len(self._marked[mark]) >= _LEAST_MARKED and len(self._unmarked) >= _LEAST_UNMARKED:
            return [other]
        if self.unit in CURRENCIES and mark == ",":
            return [other]
        return ["."] if mark == "." else best

    def settles(self) -> list[Point]:
        """The decimal mark that this column proves for its table, if it proves one."""
        best = self._best()
        return best if len(best) == 1 and self._marked[best[0]] else []

    def form(self, point: Point) -> Amounts:
        is_whole = not self._marked[point] and not self._has_exponent
        return Amounts(point=point, unit=self.unit, is_whole=is_whole)

    def _best(self) -> list[Point]:
        return [one for one, count in self.misses.items() if count == min(self.misses.values())]

    def _note_marks(self, texts: pa.Array) -> None:
        bare = pc.replace_substring(texts, self.unit, "") if "." in self.unit else texts
        for point in _POINTS:
            _keep_a_few(self._marked[point], bare.filter(pc.match_substring(bare, point)))
        _keep_a_few(self._unmarked, bare.filter(matches(bare, r"^[^\d.,]*\d+\D*$")))
        self._has_exponent |= bool(matches(bare, r"\d[eE][-+]?\d").any())


def _keep_a_few(kept: set[str], texts: pa.Array) -> None:
    if len(kept) < _LEAST_MARKED:
        kept.update(texts[:_LEAST_MARKED].to_pylist())


def _commonest_unit(texts: pa.Array) -> str:
    worded = texts.filter(matches(texts, r"[^-+\d.,eE]"))
    tried = [text for text in spread(worded, 20).to_pylist() if len(text) <= MOST_CHARACTERS]
    units = [unit for unit in map(unit_of, tried) if unit]
    return max(units, key=units.count, default="")
