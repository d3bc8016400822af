"""What a user asks of a training run."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `lle train`. None leaves the choice to the recipe."""

    dark: tuple[Path, ...] = ()
    bright: tuple[Path, ...] = ()
    method: str | None = None
    mode: str | None = None
    recipe: str | None = None
    init: Path | None = None
    stages: tuple[str, ...] = ()
    steps: int | None = None
    batch_size: int | None = None
    crop: int | None = None
    rate_scale: float | None = None
    seed: int | None = None
    features: str | None = None
    bfloat16: bool | None = None
    shape: str | None = None
    variant: str | None = None
    kernel: int | None = None
    curve: str | None = None
    bottleneck_attention: bool | None = None
    discriminator: str | None = None
