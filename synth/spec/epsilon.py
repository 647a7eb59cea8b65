"""Epsilon is refused beside anything that cannot honour it, and so is never ignored."""

from collections.abc import Mapping, Sequence
from typing import Any

from synth.spec.columns import ColumnSpec, Protection
from synth.spec.privacy import HONOURING_MODELS, PRIVATE_MODEL
from synth.spec.rules import AnyRule, CombinationRule


def with_private_model(keys: Any) -> Any:
    """A spec's keys, with the model that epsilon calls for if they name none."""
    if not isinstance(keys, dict) or "model" in keys:
        return keys
    protection = keys.get("protection")
    given = dict(protection) if isinstance(protection, Mapping | Protection) else {}
    return keys if given.get("epsilon") is None else keys | {"model": PRIVATE_MODEL}


def check_epsilon(
    model: str, protection: Protection, columns: Mapping[str, ColumnSpec], rules: Sequence[AnyRule]
) -> None:
    """Raises a ValueError, as a validator does."""
    if protection.epsilon is None:
        if model == PRIVATE_MODEL:
            raise ValueError(f"model: {model} learns from noisy counts; set protection.epsilon")
        if name := next((name for name, column in columns.items() if column.values), None):
            raise ValueError(f"columns.{name}.values has no effect without protection.epsilon")
        return
    if model not in HONOURING_MODELS:
        able = " or ".join(HONOURING_MODELS)
        raise ValueError(f"model: {model} cannot honour epsilon; use {able}")
    if protection.person_columns and protection.rows_per_person is None:
        raise ValueError(
            "protection.rows_per_person: with epsilon and a person, say how many rows of each "
            "person to learn from; the noise grows with it"
        )
    for name, column in columns.items():
        if column.public:
            raise ValueError(
                f"columns.{name}.public: under epsilon, which values occur is private; "
                "list them under values"
            )
        if column.values and (column.fake or (column.role and not column.role.is_modelled)):
            raise ValueError(f"columns.{name}.values is for a column that is learned")
    if any(isinstance(rule, CombinationRule) and rule.allowed is None for rule in rules):
        raise ValueError("rules: under epsilon, a combination rule must list what is allowed")
