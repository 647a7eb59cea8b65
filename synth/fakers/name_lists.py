"""Faker's first and last names, by locale."""

import importlib
import re
from collections.abc import Collection
from functools import cache

SEXES = ("female", "male")
# A few locales compute their names and list none, so theirs are drawn this many times.
_DRAWS = 3000
_MIN_LISTED = 20


@cache
def listed_names(locale: str, kind: str, sex: str) -> tuple[str, ...]:
    """`kind` is first_name or last_name. Only names of one word are given."""
    try:
        provider = importlib.import_module(f"faker.providers.person.{locale}").Provider
    except ModuleNotFoundError:
        provider = None
    lists = (getattr(provider, name, None) for name in (f"{kind}s_{sex}", f"{kind}s"))
    names = next(
        (one for one in lists if isinstance(one, Collection) and len(one) >= _MIN_LISTED), None
    )
    found = set(names or _drawn(locale, f"{kind}_{sex}"))
    return tuple(sorted(n for n in found if re.fullmatch(r"[^\s'.,-]+", n) and is_capital(n[0])))


def is_capital(letter: str) -> bool:
    """True too in a script that has no capitals. Georgian's letters count as lower case."""
    return letter == letter.title()


@cache
def kindred_locales(locale: str) -> tuple[str, ...]:
    """The locales that share its language, itself included. All of them, for no locale."""
    from faker.config import AVAILABLE_LOCALES

    if not locale:
        return tuple(sorted(AVAILABLE_LOCALES))
    language = locale.partition("_")[0]
    others = (one for one in AVAILABLE_LOCALES if one.startswith(f"{language}_"))
    return tuple(sorted({locale, *others}))


def _drawn(locale: str, maker: str) -> list[str]:
    from faker import Faker

    faker = Faker(locale, use_weighting=False)
    faker.seed_instance(0)
    return [getattr(faker, maker)() for _ in range(_DRAWS)]
