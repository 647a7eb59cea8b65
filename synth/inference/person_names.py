"""Tell people's names by their values, in the scripts for which Faker has lists."""

import itertools
import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from synth.fakers.name_lists import SEXES, is_capital, listed_names
from synth.inference.cutoffs import MIN_UNNAMED_VALUES
from synth.spec.columns import Fake

# So few texts must each have a known last name too, or North Carolina would be somebody.
FEW = 20
MIN_SINGLE_WORDS = 60
_LATIN = ("en_US", "en_IE", "en_IN", "de_DE", "es_ES", "fr_FR", "it_IT", "pl_PL", "pt_BR", "tr_TR")
_SCRIPTS = {
    "Cyrillic": ("ru_RU", "uk_UA", "bg_BG"),
    "Hangul": ("ko_KR",),
    "Han": ("zh_CN", "zh_TW", "ja_JP"),
    "Arabic": ("ar_AA", "ar_DZ", "fa_IR"),
    "Hebrew": ("he_IL",),
    "Greek": ("el_GR",),
    "Devanagari": ("hi_IN", "ne_NP"),
    "Bengali": ("bn_BD",),
    "Tamil": ("ta_IN",),
    "Thai": ("th_TH",),
    "Armenian": ("hy_AM",),
    "Georgian": ("ka_GE",),
}
_UNSPACED = ("zh_CN", "ko_KR")
_WORD = r"[^\s\d,.()\"'/_-]+"
_Locales = tuple[str, ...]


def kind_of_names(texts: list[str], is_named: bool) -> Fake | None:
    """`is_named`: the column is called a name, and nothing says that it is a thing's."""
    if len(texts) < MIN_UNNAMED_VALUES and not is_named:
        return None
    locales = _locales(texts)
    first, last = _known("first_name", locales), _known("last_name", locales)
    if (
        locales[0] in _UNSPACED
        and share_of(lambda text: _is_unspaced_name(text, last), texts) > 0.85
    ):
        return Fake.NAME if is_named or len(texts) > FEW else None
    if share_of(_is_spelt_like_full_name, texts) > 0.7:
        lists = [first] if is_named or len(texts) > FEW else [first, last]
        share = share_of(lambda text: all(one & _folded_words(text) for one in lists), texts)
        return Fake.NAME if share > (0.2 if is_named else 0.6) else None
    # Towns and brands are named after people too, so single words need many values or a name.
    is_single = share_of(lambda text: re.fullmatch(_WORD, text), texts) > 0.8
    if is_single and (is_named or len(texts) > MIN_SINGLE_WORDS):
        folded = [text.casefold() for text in texts]
        shares = {Fake.FIRST_NAME: share_of(first.__contains__, folded)}
        shares[Fake.LAST_NAME] = share_of(last.__contains__, folded)
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] > (0.4 if is_named else 0.7) else None
    return None


def full_name_in(text: str) -> tuple[str, str] | None:
    """A known first name or an initial, and a known last name beside it, in either order."""
    words = re.findall(_WORD, re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    if len(words) < 2:
        return None
    locales = _locales(["".join(word for word in words if not word.isascii()) or text])
    first, last = _known("first_name", locales), _known("last_name", locales)
    first |= {initial.casefold() for initial in re.findall(r"\b([A-Z])\. ", text)}
    pairs = (one for pair in itertools.pairwise(words) for one in (pair, pair[::-1]))
    found = (one for one in pairs if one[0] in first and one[1] in last)
    return next((one for one in found if len(one[1]) > 2 or not one[1].isascii()), None)


def single_names_among(texts: list[str]) -> list[str]:
    """Those that are a known first name, or a whole name in a script that has no spaces."""
    words = [text for text in texts if text.isalpha() and is_capital(text[0])]
    if not words:
        return []
    locales = _locales(words)
    if locales[0] in _UNSPACED:
        found = [word for word in words if _is_unspaced_name(word, _known("last_name", locales))]
        given = sum(word[1:] in _known("first_name", locales) for word in found)
        return found if len(found) > 0.85 * len(words) and given > 0.2 * len(found) else []
    return [word for word in words if word.casefold() in _known("first_name", locales)]


def are_user_names(texts: list[str]) -> bool:
    """Whether most are a word in lower case that begins or ends with a name, as `jsmith7` does."""
    stems = [found[1] for text in texts if (found := re.fullmatch(r"([a-z][a-z._]{3,})\d*", text))]
    if len(texts) <= MIN_SINGLE_WORDS or len(stems) < 0.8 * len(texts):
        return False
    names = _known("first_name", _LATIN[:1]) | _known("last_name", _LATIN[:1])

    def has_name(stem: str) -> bool:
        return any({stem[:size], stem[-size:]} & names for size in range(4, len(stem) + 1))

    return share_of(has_name, stems) > 0.6


def locale_of_script(texts: list[str]) -> str | None:
    """A locale that writes as most of the texts do, unless that is in Latin letters."""
    locales = _locales(texts)
    if locales[0] == "zh_CN" and share_of(lambda text: " " in text, texts) > 0.5:
        return "ja_JP"
    return None if locales == _LATIN else locales[0]


def known_names(texts: list[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The first and the last names of the script that most of the texts are in, in lower case."""
    locales = _locales(texts)
    return _known("first_name", locales), _known("last_name", locales)


def _locales(texts: list[str]) -> _Locales:
    tried = pa.array(texts[:50], pa.string())
    if pc.all(pc.string_is_ascii(tried), min_count=0).as_py():
        return _LATIN
    for script, locales in _SCRIPTS.items():
        if 2 * pc.match_substring_regex(tried, rf"\p{{{script}}}").true_count > len(tried):
            return locales
    return _LATIN


def share_of(test: Callable[[str], object], texts: list[str]) -> float:
    """Of the texts that pass. Long ones fail untried, since a test may be slow on them."""
    return sum(len(text) < 300 and bool(test(text)) for text in texts) / len(texts)


def _is_unspaced_name(text: str, last_names: frozenset[str]) -> bool:
    return 2 <= len(text) <= 4 and text.isalpha() and bool({text[0], text[:2]} & last_names)


def _is_spelt_like_full_name(text: str) -> bool:
    words = re.findall(_WORD, text)
    is_capitalised = 2 * sum(is_capital(word[0]) for word in words) > len(words) or text.islower()
    most_words = 3 if text.islower() else 7
    is_spaced = bool(re.search(r"\s", text)) and 2 <= len(words) <= most_words
    is_short = max(map(len, words), default=0) <= 25  # Thai has spaces only between phrases.
    return is_spaced and is_capitalised and is_short and not any(map(str.isdigit, text))


def _folded_words(text: str) -> set[str]:
    return set(re.findall(_WORD, text.casefold()))


@cache
def _known(kind: str, locales: _Locales) -> frozenset[str]:
    lists = (listed_names(locale, kind, sex) for locale in locales for sex in SEXES)
    return frozenset(name.casefold() for names in lists for name in names)
