"""Amounts as text."""

import re
from functools import cache, cached_property
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import matches, trimmed
from synth.parsing.words import GROUP_MARKS, UNITS, currencies, has_sign
from synth.storage.stored import Stored

Point = Literal[".", ","]
MINUS = "\u2212"
GAP = "[ \u00a0\u202f]*"
PLAIN_INTEGER = r"-?(?:0|[1-9]\d{0,17})"


class Amounts(Stored):
    """`positive` and `negative` are the text round the digits, which stand at #.

    Reading asks only for the `point` and allows the `unit`. Writing gives from `least_decimals` to
    `most_decimals` decimals; with no most, as many as tell the float from its neighbours.
    """

    kind: Literal["amounts"] = "amounts"
    point: Point = "."
    unit: str = ""
    is_whole: bool = False
    positive: str = "#"
    negative: str = "-#"
    group: str = ""
    has_lakhs: bool = False
    """Whether digits above the thousands come in twos, as in 12,34,567."""
    has_leading_zero: bool = True
    least_digits: int = 0
    """Zeros fill the digits before the point up to so many."""
    least_decimals: int = 0
    most_decimals: int | None = None

    @property
    def type(self) -> pa.DataType:
        return pa.int64() if self.is_whole else pa.float64()

    def describe(self) -> str:
        return f"amounts written as {self._spelt(1234 if self.is_whole else 1234.5)}"

    def read(self, texts: pa.Array) -> pa.Array:
        """Null where the text is no amount in this form."""
        texts = trimmed(texts)
        fraction = "" if self.is_whole else rf"(?:[{self.point}]\d+)?"
        if matches(texts, f"^{PLAIN_INTEGER}{fraction}$").all():  # Arrow's cast is much faster.
            bare = texts if self.point == "." else pc.replace_substring(texts, ",", ".")
            return bare.cast(self.type)
        texts = pc.if_else(matches(texts, self.regex), texts, None)
        bare = pc.replace_substring(texts, self.unit, "") if self.unit else texts
        is_negative = matches(bare, rf"^{GAP}[-({MINUS}]|-{GAP}$")
        bare = pc.utf8_trim(bare, f"-+(){MINUS} \u00a0\u202f")
        bare = pc.replace_substring_regex(bare, f"[{self._group_marks}]", "")
        numbers = pc.replace_substring(bare, ",", ".").cast(self.type)
        return pc.if_else(is_negative, pc.negate(numbers), numbers)

    def write(self, values: pa.Array) -> pa.Array:
        return pa.array(map(self._spelt, values.to_pylist()), pa.string())

    @cached_property
    def regex(self) -> str:
        """Digits that start with a zero are a code, unless they are many and have a fraction.
        Those past 18 fit no integer."""
        point = re.escape(self.point)
        grouped = (rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}}){{1,5}}" for mark in self._group_marks)
        lakhs = [r"[1-9]\d?(?:,\d\d){1,6},\d{3}"] * (self.point == ".")
        digits = "(?:" + "|".join(["0", r"[1-9]\d{0,17}", *grouped, *lakhs]) + ")"
        if not self.is_whole:
            fraction = rf"(?:{digits}|0\d{{5,17}})?{point}\d+(?:[eE][-+]?\d\d?)?"
            digits = rf"(?:{fraction}|{digits}|\d[eE][-+]\d\d?)"
        unit = re.escape(self.unit)
        before, after = (f"(?:{unit}{GAP})?", f"(?:{GAP}{unit})?") if unit else ("", "")
        signed = (rf"[-+{MINUS}]?{before}#", rf"{before}[-+{MINUS}]#", f"{before}#-")
        bracketed = (rf"\({before}#{after}\)", rf"{before}\(#\)")
        return f"^(?:{'|'.join([*signed, *bracketed])}){after}$".replace("#", digits)

    @property
    def _group_marks(self) -> str:
        return GROUP_MARKS.replace(self.point, "")

    def _spelt(self, number: float) -> str:
        size, most = abs(number), self.most_decimals
        digits = repr(size) if self.is_whole or most is None else f"{size:.{most}f}"
        if "e" in digits:
            digits = digits.replace(".", self.point)
        else:
            whole, _, fraction = digits.partition(".")
            fraction = fraction.rstrip("0").ljust(self.least_decimals, "0")
            whole = "" if whole == "0" and fraction and not self.has_leading_zero else whole
            whole = whole.zfill(self.least_digits)
            if self.group and len(whole) > 3:
                ahead = r"(\d\d)*\d{3}$" if self.has_lakhs else r"(\d{3})+$"
                whole = re.sub(rf"(?<=\d)(?={ahead})", self.group, whole)
            digits = whole + self.point + fraction if fraction else whole
        return (self.negative if number < 0 else self.positive).replace("#", digits)


def unit_of(text: str) -> str | None:
    """The currency or unit beside the digits of one text; None if it cannot be an amount."""
    found = _amount_with_units(has_sign(text)).fullmatch(text)
    if not found or found[1] in UNITS[1:]:
        return None
    return found[1] or found[2] or ""


@cache
def _amount_with_units(with_signs: bool) -> re.Pattern[str]:
    longest_first = sorted({*currencies(with_signs), *UNITS}, key=lambda one: (-len(one), one))
    unit = "|".join(map(re.escape, longest_first))
    return re.compile(
        rf"[-+({MINUS}]?({unit})?[-+({MINUS} \u00a0\u202f]*[.,]?\d(?:[\d{GROUP_MARKS}]*\d)?"
        rf"(?:[eE][-+]?\d+)?[-) \u00a0\u202f]*({unit})?\)?"
    )


def declared_amounts(example: str) -> Amounts:
    """From the way that the column would write 1234.5, or its negative; else a ValueError."""
    found = re.fullmatch(rf"(\D*)1([{GROUP_MARKS}]?)234(?:([.,])(\d+))?(\D*)", example)
    if not found or found[2] == found[3] or "#" in example:
        raise ValueError("an amount is shown with the digits 1234, as in 1.234,50 or $1,234")
    before, group, point, fraction, after = found.groups("")
    template = f"{before}#{after}"
    positive = re.sub(f"[-(){MINUS}]", "", template)
    return Amounts(
        point="," if point == "," or group == "." else ".",
        unit=positive.replace("#", "").strip("+ \u00a0\u202f"),
        is_whole=not point,
        positive=positive,
        negative=template if template != positive else "-" + positive.replace("+", ""),
        group=group,
        least_decimals=len(fraction),
        most_decimals=len(fraction),
    )
