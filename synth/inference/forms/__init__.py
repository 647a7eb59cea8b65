"""Finding the forms of a table's columns."""

from synth.inference.forms.finding import (
    declared_forms,
    find_forms,
    kept_as_written,
    recounted_forms,
    typed_specs,
    with_form_reasons,
)
from synth.inference.forms.wrappers import unwrap

__all__ = [
    "declared_forms",
    "find_forms",
    "kept_as_written",
    "recounted_forms",
    "typed_specs",
    "unwrap",
    "with_form_reasons",
]
