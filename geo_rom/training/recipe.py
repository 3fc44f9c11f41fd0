"""Every setting of a training run but its data and its budget."""

from dataclasses import dataclass, field
from typing import Literal

from geo_rom.models.architecture import Architecture


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are geo-rom's own. A preset overrides some."""

    architecture: Architecture = field(default_factory=Architecture)

    cases_per_step: int = 128
    points_per_case: int = 56
    """Drawn afresh in each step; 0 takes every point."""
    times_per_case: int = 64
    """The most. A longer history is dealt into equal runs, of which each step draws one."""
    snapshots_per_step: int = 1024
    """Beyond this many cases × times, a step takes fewer cases and more points of each."""

    loss: Literal["relative", "summed"] = "relative"
    latent_weight: float = 0.001
    quadrature_share: float = 0.25
    scaling: Literal["standard", "range"] = "standard"
    """Inputs and fields get unit variance, or the range from 0 to 1."""
    restraint: float = 40.0
    """With fewer training cases a parameter than this, parameters are scaled down in proportion."""
    linear_parameters: bool = True
    """Whether the decoder makes use of the parameters that the data set declares linear."""

    optimizer: Literal["soap", "adam"] = "soap"
    rate: float = 0.018
    schedule: Literal["decaying", "constant"] = "decaying"
    """A short warm-up and then a decay to zero at the end of the budget, or neither."""
    betas: tuple[float, float] = (0.97, 0.98)
    weight_decay: float = 0.003
    shortcut_decay: float = 1.0
    """More decay for the basis's weights on ξ and on the mean mesh, where geometries are sparse."""
    clip: float = 1.0
    """The largest gradient norm; 0 for no limit."""
    bfloat16: bool = True
    """Train in it where the processor has it, until its rounding shows in the loss."""
