"""Tell people's names by their values, in the scripts for which Faker has lists."""

import itertools
import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from synth.spec.columns import Fake
from synth.transform.invented.name_lists import SEXES, listed_names

LEAST_UNNAMED = 5
# So few texts must each have a known last name too, or North Carolina would be somebody.
FEW = 20
LEAST_SINGLE_WORDS = 60
_LATIN = ("en_US", "en_IE", "en_IN", "de_DE", "es_ES", "fr_FR", "it_IT", "pl_PL", "pt_BR")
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
    if len(texts) < LEAST_UNNAMED and not is_named:
        return None
    locales = _locales(texts)
    first, last = _known("first_name", locales), _known("last_name", locales)
    if locales[0] in _UNSPACED and _share(lambda text: _is_unspaced_name(text, last), texts) > 0.85:
        return Fake.NAME if is_named or len(texts) > FEW else None
    if _share(_is_spelt_like_full_name, texts) > 0.7:
        lists = [first] if is_named or len(texts) > FEW else [first, last]
        share = _share(lambda text: all(one & _folded_words(text) for one in lists), texts)
        return Fake.NAME if share > (0.2 if is_named else 0.6) else None
    # Towns and brands are named after people too, so single words need many values or a name.
    is_single = _share(lambda text: re.fullmatch(_WORD, text), texts) > 0.8
    if is_single and (is_named or len(texts) > LEAST_SINGLE_WORDS):
        folded = [text.casefold() for text in texts]
        shares = {Fake.FIRST_NAME: _share(first.__contains__, folded)}
        shares[Fake.LAST_NAME] = _share(last.__contains__, folded)
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] > (0.4 if is_named else 0.7) else None
    return None


def holds_full_name(text: str) -> bool:
    """Whether a known first and last name stand side by side in it, in either order."""
    words = [
        word.casefold() for word in re.findall(_WORD, re.sub("(?<=[a-z])(?=[A-Z])", " ", text))
    ]
    if len(words) < 2 and text.isascii():
        return False
    locales = _locales(["".join(word for word in words if not word.isascii()) or text])
    first, last = _known("first_name", locales), _known("last_name", locales)
    if locales[0] in _UNSPACED and any(len(w) > 2 and _is_unspaced_name(w, last) for w in words):
        return True
    return any(
        (one in first and other in last) or (one in last and other in first)
        for one, other in itertools.pairwise(word for word in words if len(word) > 2)
    )


def first_names_among(texts: list[str]) -> list[str]:
    capitalised = [text for text in texts if text.istitle() and text.isalpha()]
    known = _known("first_name", _locales(capitalised)) if capitalised else frozenset()
    return [text for text in capitalised if text.casefold() in known]


def locale_of_script(texts: list[str]) -> str | None:
    """A locale that writes as most of the texts do, unless that is in Latin letters."""
    locales = _locales(texts)
    if locales[0] == "zh_CN" and _share(lambda text: " " in text, texts) > 0.5:
        return "ja_JP"
    return None if locales == _LATIN else locales[0]


def _locales(texts: list[str]) -> _Locales:
    tried = pa.array(texts[:50], pa.string())
    if pc.all(pc.string_is_ascii(tried), min_count=0).as_py():
        return _LATIN
    for script, locales in _SCRIPTS.items():
        if 2 * pc.match_substring_regex(tried, rf"\p{{{script}}}").true_count > len(tried):
            return locales
    return _LATIN


def _share(test: Callable[[str], object], texts: list[str]) -> float:
    return sum(len(text) < 300 and bool(test(text)) for text in texts) / len(texts)


def _is_unspaced_name(text: str, last_names: frozenset[str]) -> bool:
    return 2 <= len(text) <= 4 and text.isalpha() and bool({text[0], text[:2]} & last_names)


def _is_spelt_like_full_name(text: str) -> bool:
    words = re.findall(_WORD, text)
    is_capitalised = 2 * sum(not word[0].islower() for word in words) > len(words) or text.islower()
    most_words = 3 if text.islower() else 7
    is_spaced = bool(re.search(r"\s", text)) and 2 <= len(words) <= most_words
    return is_spaced and is_capitalised and not any(map(str.isdigit, text))


def _folded_words(text: str) -> set[str]:
    return set(re.findall(_WORD, text.casefold()))


@cache
def _known(kind: str, locales: _Locales) -> frozenset[str]:
    lists = (listed_names(locale, kind, sex) for locale in locales for sex in SEXES)
    return frozenset(name.casefold() for names in lists for name in names)
