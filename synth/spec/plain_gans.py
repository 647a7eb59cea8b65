"""The settings of TableGAN and VEEGAN, which read plain scaled numbers and take no condition."""

from typing import ClassVar

from pydantic import Field, PositiveInt

from synth.spec.gans import NetworkSettings, Presets, Widths

_PAPER = {
    "exact_modes": False,
    "batch_size": 500,
    "min_steps": 1,
    "max_steps": None,
    "warm_start": False,
    "match_marginals": False,
}


class PlainGanSettings(NetworkSettings):
    presets: ClassVar[Presets] = {"default": {}, "paper": _PAPER}

    modes: bool = False
    """Fit a mixture to each continuous column. With false, scale its range to [-1, 1] instead."""
    match_marginals: bool = True
    """After training, give each category its true frequency, and each number its centre and
    spread. With false, a row takes the nearest or the likeliest category, as published."""


class TableganSettings(PlainGanSettings):
    presets: ClassVar[Presets] = {"default": {}, "paper": _PAPER | {"zero_padding": False}}

    learning_rate: float = Field(default=2e-4, gt=0, allow_inf_nan=False)
    """Adam's step size."""
    noise: PositiveInt = 100
    """How many normal values the generator starts from."""
    channels: int = Field(default=64, ge=1, le=256)
    """Of the largest map. Each smaller one has twice as many."""
    zero_padding: bool = True
    """Fill a generated square's unused cells with zeros. With false the generator must learn to,
    as published, and the critic tells its rows by those cells rather than by the columns."""


class VeeganSettings(PlainGanSettings):
    noise: PositiveInt = 32
    """How many normal values the generator starts from."""
    widths: Widths = (128, 128)
    """The hidden layers of the generator, and of the reconstructor."""
    critic_width: PositiveInt = 128
    """The critic's one hidden layer."""
