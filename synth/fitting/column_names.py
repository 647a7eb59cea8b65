"""What a column's name says of its values. A name may add protection, and never removes any."""

import re
from collections.abc import Iterable
from enum import Enum, auto


class Says(Enum):
    PERSON = auto()
    MEASURE = auto()
    """It only keeps the rest of the name from being read as an id's, as in `week_number`."""
    NOTHING = auto()


_SUBJECTS = """customer cust client user person patient member student passenger guest subscriber
    applicant subject uid""".split()  # noqa: SIM905
_TIME_WORDS = "time timestamp ts epoch date year month week day hour minute second".split()  # noqa: SIM905
_WORDS = {
    Says.PERSON: " ".join(_SUBJECTS)
    + """ employee emp contact holder owner author driver account acct doctor agent manager
        household""",
    Says.MEASURE: " ".join(_TIME_WORDS)
    + """ amount cents bytes price cost fee fare total sum count quantity qty revenue
        sales salary wage income pay balance value weight height length size distance duration
        score rate age at since per""",
}
_SAYS = {word: says for says, words in _WORDS.items() for word in words.split()}
_KEY_WORDS = {"id", "uid", "key", "uuid", "guid", "pk"}
_ID_WORDS = _KEY_WORDS | {"no", "nr", "nbr", "num", "number"}
_CODE_WORDS = {"code", "cd", "recode", "код"}
_LABEL_WORDS = {"name", "full", "ref", "hash", "token", "unique"}
_COUNTING_WORDS = {"num", "number", "n", "no", "count", "total", "days", "months", "years"}
_BIRTH = """dob yob birth born birthday birthdate geburtsdatum geburtsjahr geboortedatum naissance
    nacimiento nascimento nascita рождения 出生日期 生年月日"""
_BODY = {
    **dict.fromkeys(_BIRTH.split(), "birth"),
    **dict.fromkeys(("sex", "gender", "geschlecht", "sexe", "sexo", "пол", "性别", "性別"), "sex"),
    **dict.fromkeys(("age", "alter", "âge", "edad", "idade", "возраст", "年龄", "年齢"), "age"),
    **dict.fromkeys(("race", "ethnicity"), "race"),
}
_SUMMING_WORDS = {"avg", "average", "mean", "median", "min", "max", "rate", "ratio", "population"}
_LISTS = (
    "city|citi|country|countri|district|region|state|location|product|item|article|film|movie|book|"
    "track|album|store|shop|branch|brand|category|categori|type|genre|language|currency|currenci"
)
_ENDINGS = ("id", "no", "num", "name", "code", "key", "s")
_NUMBERED_THINGS = ("order", "invoice", "transaction", "session", "visit", "product", "item")
# Those whose whole numbers are labels even without "id" or "code".
_NUMBERED = {
    *"zip zipcode postcode postal plz cep pincode fips tract индекс 邮编".split(),  # noqa: SIM905
    *"sku upc ean gtin isbn barcode icd cpt naics mcc port артикул".split(),  # noqa: SIM905
}


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def name_says(name: str) -> Says:
    """The last word that says anything decides: `store_owner` is a person, and `user_age` is a
    measure. So are `days_on_account` and `price_per_user`."""
    words = name_words(name)
    if len(words) == 2 and words[0] in _ID_WORDS & _COUNTING_WORDS and words[1] in _SUBJECTS:
        return Says.NOTHING  # `num_client` is a count in English, and an id in French.
    if len(words) > 1 and (words[0] in _COUNTING_WORDS or {"since", "per"}.intersection(words)):
        return Says.MEASURE
    said = next(filter(None, map(_word_says, reversed(words))), Says.NOTHING)
    if said == Says.PERSON and _is_plural(words[-1]):
        return Says.MEASURE  # `customers` counts them.
    if said == Says.PERSON and _word_says(_head(words)) != said:
        return Says.NOTHING  # `customer_segment` only describes one.
    return said


def is_named_like_amount(name: str) -> bool:
    return name_says(name) == Says.MEASURE and name_words(name)[-1] not in _KEY_WORDS


def ends_in_measure(name: str) -> bool:
    """`cost_center` only mentions one. A short last word is a unit, as in `cost_usd`."""
    last = "".join(name_words(name)[-1:])
    return name_says(name) == Says.MEASURE and (len(last) <= 3 or _word_says(last) == Says.MEASURE)


def describe_a_human(names: Iterable[str]) -> bool:
    """A birth, or two of sex, age and race: a shoe can have a gender, and a town a median age."""
    words = (word for name in names if not _sums_up_many(name) for word in name_words(name))
    said = {_BODY[word] for word in words if word in _BODY}
    return "birth" in said or len(said) > 1


def _sums_up_many(name: str) -> bool:
    return not _SUMMING_WORDS.isdisjoint(name_words(name))


def is_named_like_subject(name: str) -> bool:
    """Whether it names those whom a table is usually about, unlike their doctors or managers."""
    return name_says(name) == Says.PERSON and _stem(_head(name_words(name))) in _SUBJECTS


def is_named_like_id(name: str) -> bool:
    words = name_words(name)
    if not words:
        return False
    is_joined = words[-1].endswith("id") and words[-1][:-2] in (*_SAYS, *_NUMBERED_THINGS)
    is_numbered = words[-1] in _ID_WORDS and name_says(name) != Says.MEASURE
    is_key = words[-1] in _KEY_WORDS and _head(words) not in _TIME_WORDS
    return is_key or words[0] == "id" or is_joined or is_numbered


def is_named_like_code(name: str) -> bool:
    """Whether its whole numbers are labels, between which nothing lies."""
    words = name_words(name)
    if name_says(name) == Says.MEASURE:
        return False
    is_coded = words[-1:] and (words[-1] in _CODE_WORDS or words[-1].endswith("code"))
    return bool(is_named_like_id(name) or is_coded or _NUMBERED.intersection(words))


def names_a_list(table: str) -> bool:
    """Whether a table is named after places, products or kinds. It only shapes a draft's hints."""
    return bool(re.search(rf"\b({_LISTS})e?s?$", " ".join(name_words(table))))


def _is_plural(word: str) -> bool:
    return word.endswith("s") and word[:-1] in _SAYS


def _head(words: list[str]) -> str:
    """The word that says whose id, code or name it is."""
    heads = [word for word in words if word not in _ID_WORDS | _CODE_WORDS | _LABEL_WORDS]
    return (heads or words)[-1]


def _stem(word: str) -> str:
    stems = [word, *(word.removesuffix(ending) for ending in _ENDINGS)]
    return next((stem for stem in stems if stem in _SAYS), "")


def _word_says(word: str) -> Says | None:
    return _SAYS.get(_stem(word))
