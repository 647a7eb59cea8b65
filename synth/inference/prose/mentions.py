"""Find the names, addresses, phone numbers, emails, ids and links inside texts."""

import re
from collections import Counter, defaultdict
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa

from synth.columns.writers import Writers
from synth.inference.person_names import known_names
from synth.inference.personal_data import UUID
from synth.parsing.prose import LETTER, UNSPACED, Tokens, are_stops, slot_mark
from synth.parsing.texts import matches


class Mention(IntEnum):
    """A kind of slot. Its value is the slot's number."""

    LINK = 0
    EMAIL = auto()
    UUID = auto()
    IP = auto()
    IBAN = auto()
    CARD = auto()
    YEAR_FIRST = auto()
    SLASHED_DATE = auto()
    DOTTED_DATE = auto()
    PHONE = auto()
    ADDRESS = auto()
    CODE = auto()
    NAME = auto()
    FIRST_NAME = auto()
    LAST_NAME = auto()


Found = dict[Mention, list[tuple[int, str]]]
"""Each mention, after the number of its text."""

_PART = r"[A-Za-z0-9]"
_YEAR = r"(?:19|20)\d\d"
_CAPITALISED = r"[A-ZÀ-Ý][\w'.-]{1,25}"
_STREETS = (
    "street|st|avenue|ave|road|rd|lane|ln|drive|dr|way|blvd|boulevard|court|ct|place|square|close"
    "|crescent|terrace|gardens|grove|mews|parkway|highway|circle|trail"
)
_UNITS = r"(?i:mins?|minutes?|beds?|bedrooms?|bd|bdr|br|baths?|double|miles?|stops?)\b"
_PATH = r"[!-~]{1,300}(?<![.,;:!?)\"'])"
_DOMAIN = r"[A-Za-z0-9][A-Za-z0-9.-]{0,100}\.[A-Za-z]{2,24}"
_PHONES = (
    r"\+\d[\d ().-]{7,16}\d",
    r"(?:\d{1,3}[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}",
    r"\d{3}-\d{4}",
    r"\(?0\d{1,4}\)?(?:[ .-]?\d){6,9}",
)
_ADDRESSES = (
    rf"\d{{1,5}}[a-z]?,? (?!{_UNITS})(?:{_CAPITALISED} ){{1,3}}(?i:{_STREETS})"
    r"(?:,? (?:Apt\.?|Suite|Flat|Unit) \w{1,5})?",
    rf"\d{{3,5}} {_CAPITALISED} {_CAPITALISED} (?:Apt\.?|Suite) \d{{1,4}}",
    rf"\d{{1,4}},? (?:rue|avenue|boulevard|chemin) (?:de |du |des |la )*{_CAPITALISED}",
    rf"{_CAPITALISED}(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|straat|laan) \d{{1,4}}[a-z]?",
    rf"(?:Calle|Avenida|Rua|Via) (?:{_CAPITALISED},? ){{1,3}}\d{{1,4}}",
)
# A year, an amount, or a number with its unit.
_NO_CODE = rf"(?:{_YEAR}s?|\d{{1,4}}-?[a-zA-Z]{{1,6}})(?!-?{_PART})|\d+[.,]\d"
_PATTERNS = {
    Mention.LINK: rf"(?i:https?://|www\.){_PATH}|[a-z0-9-]{{2,60}}\.(?:com|org|net|ly|io)/{_PATH}",
    Mention.EMAIL: rf"{LETTER}(?:{LETTER}|[.+'-]){{0,63}}@{_DOMAIN}",
    Mention.UUID: UUID,
    Mention.IP: r"\d{1,3}(?:\.\d{1,3}){3}(?!\.\d)",
    Mention.IBAN: r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?",
    Mention.CARD: r"[3-6]\d{3}(?:[ -]?\d{4}){3}",
    Mention.YEAR_FIRST: rf"{_YEAR}-[01]\d-[0-3]\d",
    Mention.SLASHED_DATE: rf"\d\d?/\d\d?/{_YEAR}",
    Mention.DOTTED_DATE: rf"\d\d?\.\d\d?\.{_YEAR}",
    Mention.PHONE: rf"(?:{'|'.join(_PHONES)})(?: ?x\d{{1,6}})?(?!-\d)",
    Mention.ADDRESS: "|".join(_ADDRESSES),
    # Four characters or more, of which three are digits.
    Mention.CODE: rf"(?<!\d[.,])(?!{_NO_CODE})(?=(?:[A-Za-z_-]{{0,20}}\d){{3}})(?=[\w-]{{4}})"
    rf"{_PART}{{1,64}}(?:[_-]{_PART}{{1,32}}){{0,6}}",
}
_ANY = re.compile(
    rf"(?<!{LETTER})(?:"
    + "|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _PATTERNS.items())
    + rf")(?!{LETTER})"
)
_SIGN = r"(?i)\d|@|www\.|://|\.[a-z]{2,6}/"
_TITLES = frozenset(("mr", "mrs", "ms", "miss", "dr", "prof", "herr", "frau", "mme", "sr", "sra"))
_HONORIFICS = "先生|女士|小姐|医生|さん|様|氏"
_HAN = "[\u3400-\u9fff]"


def mark_contacts(texts: list[str], found: Found, least: int) -> None:
    """Put slots in place of all that a pattern can tell, and of names in Han characters."""
    for at in np.flatnonzero(matches(pa.array(texts, pa.string()), _SIGN)).tolist():

        def marked(match: re.Match[str], at: int = at) -> str:
            found[kind := Mention[match.lastgroup or ""]].append((at, match[0]))
            return slot_mark(kind)

        texts[at] = _ANY.sub(marked, texts[at])
    if len(rows := np.flatnonzero(matches(pa.array(texts, pa.string()), _HAN))):
        _mark_han_names(texts, rows.tolist(), found, least)


def _mark_han_names(texts: list[str], rows: list[int], found: Found, least: int) -> None:
    """A family name and a given one. A short one that `least` texts have may be a word."""
    first, last = known_names(["\u4e00"])
    families = "|".join(sorted(filter(str.isalpha, last), key=lambda one: (-len(one), one)))
    pattern = re.compile(rf"(?=({families})( ?)([{UNSPACED}]{{0,3}}))")
    titled = re.compile(_HONORIFICS)
    starts = {at: list(pattern.finditer(texts[at])) for at in rows}
    uses = Counter(two for own in starts.values() for two in {m[1] + m[3][:1] for m in own})

    def end_of(match: re.Match[str]) -> int:
        start, rest = match.start(3), match[3]
        for size in range(len(rest), -1, -1):
            name = match[1] + rest[:size]
            is_known = rest[:size] in first and (len(name) > 2 or uses[name] < least)
            if is_known or (size < 3 and titled.match(match.string, start + size)):
                return start + size
        return 0

    for at in rows:
        parts, done, text = [], 0, texts[at]
        for match in starts[at]:
            if match.start() >= done and (end := end_of(match)):
                found[Mention.NAME].append((at, text[match.start() : end]))
                parts += [text[done : match.start()], slot_mark(Mention.NAME)]
                done = end
        texts[at] = "".join([*parts, text[done:]])


def mark_names(tokens: Tokens, writers: Writers, found: Found) -> Tokens:
    """Put slots in place of people's names. One that enough writers use must be a listed one."""
    spellings, spelt, words = tokens.spellings, tokens.spelt, tokens.words
    first, last = known_names([one for one in tokens.vocabulary[:200] if one.isalpha()])
    is_first, is_last, is_title = (
        np.array([one in names and len(one) > 1 for one in tokens.vocabulary], bool)[words]
        for names in (first, last, _TITLES)
    )
    is_capital = np.array([one.istitle() and one[1:2].isalpha() for one in spellings], bool)[spelt]
    is_rare = ~writers.share(words, tokens.texts)[words]
    pairs = np.unique(words * len(tokens.vocabulary) + np.roll(words, -1), return_inverse=True)[1]
    is_open = ~writers.share(pairs, tokens.texts)[pairs]
    # Such as the Park of Victoria Park, which is also written without its capital.
    is_lower = np.array([one.islower() for one in spellings], bool)[spelt]
    is_word = np.isin(words, np.flatnonzero(writers.share(words[is_lower], tokens.texts[is_lower])))
    next_last, next_capital, next_rare = (
        np.roll(one, -1) for one in (is_last, is_capital, is_rare)
    )
    # In a title every word has a capital, so two rare ones in a row need not be a name.
    is_plain = np.bincount(tokens.texts, is_capital) < np.bincount(tokens.texts, ~tokens.is_gap) / 2
    starts_name = is_open & (
        (is_first & next_last & ((is_capital & next_capital) | (is_rare & next_rare)))
        | (is_capital & next_capital & next_rare & (is_first | (is_rare & is_plain[tokens.texts])))
    )
    # One person may sign many texts, so a full name is a slot however often it is written.
    is_surname = is_capital & ~is_word & (is_last | is_plain[tokens.texts])
    starts_name |= is_first & is_capital & np.roll(is_surname, -1) & (next_last | ~is_word)
    starts_name &= np.roll(tokens.texts, -1) == tokens.texts
    starts_name &= ~np.roll(starts_name, 1)
    is_dot = np.array([one == ". " for one in spellings], bool)[spelt]
    follows_title = np.roll(is_title, 1) | (np.roll(is_title, 2) & np.roll(is_dot, 1))
    is_alone = is_rare & is_capital & ~starts_name & ~np.roll(starts_name, 1)
    is_inside = ~tokens.before(are_stops(spellings)[spelt], True).astype(bool)
    signs = [starts_name, is_alone & follows_title, is_alone & is_first & is_inside]
    kinds = np.select(signs, [Mention.NAME, Mention.LAST_NAME, Mention.FIRST_NAME], -1)
    for at in np.flatnonzero(kinds >= 0).tolist():
        name = " ".join(spellings[one] for one in spelt[at : at + 1 + starts_name[at]])
        found[Mention(kinds[at])].append((tokens.texts[at], name))
    marked, kept = np.where(kinds >= 0, len(spellings) + kinds, spelt), ~np.roll(starts_name, 1)
    return Tokens.compact([*spellings, *map(slot_mark, Mention)], marked[kept], tokens.texts[kept])


def nothing_found() -> Found:
    return defaultdict(list)
