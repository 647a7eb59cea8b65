"""Finding the forms of a table's columns."""

from synth.fitting.forms.finding import (
    declared_forms,
    find_forms,
    kept_as_written,
    recounted_forms,
    typed_specs,
)
from synth.fitting.forms.wrappers import unwrap

__all__ = [
    "declared_forms",
    "find_forms",
    "kept_as_written",
    "recounted_forms",
    "typed_specs",
    "unwrap",
]
