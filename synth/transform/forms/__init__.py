"""The layer between a source's own forms and plain typed columns, which is all that models see."""

from synth.transform.forms.table import Forms

__all__ = ["Forms"]
