"""How often some values of one column are to occur, in a sample or in a release."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from synth.errors import InputError

Shares = Mapping[str, Mapping[Any, float]]
"""By column and then by value."""


def value_text(value: object) -> str:
    """As a condition spells it."""
    return "null" if value is None else str(value)


def as_written(shares: object) -> dict[str, dict[str, object]]:
    """With each value as text, which a spec keeps through YAML and JSON."""
    if not isinstance(shares, Mapping) or not all(map(_names_values, shares.values())):
        raise InputError("give them by column and then by value, as in {fraud: {true: 0.5}}")
    return {name: {value_text(v): own[v] for v in own} for name, own in shares.items()}


def check_shares(shares: object) -> None:
    """All that can be told without the table."""
    if not isinstance(shares, Mapping) or not all(map(_are_numbers, shares.values())):
        raise InputError("Give shares by column and then by value, as in {'fraud': {True: 0.5}}.")
    if len(shares) > 1:
        raise InputError("Shares can be set for one column at a time.")
    for name, by_value in shares.items():
        if not (sum(by_value.values()) < 1 + 1e-9 and all(one >= 0 for one in by_value.values())):
            raise InputError(
                f"The shares of {name!r} must lie from 0 to 1, and add up to 1 at most."
            )


def shares_in_words(shares: Shares) -> str:
    """Such as "fraud is true in 50%"."""
    return ", ".join(
        f"{name} is {value_text(value)} in {100 * share:.4g}%"
        for name, by_value in shares.items()
        for value, share in by_value.items()
    )


def _names_values(by_value: object) -> bool:
    return isinstance(by_value, Mapping) and bool(by_value)


def _are_numbers(by_value: object) -> bool:
    return isinstance(by_value, Mapping) and all(isinstance(one, Real) for one in by_value.values())
