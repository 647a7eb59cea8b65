"""A request for rows, as strata: each a set of conditions and its share of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from synth.encoding.columns import Columns
from synth.encoding.values import Allowed, State
from synth.errors import InputError
from synth.sampling.conditions import condition, parse_condition
from synth.spec.base import suggestion

Shares = Mapping[str, Mapping[object, float]]


@dataclass(frozen=True)
class Stratum:
    """`conditions` by column, and `words`, the same as the user gave them."""

    share: float = 1.0
    conditions: Mapping[str, Allowed] = field(default_factory=dict)
    words: tuple[str, ...] = ()

    def also(self, name: str, allowed: Allowed, words: str, share: float = 1.0) -> "Stratum":
        both = self.conditions[name] & allowed if name in self.conditions else allowed
        return Stratum(self.share * share, {**self.conditions, name: both}, (*self.words, words))


def make_strata(
    where: str | Sequence[str], shares: Shares | None, columns: Columns
) -> list[Stratum]:
    whole = Stratum()
    for text in [where] if isinstance(where, str) else where:
        whole = whole.also(*parse_condition(text, columns), text)
    if not shares:
        return [whole]
    if len(shares) > 1:
        raise InputError("Shares can be set for one column at a time.")
    [(name, by_value)] = shares.items()
    if name not in columns.formats:
        hint = suggestion(name, columns.formats)
        raise InputError(f"Shares: the model has no column {name!r}; {hint}")
    return _shared_out(whole, name, by_value, columns)


def apportion(rows: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `rows`, by largest remainder."""
    quotas = rows * weights / weights.sum()
    counts = np.floor(quotas).astype(int)
    counts[np.argsort(counts - quotas, kind="stable")[: rows - counts.sum()]] += 1
    return counts


def _shared_out(
    whole: Stratum, name: str, by_value: Mapping[object, float], columns: Columns
) -> list[Stratum]:
    """A stratum for each named value, and one for all other values in their own proportions."""
    left = 1 - sum(by_value.values())
    if not (left > -1e-9 and all(share >= 0 for share in by_value.values())):
        raise InputError(f"The shares of {name!r} must lie from 0 to 1, and add up to 1 at most.")
    strata, excluded, states = [], set(), set(range(1, State.UNUSED))
    for value, share in by_value.items():
        text = "null" if value is None else str(value)
        allowed = condition(name, "=", text, columns)
        strata.append(whole.also(name, allowed, f"{name}={text}", share))
        excluded |= condition(name, "!=", text, columns).excluded
        states -= allowed.states
    others = Allowed(excluded=frozenset(excluded), states=frozenset(states))
    strata.append(whole.also(name, others, f"{name} is none of the values with a share", left))
    return [stratum for stratum in strata if stratum.share > 1e-9]
