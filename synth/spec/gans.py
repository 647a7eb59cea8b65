"""The settings of CTGAN, OCT-GAN and TVAE. docs/reference/models.md describes them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import Field, PositiveInt, model_validator

from synth.spec.settings import ModeSettings

Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Ablation = Literal["fixed", "only_G", "only_D"]
Presets = Mapping[str, Mapping[str, Any]]

PAPER_EPOCHS = 300
CPU_BATCH = 256
GPU_BATCH = 2048

_PAPER = {
    "exact_modes": False,
    "mixture_rows": None,
    "batch_size": 500,
    "min_steps": 1,
    "max_steps": None,
    "warm_start": False,
}
_PAPER_CTGAN = _PAPER | {
    "noise": 128,
    "generator_widths": (256, 256),
    "critic_widths": (256, 256),
    "pack": 10,
    "dropout": 0.5,
    "penalty": 10.0,
    "target_slope": 1.0,
    "learning_rate": 2e-4,
    "critic_learning_rate": 2e-4,
    "steady_steps": None,
    "betas": (0.5, 0.9),
    "temperature": 0.2,
    "reuse_batch": False,
    "average": 0.0,
    "target_share": 0.0,
    "match_marginals": False,
}
_PAPER_OCTGAN = _PAPER_CTGAN | {
    "noise": 64,
    "generator_widths": (128, 128),
    "critic_widths": (128, 128),
    "pack": 1,
    "learning_rate": 2e-3,
    "critic_learning_rate": 2e-3,
    "field_layers": 7,
    "field_batch_norm": True,
    "solver": "dopri5",
    "one_solve": False,
}


class NetworkSettings(ModeSettings):
    """What the GANs and TVAE share."""

    batch_size: int | None = Field(default=None, ge=2, le=100_000)
    """Rows a step. With null, 256 on a CPU and 2,048 on a GPU."""
    learning_rate: Rate = 1e-3
    """Adam's step size."""
    min_steps: PositiveInt = 2000
    """Without `epochs`, train for 300 epochs, but for at least this many steps..."""
    max_steps: PositiveInt | None = 20_000
    """...and at most this many."""
    warm_start: bool = True
    """Start the output layer at each column's frequencies."""
    steady_steps: PositiveInt | None = None
    """After this many steps every step size falls as 1 / steps. With null, none does."""
    average: float = Field(default=0.0, ge=0, le=1)
    """Sample from the generator's weights averaged over about this last share of the steps."""

    def batch_on(self, device: str, epochs: int | None = None) -> int:
        """A GPU's larger batch makes steps less noisy; it does not make fewer of them enough.
        So where `epochs` fixes the rows that are seen, every device takes the CPU's batch."""
        return self.batch_size or (CPU_BATCH if device == "cpu" or epochs else GPU_BATCH)

    def steps(self, rows: int, epochs: int | None) -> int:
        an_epoch = max(1, rows // self.batch_on("cpu"))
        if epochs is not None:
            return epochs * an_epoch
        steps = max(PAPER_EPOCHS * an_epoch, self.min_steps)
        return min(steps, self.max_steps or steps)


class GanSettings(NetworkSettings):
    """What CTGAN and OCT-GAN share."""

    learning_rate: Rate = 2e-3
    """Adam's step size for the generator."""
    noise: PositiveInt = 32
    """How many normal values the generator starts from."""
    generator_widths: Widths = (128, 128)
    """One residual block for each."""
    critic_widths: Widths = (128, 128)
    """One round of Linear, LeakyReLU and Dropout for each."""
    pack: PositiveInt = 1
    """Rows that the critic judges together."""
    dropout: float = Field(default=0.0, ge=0, le=0.9)
    """In the critic."""
    penalty: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    """The weight of the gradient penalty."""
    target_slope: float = Field(default=0.0, ge=0, allow_inf_nan=False)
    """The norm towards which the penalty pulls the critic's gradient."""
    critic_learning_rate: Rate = 2e-3
    """Adam's step size for the critic."""
    steady_steps: PositiveInt | None = 1500
    betas: tuple[Beta, Beta] = (0.0, 0.99)
    """Adam's, for both networks."""
    temperature: Rate | None = None
    """Of the Gumbel softmax. With null, the critic sees hard draws and gradients pass through."""
    reuse_batch: bool = True
    """Train both networks on one generated batch, where the paper generates two."""
    average: float = Field(default=0.1, ge=0, le=1)
    training_by_sampling: bool = True
    """Train on conditions at their log frequency. If false, at their true frequency."""
    target_share: float = Field(default=0.5, ge=0, le=0.9)
    """With a discrete `target`, this share of the conditions is on it, however many columns."""
    match_marginals: bool = True
    """After training, shift the output's biases so that each category has its true frequency."""


class CtganSettings(GanSettings):
    presets: ClassVar[Presets] = {"default": {}, "paper": _PAPER_CTGAN}


class OctganSettings(GanSettings):
    presets: ClassVar[Presets] = {
        "default": {},
        "paper": _PAPER_OCTGAN,
        **{name: {"ablation": name} for name in get_args(Ablation)},
    }

    critic_widths: Widths = (128, 16)
    """The last is the width of the critic's ODE."""
    ablation: Ablation | None = None
    """Leave the time points untrained, or keep only the generator's ODE, or only the critic's."""
    segments: int = Field(default=3, ge=1, le=100)
    """How many points of its trajectory the critic reads, after the start."""
    time_learning_rate: Rate = 2e-4
    """Adam's step size for the time points."""
    field_layers: PositiveInt = 1
    """Hidden layers in the field of the generator's ODE."""
    field_batch_norm: bool = False
    """Batch normalisation in the field of the critic's ODE, which lets it evade the penalty."""
    solver: Literal["euler", "midpoint", "rk4", "dopri5"] = "rk4"
    """Only dopri5 chooses its own steps."""
    solver_steps: PositiveInt = 1
    """Steps of a fixed-step solver in each segment."""
    tolerance: Rate = 1e-3
    """dopri5's relative and absolute tolerance."""
    max_solver_steps: PositiveInt = 1000
    """dopri5 fails rather than take more steps than this in one solve."""
    one_solve: bool = True
    """Integrate all the critic's segments in one solve, rather than start again for each."""
    adjoint: bool = False
    """Use the adjoint method where only first derivatives are needed: it needs a fine solve."""

    @model_validator(mode="after")
    def _adjoint_needs_a_fine_solve(self) -> Self:
        if self.adjoint and self.solver != "dopri5" and self.solver_steps == 1:
            raise ValueError(
                "the adjoint does not train with one fixed step a segment; "
                "raise solver_steps to about 10, or set solver to dopri5"
            )
        return self


class TvaeSettings(NetworkSettings):
    presets: ClassVar[Presets] = {"default": {}, "paper": _PAPER | {"latent": 128}}

    latent: PositiveInt = 32
    """The width of the latent vector."""
    widths: Widths = (128, 128)
    """The hidden layers of the encoder, and of the decoder."""
    reconstruction_weight: Rate = 2.0
    """The weight of reconstruction beside the KL divergence."""
