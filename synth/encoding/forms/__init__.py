"""The layer between a source's own forms and plain typed columns, which is all that models see."""

from synth.encoding.forms.table import Forms

__all__ = ["Forms"]
