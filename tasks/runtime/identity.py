"""What makes two releases, or two trainings, the same."""

import hashlib
import json
from collections.abc import Set
from importlib.metadata import version
from typing import Any

from synth.release.manifest import PROTECTION_VERSION
from synth.spec.whole import Spec

# Where, when and on what a release is made, as opposed to what it is.
_CIRCUMSTANCES = {"source", "name", "out", "device", "schedule", "pools", "keep"}
_CIRCUMSTANCES |= {"checkpoint_seconds", "min_row_share", "shard_rows", "dask", "export"}
_CIRCUMSTANCES |= {"table", "query", "password_block", "csv"}
# Listed by exception, so that a new key trains again rather than reuse a less protected model.
_AFTER_TRAINING = {"rows", "gate", "audit", "expectations", "approval", "shares"}
# Or a change of the budget would itself cost a fit.
_LIFETIME = {"protection": {"lifetime_epsilon", "lifetime_delta"}}
# A carried row that today's rules forbid is retired, and the others stay.
_OF_EACH_ROW: dict[str, Any] = {"rules": True, "target": True, "tables": {"__all__": {"rules"}}}


def release_key(spec: Spec, content: str) -> str:
    return _digest(spec, set(Spec.model_fields) - _CIRCUMSTANCES, content)


def training_key(spec: Spec, content: str) -> str:
    """The same under another gate or row count, so that neither trains a second model."""
    keys = set(Spec.model_fields) - _CIRCUMSTANCES - _AFTER_TRAINING
    return _digest(spec, keys, content + version("prefect-synth"))[:32]


def basis_digests(spec: Spec) -> dict[str, str]:
    """By key, what must stay the same for a release to carry the rows of the one before."""
    keys = set(Spec.model_fields) - _CIRCUMSTANCES - _AFTER_TRAINING | {"shares"}
    left_out = _OF_EACH_ROW | _LIFETIME
    chosen = spec.model_dump(mode="json", include=keys, exclude=left_out, exclude_defaults=True)
    return {key: _sha256(value)[:16] for key, value in chosen.items()}


def _digest(spec: Spec, keys: Set[str], content: str) -> str:
    # Defaults are left out, so that a key added by a later version changes no digest.
    chosen = spec.model_dump(
        mode="json", include=set(keys), exclude=_LIFETIME, exclude_defaults=True
    )
    # What was made under weaker protection is made again, though nothing else has changed.
    return _sha256([content, chosen, PROTECTION_VERSION])


def _sha256(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
