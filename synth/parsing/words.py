"""The only words that a found form may hold. A fixed list can give away nobody's cell."""

# ruff: noqa: RUF001

import unicodedata
from functools import cache

from babel import Locale

OTHER = "(other)"
"""What stands for text that too few people hold."""
BLANKS = (
    *("", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"),
    *("null", "(null)", "none", "nil", "\\n", "missing", "unknown", "0000-00-00", "00/00/0000"),
    *("0000-00-00 00:00:00", "00.00.0000"),
)
# Only after the number: letters in front of one make a code, such as W12.
UNITS = (
    *("%", "‰", "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "mi", "ft", "ml", "°C"),
    *("°F", "kWh", "m²", "sqft", "km/h", "mph", "ms", "min", "hours", "days", "months", "years"),
)
GROUP_MARKS = ",.'’ \u00a0\u202f"
# Zone names are carried as plain text, since several of them stand for more than one offset.
ZONE_NAMES = ("EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT", "CET", "CEST", "BST", "IST")

# Babel's 331 languages take 0.7 s to load, and 65 of their names in plain letters stand for two
# different months, as `listopada` does for November in Polish and October in Croatian.
_LOCALES = ("en", "en_GB", "de", "fr", "es_MX", "es", "it", "pt", "nl")
# Currencies in letters are not Babel's, whose codes and symbols would make amounts of TOP 10,
# PHP 7.4 and the diagnosis E909. It also lacks 円, 元, S$ and lei in any of those locales.
_LETTERED_CURRENCIES = (
    *("S$", "kr", "kr.", "zł", "Kč", "Ft", "Fr.", "Rs", "Rs.", "Rp", "RM", "lei", "円", "元"),
    *("USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "INR", "SEK", "NOK", "DKK"),
    *("PLN", "CZK", "HUF", "RON", "BRL", "MXN", "ZAR", "SGD", "HKD", "KRW", "TRY", "AED", "SAR"),
    *("ILS", "THB", "IDR", "RUB", "NGN"),
)


def has_sign(text: str) -> bool:
    """Whether it holds one of Unicode's currency signs."""
    return "Sc" in map(unicodedata.category, text)


@cache
def currencies(with_signs: bool = True) -> frozenset[str]:
    """Those, the signs, and Babel's symbols that hold a sign, such as CN¥, which load slowly."""
    if not with_signs:
        return frozenset(_LETTERED_CURRENCIES)
    signs = set(filter(has_sign, map(chr, range(0x2100))))
    symbols = (one for name in _LOCALES for one in Locale.parse(name).currency_symbols.values())
    return frozenset([*_LETTERED_CURRENCIES, *signs, *filter(signs.intersection, symbols)])


@cache
def month_names(is_long: bool, locale: str = "en") -> list[str]:
    names = Locale.parse(locale).months["stand-alone"]["wide" if is_long else "abbreviated"]
    return [names[number].rstrip(".") for number in range(1, 13)]


@cache
def weekday_names(is_long: bool) -> list[str]:
    """In English, from Monday on."""
    names = Locale("en").days["format"]["wide" if is_long else "abbreviated"]
    return [names[number] for number in range(7)]


def month_lists() -> list[list[str]]:
    """English first, short and then long."""
    lists = [month_names(is_long, locale) for locale in _LOCALES for is_long in (False, True)]
    german_on_windows = [name.replace("Mär", "Mrz") for name in month_names(False, "de")]
    return [*lists, german_on_windows]


@cache
def month_numbers() -> dict[str, int]:
    return {name.lower(): at for names in month_lists() for at, name in enumerate(names, 1)}
