"""The base of each model's own settings: the `options` of a spec."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from synth.spec.base import Section


class Settings(Section):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"default": {}}
    """Named sets of values that a user's options are laid over."""


class TokenSettings(Settings):
    """For a model that reads every column as tokens."""

    bins: int = Field(default=100, ge=2, le=1000)
    """About how many quantile bins a continuous column gets."""
    equal_bins: ClassVar[bool] = False
    """Whether the bins have equal widths instead."""

    def token_budget(self, rows: int, is_ordered: bool) -> tuple[int, int]:
        """The bins of a column, and about how many of its values may have a token of their own."""
        return self.bins, self.bins * 3 // 2 if is_ordered else 500


class ModeSettings(Settings):
    """For a model that reads continuous columns through mode-specific normalisation."""

    modes: bool = True
    """Fit a mixture to each continuous column. With false, scale its range to [-1, 1] instead."""
    exact_modes: bool = True
    """Give each frequent exact value, such as a spike at zero, a mode of its own."""
    mixture_rows: int | None = Field(default=5000, ge=100)
    """Fit each mixture on at most this many rows; null means all of them."""
