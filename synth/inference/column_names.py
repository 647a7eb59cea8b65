"""What a column's name says of its values. A name may add protection, and never removes any."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from synth.inference import vocabulary as known
from synth.spec.columns import Fake


class NameHint(Enum):
    PERSON = auto()
    MEASURE = auto()
    """It only keeps the rest of the name from being read as an id's, as in `week_number`."""
    NOTHING = auto()


def _any_of(words: Iterable[str]) -> str:
    return f"({'|'.join(sorted(words))})"


_HINTS = dict.fromkeys(known.HOLDERS, NameHint.PERSON) | dict.fromkeys(
    known.MEASURES, NameHint.MEASURE
)
_JOINED_ENDINGS = ("id", "no", "num", "name", "code", "key", "s")
_ID = _any_of(known.IDS)
_PERSONAL_NAMES = {
    Fake.FIRST_NAME: r"\b(first|given|middle|fore|f) ?name$",
    Fake.LAST_NAME: r"\b(last|family|maiden|sur|l) ?name$",
    Fake.NAME: rf"\b(full|{_any_of(known.PEOPLE)}) ?name$",
    Fake.PHONE: rf"(phone|\b{_any_of(known.PHONES)})( ?{_any_of(known.NUMBERS)})?$",
    Fake.ADDRESS: r"\b(address|addr|street)( line)?$",
    Fake.CODE: (
        rf"\b({_any_of(known.PERSONAL_IDS)}|social security)( ?{_ID})?$|"
        rf"\b{_any_of(known.HOLDERS | known.PERSONAL_PAPERS)} ?{_ID}$"
    ),
}


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def name_hint(name: str) -> NameHint:
    """The last word that says anything decides: `store_owner` is a person, and `user_age` is a
    measure. So are `days_on_account` and `price_per_user`."""
    words = name_words(name)
    if len(words) == 2 and words[0] in known.IDS & known.COUNTING and words[1] in known.SUBJECTS:
        return NameHint.NOTHING  # `num_client` is a count in English, and an id in French.
    if len(words) > 1 and (words[0] in known.COUNTING or {"since", "per"}.intersection(words)):
        return NameHint.MEASURE
    said = next(filter(None, map(_word_hint, reversed(words))), NameHint.NOTHING)
    if said == NameHint.PERSON and words[-1].endswith("s") and words[-1][:-1] in _HINTS:
        return NameHint.MEASURE  # `customers` counts them.
    if said == NameHint.PERSON and _word_hint(_head(words)) != said:
        return NameHint.NOTHING  # `customer_segment` only describes one.
    return said


def named_as(name: str) -> Fake | None:
    """The kind of personal data that the name alone suggests."""
    name = re.sub(r"(?i)^line[ _]?\d$", "address", name)
    return next((fake for fake, one in _PERSONAL_NAMES.items() if _matches(one, name)), None)


def mentions_email(name: str) -> bool:
    return "email" in name_words(name)


def is_named_like_subject(name: str) -> bool:
    return name_hint(name) == NameHint.PERSON and _stem(_head(name_words(name))) in known.SUBJECTS


def is_named_like_account(name: str) -> bool:
    """Such a name fits ids, but also counts, balances and kinds of account."""
    is_account = _last_word(name) in known.ACCOUNTS | {"login"} or name_words(name) == ["user"]
    return is_account and name_hint(name) != NameHint.MEASURE


def ends_in_key(name: str) -> bool:
    """`date_key` is a date."""
    return _last_word(name) in known.KEYS and _head(name_words(name)) not in known.TIME_UNITS


def is_named_like_id(name: str) -> bool:
    last = _last_word(name)
    is_joined = last.endswith("id") and last[:-2] in (*_HINTS, *known.NUMBERED_THINGS)
    is_numbered = last in known.IDS and name_hint(name) != NameHint.MEASURE
    return ends_in_key(name) or name_words(name)[:1] == ["id"] or is_joined or is_numbered


def is_named_like_key(name: str) -> bool:
    """For whole numbers that are nearly all different."""
    return is_named_like_id(name) or is_named_like_subject(name) or _last_word(name) == "index"


def is_named_like_code(name: str) -> bool:
    """Whether its whole numbers are labels, between which nothing lies."""
    is_listed = not known.CODE_SYSTEMS.isdisjoint(name_words(name))
    is_code = is_listed or is_named_like_id(name) or ends_in_code(name)
    return is_code and name_hint(name) != NameHint.MEASURE


def ends_in_code(name: str) -> bool:
    """`num` is left out, as it ends the name of a count as often."""
    last = _last_word(name)
    return last in known.CODE_ENDINGS | known.IDS - {"num"} or last.endswith("code")


def is_named_like_amount(name: str) -> bool:
    return name_hint(name) == NameHint.MEASURE and _last_word(name) not in known.KEYS


def ends_in_measure(name: str) -> bool:
    """`cost_center` only mentions one. A short last word is a unit, as in `cost_usd`."""
    last = _last_word(name)
    return name_hint(name) == NameHint.MEASURE and (
        len(last) <= 3 or _word_hint(last) == NameHint.MEASURE
    )


def mentions_amount(name: str) -> bool:
    return not known.AMOUNTS.isdisjoint(name_words(name))


def is_named_like_time(name: str) -> bool:
    """`date_key` and `price_date` are, and `bytes_received` and `updated_by_id` are not."""
    if _matches(r"\b(date|time|timestamp|epoch|at)( (key|id|ms|s))?$", name):
        return True
    moment = rf"\b({_any_of(known.MOMENTS)}|[a-z]*date|[a-z]{{3,}}ed)\b"
    return _matches(moment, name) and not rules_out_time(name)


def rules_out_time(name: str) -> bool:
    is_long_code = _last_word(name) in known.LONG_CODE_ENDINGS | known.IDS
    return is_long_code or ends_in_code(name) or mentions_amount(name)


def describe_a_human(names: Iterable[str]) -> bool:
    """A birth, or two of sex, age and race: a shoe can have a gender, and a town a median age."""
    own = (words for words in map(name_words, names) if known.AGGREGATES.isdisjoint(words))
    said = {word for words in own for word in words}
    return bool(said & known.BIRTHS) or sum(bool(said & kind) for kind in known.DEMOGRAPHICS) > 1


def names_a_list(table: str) -> bool:
    """Whether a table is named after places, products or kinds. It only shapes a draft's hints."""
    return _matches(rf"\b{_any_of(known.REFERENCE_TABLES)}e?s?$", table)


def names_firms(table: str) -> bool:
    firms = "account|business|employer|firm|merchant|organi[sz]ation|supplier|tenant|vendor"
    return _matches(rf"\b(compan(y|ies)|({firms})(e?s)?)$", table)


def _matches(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, " ".join(name_words(name))))


def _last_word(name: str) -> str:
    return "".join(name_words(name)[-1:])


def _head(words: list[str]) -> str:
    """The word that says whose id, code or name it is."""
    heads = [word for word in words if word not in known.IDS | known.CODES | known.LABELS]
    return (heads or words)[-1]


def _stem(word: str) -> str:
    stems = [word, *(word.removesuffix(ending) for ending in _JOINED_ENDINGS)]
    return next((stem for stem in stems if stem in _HINTS), "")


def _word_hint(word: str) -> NameHint | None:
    return _HINTS.get(_stem(word))
