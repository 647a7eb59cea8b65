"""A request for rows, as strata: each a set of conditions and its share of the rows."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from synth.columns.values import Allowed, State
from synth.encoding.columns import Columns
from synth.encoding.conditions import condition, parse_condition
from synth.errors import InputError, UnknownColumnError
from synth.spec.base import suggestion
from synth.spec.shares import Shares, check_shares, value_text

# A request is given up once so many drawn rows have yielded less than this share. That holds for a
# family's root too, which is tested before any child is drawn.
MAX_ROW_TRIES, MIN_ROW_YIELD = 50_000, 5e-4


@dataclass(frozen=True)
class Stratum:
    """`conditions` by column, and `words`, the same as the user gave them."""

    share: float = 1.0
    conditions: Mapping[str, Allowed] = field(default_factory=dict)
    words: tuple[str, ...] = ()

    def also(self, name: str, allowed: Allowed, words: str, share: float = 1.0) -> "Stratum":
        both = self.conditions[name] & allowed if name in self.conditions else allowed
        return Stratum(self.share * share, {**self.conditions, name: both}, (*self.words, words))


def checked_seed(count: int, unit: str, seed: int | None, shard: tuple[int, int]) -> int:
    """The seed of a sound request; a fresh one if it gives none."""
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"The number of {unit} must be a whole number, 0 or more, not {count!r}.")
    if seed is not None and not isinstance(seed, Integral):
        raise InputError(f"The seed must be a whole number, not {seed!r}.")
    if not 0 <= shard[0] < shard[1] or (shard[1] > 1 and seed is None):
        raise InputError("A shard is (index from 0, count), and all shards need the same seed.")
    return secrets.randbits(63) if seed is None else seed


def make_strata(
    where: str | Sequence[str] | None, shares: Shares | None, columns: Columns
) -> list[Stratum]:
    whole = Stratum()
    for text in _condition_texts(where):
        whole = whole.also(*parse_condition(text, columns), text)
    if not shares:
        return [whole]
    check_shares(shares)
    [(name, by_value)] = shares.items()
    if name not in columns.formats:
        hint = suggestion(name, columns.formats)
        raise UnknownColumnError(f"Shares: the model has no column {name!r}; {hint}")
    return _shared_out(whole, name, by_value, columns)


def apportion(rows: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `rows`, by largest remainder."""
    quotas = rows * weights / weights.sum()
    counts = np.floor(quotas).astype(int)
    counts[np.argsort(counts - quotas, kind="stable")[: rows - counts.sum()]] += 1
    return counts


def _condition_texts(where: object) -> list[str]:
    texts = [] if where is None else [where] if isinstance(where, str) else where
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise InputError("Give conditions as text, as in where=['age>=40', 'status=open'].")
    return list(texts)


def _shared_out(
    whole: Stratum, name: str, by_value: Mapping[object, float], columns: Columns
) -> list[Stratum]:
    """A stratum for each named value, and one for all other values in their own proportions."""
    left = 1 - sum(by_value.values())
    strata: list[Stratum] = []
    named: list[Allowed] = []
    others = Allowed(states=frozenset(range(1, State.UNUSED)))
    for value, share in by_value.items():
        text = value_text(value)
        allowed = condition(name, "=", text, columns)
        if allowed in named:
            raise InputError(f"The shares of {name!r} name the value {text!r} twice.")
        if allowed.has_numbers and allowed.low < allowed.high:
            raise InputError(f"The shares of {name!r}: {text!r} is a whole day, not one value.")
        named.append(allowed)
        strata.append(whole.also(name, allowed, f"{name}={text}", share))
        excluded = others.excluded | ({allowed.low} if allowed.has_numbers else set())
        others = Allowed(excluded=excluded, states=others.states - allowed.states)
    rest = f"another {name} for the {100 * left:.3g}% that the shares leave"
    strata.append(whole.also(name, others, rest, left))
    return [stratum for stratum in strata if stratum.share > 1e-9]
