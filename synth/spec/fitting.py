"""Everything that decides how a synthesizer is fitted."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from synth.errors import InputError
from synth.spec.autoregressive import BEST_QUALITY
from synth.spec.base import Section, suggestion
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.epsilon import check_epsilon, with_private_model
from synth.spec.models import MODELS
from synth.spec.rules import Rule
from synth.spec.settings import Settings


class FitSpec(Section):
    model: str = "autoregressive"
    """The model's name; marginals by default if there is an epsilon."""
    preset: str = "default"
    """A named set of the model's options. `paper` is a published model as its authors ran it."""
    quality: Literal["default", "best"] = "default"
    """With best, the default model takes up to ten times as long for closer rows."""
    options: dict[str, Any] = {}
    """The model's own settings, laid over the preset."""
    seed: int = Field(default=0, ge=0)
    """Every random draw derives from it."""
    epochs: int | None = Field(default=None, ge=1)
    """The most passes over the rows; the model decides when left out."""
    max_minutes: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """A ceiling on training time."""
    device: str = "auto"
    """cpu, cuda, cuda:N, or auto for CUDA where there is one."""
    columns: dict[str, ColumnSpec] = {}
    """Overrides, by column name."""
    protection: Protection = Protection()
    relations: bool = True
    """Find exact relations between columns, and keep them in every row."""
    rules: list[Rule] = []
    """Rules that every sampled row must keep."""
    locale: str = "en_US"
    """The language and country of made-up names and addresses."""
    target: str | None = None
    """The column to predict when scoring machine-learning efficacy. Most models also learn it
    with more care, and with epsilon it gets more of the budget."""

    _private_model = model_validator(mode="before")(with_private_model)

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        folded = re.sub(r"[\s_-]", "", name.lower())
        if folded not in MODELS:
            raise ValueError(f"unknown model {name!r}; {suggestion(folded, MODELS)}")
        return folded

    @field_validator("device")
    @classmethod
    def _known_device(cls, name: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name.strip().lower()):
            raise ValueError(f"unknown device {name!r}; choose auto, cpu, cuda or cuda:N")
        return name.strip().lower()

    @field_validator("locale")
    @classmethod
    def _known_locale(cls, name: str) -> str:
        if name == cls.model_fields["locale"].default:
            return name
        from faker.config import AVAILABLE_LOCALES  # Slow, so only a chosen locale pays for it.

        by_folded = {known.lower(): known for known in AVAILABLE_LOCALES}
        if (folded := name.strip().lower().replace("-", "_")) not in by_folded:
            raise ValueError(f"unknown locale {name!r}; {suggestion(folded, AVAILABLE_LOCALES)}")
        return by_folded[folded]

    @field_validator("preset", "quality", mode="before")
    @classmethod
    def _fold_name(cls, name: Any) -> Any:
        return name.strip().lower() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _known_options(self) -> Self:
        check_epsilon(self.model, self.protection, self.columns, self.rules)
        if self.quality == "best" and self.model != "autoregressive":
            raise ValueError(f"quality: best is for the autoregressive model, not {self.model}")
        presets = self._presets()
        if self.preset not in presets:
            hint = suggestion(self.preset, presets)
            raise ValueError(f"preset: {self.model} has none named {self.preset!r}; {hint}")
        try:
            _ = self.settings
        except InputError as error:
            raise ValueError(f"options of {self.model}: {error}") from None
        return self

    @property
    def settings(self) -> Settings:
        quality = BEST_QUALITY if self.quality == "best" else {}
        return MODELS[self.model].parse({**self._presets()[self.preset], **quality, **self.options})

    def _presets(self) -> dict[str, Any]:
        return {name.lower(): preset for name, preset in MODELS[self.model].presets.items()}
