"""Tell personal data by its values, with the column's name as a witness where they are unclear."""

import ipaddress
import re
from collections.abc import Callable
from typing import NamedTuple

import pyarrow.compute as pc

from synth.columns.people import ValueCounts
from synth.columns.public_lists import are_places
from synth.fakers.checksums import iban_completed, luhn_completed
from synth.inference.column_names import is_named_like_account, name_words, named_as
from synth.inference.cutoffs import MAX_CATEGORY_VALUES, MIN_ID_DIGITS, MIN_UNNAMED_VALUES
from synth.inference.person_names import FEW, are_user_names, kind_of_names, share_of
from synth.parsing import arrow
from synth.spec.columns import Fake

UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_EMAIL = r"[^@\s]+@[^@\s]+\.\w{2,}|[^@<>]*<[^@\s]+@[^@\s]+>"
_SOCIAL_SECURITY = r"\d{3}-\d\d-\d{4}"
_MAC_ADDRESS = r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}"
_CONTACT = r"\w@\w[\w.-]*\.[a-zA-Z]{2}|\+\d[\d ()-]{8,}\d|\b\d{3}(\) ?|[ .-])\d{3}[ .-]\d{4}\b"
_DIALLED = r"\+?[\d(][\d ()./-]{5,22}\d( ?(x|ext\.?) ?\d{1,6})?"
_PLAINLY_A_PHONE = (
    r"\+\d[\d ()-]{8,}|\(\d{2,5}\) ?\d{3}|(\d{1,3}[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}(?![\d-])"
    r"|0\d{2,4} \d{3,4} ?\d{3,4}$|0\d( \d\d){4}$"
)
_STREET = (
    r"(?i)\b\d+[a-z]?,? (\S+ )+(street|st|avenue|ave|road|rd|lane|ln|drive|dr|way|blvd|boulevard|"
    r"court|ct|place|apt|suite|box)\b|\d,? rue |"
    r"(stra(ss|ß)e|str\.|weg|gasse|platz|straat|laan|dreef|singel|steeg) \d"
)
_WORD = r"[^\W\d_]+"
_SHOWN = {
    Fake.EMAIL: "email addresses",
    Fake.UUID: "UUIDs",
    Fake.IP: "IP addresses",
    Fake.IBAN: "bank account numbers",
    Fake.CARD: "card numbers",
    Fake.PHONE: "phone numbers",
    Fake.CODE: "numbers or codes that identify people",
    Fake.ADDRESS: "street addresses",
    Fake.NAME: "people's names",
    Fake.FIRST_NAME: "first names",
    Fake.LAST_NAME: "last names",
}


class Finding(NamedTuple):
    fake: Fake
    reason: str


def find_in_text(name: str, tally: ValueCounts) -> Finding | None:
    """Distinct values are tried, so that a frequent "n/a" hides nothing."""
    texts = [text.strip() for text in arrow.spread(tally.values).to_pylist() if text.strip()]
    if not texts:
        return None
    for fake, test, least in _BY_VALUES:
        if len(texts) >= least and share_of(test, texts) > 0.5:
            return _by_values(fake)
    named = named_as(name)
    if named and _could_be(named, texts, tally):
        return _by_name(named)
    if is_named_like_account(name) and _are_handles(name, texts, tally):
        return _by_name(Fake.CODE)
    words = name_words(name)
    kind = kind_of_names(texts, "name" in words and (len(texts) > FEW or words == ["name"]))
    # Towns and counties are named after people.
    kind = kind or (Fake.CODE if are_user_names(texts) else None)
    return _by_values(kind) if kind and not are_places(tally.values, tally.rows) else None


def find_in_whole_numbers(name: str, tally: ValueCounts) -> Finding | None:
    texts = list(map(str, arrow.spread(tally.values).to_pylist()))
    if len(texts) >= MIN_UNNAMED_VALUES and share_of(_is_card, texts) > 0.9:
        return _by_values(Fake.CARD)
    named = named_as(name)
    if named in (Fake.PHONE, Fake.CODE) and texts and _could_be(named, texts, tally):
        return _by_name(named)
    is_long = bool(texts) and share_of(lambda text: len(text) >= MIN_ID_DIGITS, texts) > 0.9
    return _by_name(Fake.CODE) if is_long and is_named_like_account(name) else None


def mentions_contacts(tally: ValueCounts, min_rows: int) -> bool:
    """Whether several texts that protection would keep have an email or a phone number in them."""
    kept = tally.values.filter(tally.holders >= min_rows)
    return bool(pc.match_substring_regex(kept, _CONTACT).true_count >= MIN_UNNAMED_VALUES)


def contacts_among(texts: list[str]) -> list[str]:
    """Those with an email address, or a phone, card or account number, anywhere in them."""
    found = [
        text
        for text in texts
        if re.search(rf"{_CONTACT}|\b{_SOCIAL_SECURITY}\b", re.sub(r"@\d\d?\.", "", text))
        or any(map(_is_iban, (text, *re.findall(r"[^\W_]+", text))))
    ]
    # One long number in ten passes a card's check by luck.
    long = {text: one[0] for text in texts if (one := re.search(r"\d([ -]?\d){11,}", text))}
    cards = [text for text, number in long.items() if _is_card(number)]
    return found + cards * (len(cards) > 0.8 * len(long))


def holds_street(text: str) -> bool:
    return len(text) < 100 and bool(re.search(_STREET, text.replace("_", " ")))


def _by_values(fake: Fake) -> Finding:
    return Finding(fake, f"its values look like {_SHOWN[fake]}")


def _by_name(fake: Fake) -> Finding:
    return Finding(fake, f"its name and its values suggest {_SHOWN[fake]}")


def _are_handles(name: str, texts: list[str], tally: ValueCounts) -> bool:
    """Whether they are user names or account numbers, rather than the words of a category."""
    is_bare = len(name_words(name)) == 1
    handle = r"\S*\d[\d ./-]*\S*" + r"|[^\sA-Z]+" * is_bare
    return share_of(re.compile(handle).fullmatch, texts) > 0.5 and _could_be(
        Fake.CODE, texts, tally
    )


def _could_be(fake: Fake, texts: list[str], tally: ValueCounts) -> bool:
    """Whether the values bear a name out: `has_phone` holds no numbers, nor `login` yes and no."""
    if fake == Fake.PHONE:
        return share_of(_is_dialled, texts) > 0.5
    if fake == Fake.CODE:
        is_long = share_of(lambda text: _digits(text) >= MIN_ID_DIGITS, texts) > 0.5
        return is_long or len(tally.values) > MAX_CATEGORY_VALUES
    if fake == Fake.ADDRESS:
        return share_of(lambda text: _digits(text) and re.search(rf"{_WORD} ", text), texts) > 0.5
    return share_of(lambda text: re.search(_WORD, text), texts) > 0.5


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _is_dialled(text: str) -> bool:
    return bool(re.fullmatch(_DIALLED, text)) and _digits(text) >= MIN_ID_DIGITS


def _is_phone(text: str) -> bool:
    return _is_dialled(text) and bool(re.match(_PLAINLY_A_PHONE, text))


def _is_card(text: str) -> bool:
    return bool(re.fullmatch(r"[1-6]([ -]?[0-9]){11,18}", text)) and luhn_completed(text) == text


def _is_iban(text: str) -> bool:
    is_shaped = re.fullmatch(r"[A-Z]{2}[0-9]{2}( ?[A-Z0-9]){10,30}", text)
    return bool(is_shaped) and iban_completed(text) == text


def _is_ip(text: str) -> bool:
    try:
        packed = ipaddress.ip_address(text).packed
    except ValueError:
        return False
    return len(packed) > 4 or max(packed) > 30 or packed[0] == 10  # 1.4.2.0 is a version.


_BY_VALUES: list[tuple[Fake, Callable[[str], object], int]] = [
    (Fake.EMAIL, re.compile(_EMAIL).fullmatch, 1),
    (Fake.UUID, re.compile(UUID).fullmatch, 1),
    (Fake.IP, _is_ip, 1),
    (Fake.IBAN, _is_iban, 1),
    (Fake.CARD, _is_card, MIN_UNNAMED_VALUES),
    (Fake.CODE, re.compile(_SOCIAL_SECURITY).fullmatch, 1),
    (Fake.CODE, re.compile(_MAC_ADDRESS).fullmatch, 1),
    (Fake.PHONE, _is_phone, 1),
    (Fake.ADDRESS, holds_street, MIN_UNNAMED_VALUES),
]
