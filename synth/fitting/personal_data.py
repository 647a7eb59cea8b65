"""Tell personal data by its values, with the column's name as a witness where they are unclear."""

import importlib
import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pyarrow.compute as pc

from synth.fitting.column_names import name_words
from synth.fitting.people import Tally
from synth.spec.columns import Fake
from synth.transform.invented.checksums import iban_completed, luhn_completed

MOST_TRIED = 300
# A check digit or a list of names can fit a few values by luck.
LEAST_UNNAMED = 5
LEAST_NUMBER_DIGITS = 7
MOST_CATEGORY_IDS = 20

UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_EMAIL = r"[^@\s]+@[^@\s]+\.\w{2,}|[^@<>]*<[^@\s]+@[^@\s]+>"
_SOCIAL_SECURITY = r"\d{3}-\d\d-\d{4}"
_MAC_ADDRESS = r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}"
_CONTACT = r"\w@\w[\w.-]*\.\pL{2}|\+\d[\d ()-]{8,}\d|\b\d{3}(\) ?|[ .-])\d{3}[ .-]\d{4}\b"
_DIALLED = r"\+?[\d(][\d ()./-]{5,22}\d( ?(x|ext\.?) ?\d{1,6})?"
_PLAINLY_A_PHONE = (
    r"\+\d[\d ()-]{8,}|\(\d{2,5}\) ?\d{3}|(\d{1,3}[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}(?![\d-])"
    r"|0\d{2,4} \d{3,4} ?\d{3,4}$|0\d( \d\d){4}$"
)
_STREET = (
    r"(?i)\b\d+[a-z]?,? (\S+ )+(street|st|avenue|ave|road|rd|lane|ln|drive|dr|way|blvd|boulevard|"
    r"court|ct|place|apt|suite|box)\b|\d,? rue |(stra(ss|ß)e|str\.|weg|gasse|platz|straat) \d"
)
_WORD = r"[^\W\d_]+"
_NAME_LOCALES = ("en_US", "en_IE", "en_IN", "de_DE", "es_ES", "fr_FR", "it_IT", "pl_PL", "pt_BR")
_PERSON = (
    "customer|cust|client|user|person|patient|employee|emp|member|student|passenger|contact|"
    "holder|owner|author|driver|guest|subscriber|account|acct|applicant|doctor|agent|manager"
)
_NAMED_AS = {
    Fake.FIRST_NAME: r"\b(first|given|middle|fore|f) ?name$",
    Fake.LAST_NAME: r"\b(last|family|maiden|sur|l) ?name$",
    Fake.NAME: rf"\b(full|{_PERSON}) ?name$",
    Fake.PHONE: r"(phone|\bmobile|\btel|\bfax|\bcell|\bmsisdn)( ?(number|num|no|nr))?$",
    Fake.ADDRESS: r"\b(address|addr|street)( line)?$",
    Fake.CODE: (
        r"\b(ssn|nino|mrn|imei|passport|user ?name|login|social security)( (number|no))?$|"
        rf"\b({_PERSON}|tax|national|card|licen[cs]e) ?(id|key|number|num|no|nr)$|\b(account|acct)$"
    ),
}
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


@dataclass(frozen=True)
class Finding:
    fake: Fake
    reason: str


def find_in_text(name: str, tally: Tally) -> Finding | None:
    """Distinct values are tried, so that a frequent "n/a" hides nothing."""
    texts = [text.strip() for text in _tried(tally) if text.strip()]
    if not texts:
        return None
    for fake, test, least in _BY_VALUES:
        if len(texts) >= least and _share(test, texts) > 0.5:
            return _by_values(fake)
    named = named_as(name)
    if named and _could_be(named, texts, tally):
        return Finding(named, f"its name and its values suggest {_SHOWN[named]}")
    kind = _kind_of_names(texts, is_named="name" in name_words(name))
    return _by_values(kind) if kind else None


def find_in_whole_numbers(name: str, tally: Tally) -> Finding | None:
    texts = list(map(str, _tried(tally)))
    if len(texts) >= LEAST_UNNAMED and _share(_is_card, texts) > 0.9:
        return _by_values(Fake.CARD)
    named = named_as(name)
    if named in (Fake.PHONE, Fake.CODE) and texts and _could_be(named, texts, tally):
        return Finding(named, f"its name and its values suggest {_SHOWN[named]}")
    return None


def mentions_contacts(tally: Tally, min_rows: int) -> bool:
    """Whether several texts that protection would keep have an email or a phone number in them."""
    kept = tally.values.filter(tally.holders >= min_rows)
    return bool(pc.match_substring_regex(kept, _CONTACT).true_count >= LEAST_UNNAMED)


def _tried(tally: Tally) -> list[str]:
    return tally.values[:: len(tally.values) // MOST_TRIED + 1].to_pylist()


def _by_values(fake: Fake) -> Finding:
    return Finding(fake, f"its values look like {_SHOWN[fake]}")


def _share(test: Callable[[str], object], texts: list[str]) -> float:
    return sum(len(text) < 300 and bool(test(text)) for text in texts) / len(texts)


def named_as(name: str) -> Fake | None:
    words = " ".join(name_words(name))
    return next((fake for fake, pattern in _NAMED_AS.items() if re.search(pattern, words)), None)


def _could_be(fake: Fake, texts: list[str], tally: Tally) -> bool:
    """Whether the values bear a name out: `has_phone` holds no numbers, nor `login` yes and no."""
    if fake == Fake.PHONE:
        return _share(_is_dialled, texts) > 0.5
    if fake == Fake.CODE:
        is_long = _share(lambda text: _digits(text) >= LEAST_NUMBER_DIGITS, texts) > 0.5
        return is_long or len(tally.values) > MOST_CATEGORY_IDS
    if fake == Fake.ADDRESS:
        return _share(lambda text: _digits(text) and re.search(rf"{_WORD} ", text), texts) > 0.5
    return _share(lambda text: re.search(_WORD, text), texts) > 0.5


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _is_dialled(text: str) -> bool:
    return bool(re.fullmatch(_DIALLED, text)) and _digits(text) >= LEAST_NUMBER_DIGITS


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
    (Fake.CARD, _is_card, LEAST_UNNAMED),
    (Fake.CODE, re.compile(_SOCIAL_SECURITY).fullmatch, 1),
    (Fake.CODE, re.compile(_MAC_ADDRESS).fullmatch, 1),
    (Fake.PHONE, _is_phone, 1),
    (Fake.ADDRESS, lambda text: len(text) < 100 and re.search(_STREET, text), LEAST_UNNAMED),
]


def _kind_of_names(texts: list[str], is_named: bool) -> Fake | None:
    if len(texts) < LEAST_UNNAMED and not is_named:
        return None
    if _share(_is_spelt_like_full_name, texts) > 0.7:
        share = _share(lambda text: _known("first_names") & set(_folded_words(text)), texts)
        return Fake.NAME if share > (0.2 if is_named else 0.6) else None
    # Towns and brands are named after people too, so single words need many values or a name.
    if _share(str.isalpha, texts) > 0.8 and (is_named or len(texts) > 60):
        shares = {
            fake: _share(_known(f"{fake}s").__contains__, list(map(str.casefold, texts)))
            for fake in (Fake.FIRST_NAME, Fake.LAST_NAME)
        }
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] > (0.4 if is_named else 0.7) else None
    return None


def _is_spelt_like_full_name(text: str) -> bool:
    words = re.findall(_WORD, text)
    is_capitalised = 2 * sum(word[0].isupper() for word in words) > len(words) or text.islower()
    most_words = 3 if text.islower() else 7
    return " " in text and 2 <= len(words) <= most_words and is_capitalised and not _digits(text)


def _folded_words(text: str) -> list[str]:
    return re.findall(_WORD, text.casefold())


@cache
def _known(kind: str) -> frozenset[str]:
    """Faker's first or last names for some widely spoken languages."""
    modules = (importlib.import_module(f"faker.providers.person.{one}") for one in _NAME_LOCALES)
    return frozenset(name.casefold() for one in modules for name in getattr(one.Provider, kind))
