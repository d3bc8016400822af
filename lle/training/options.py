"""What a user asks of a training run."""

import math
from dataclasses import dataclass
from pathlib import Path

from lle.base.checks import as_path, check_number, check_type
from lle.base.errors import LleError

# The least and the most of each whole number.
RANGES = {
    "steps": (1, 10**9),
    "epochs": (1, 10**6),
    "batch_size": (1, 4096),
    "crop": (32, 2048),
    "seed": (0, 2**32),
    "kernel": (1, 13),
}
REAL_RANGES = {"rate_scale": (1e-6, math.inf), "average": (0, 0.9999)}
FOLDERS = ("dark", "bright", "tone_only", "pairs")
NAMES = ("method", "mode", "recipe", "shape", "variant", "curve", "discriminator")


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
    tone_only: tuple[Path, ...] = ()
    pairs: tuple[Path, ...] = ()
    epochs: int | None = None
    average: float | None = None

    def __post_init__(self) -> None:
        for name in (*FOLDERS, "stages"):
            check_type(name, getattr(self, name), tuple | list, "a tuple or a list")
        for name in ("bfloat16", "bottleneck_attention"):
            check_type(name, getattr(self, name), bool | None, "True or False")
        for name, value in [*((name, getattr(self, name)) for name in NAMES), *(("a stage", s) for s in self.stages)]:
            check_type(name, value, str | None, "a name")
        if self.steps is not None and self.epochs is not None:
            raise LleError("choose either --steps or --epochs")
        tidy: dict[str, object] = {"stages": tuple(self.stages)}
        tidy |= {side: tuple(as_path(side, path) for path in getattr(self, side)) for side in FOLDERS}
        for name, (least, most) in RANGES.items():
            if (value := getattr(self, name)) is not None:
                check_number(name, value, least, most, whole=True)
                tidy[name] = int(value)
        for name, limits in REAL_RANGES.items():
            if (value := getattr(self, name)) is not None:
                check_number(name, value, *limits)
                tidy[name] = float(value)
        if self.init is not None:
            tidy["init"] = as_path("init", self.init)
        if self.features is not None:
            tidy["features"] = str(as_path("features", self.features))
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
