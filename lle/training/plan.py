"""What a recipe is made of. It is plain data, stored with each run."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

Terms = dict[str, Tensor]
# Points of (share of the stage, share of the peak rate), joined by straight lines.
Schedule = tuple[tuple[float, float], ...]
CONSTANT: Schedule = ((0, 1), (1, 1))
WARM_THEN_FADE: Schedule = ((0, 0.02), (0.04, 1), (0.4, 1), (1, 0.01))
THUMBNAILS_ONLY = 0  # as a stage's crop


@dataclass(frozen=True)
class Batch:
    """Crops as N x 3 x H x W in 0..1, and what the network's `summarise` makes of the frames they came from."""

    dark: Tensor
    bright: Tensor  # the label; an unrelated picture in an unpaired stage; `dark` again in a dark-only one
    region: Tensor
    summary: Tensor
    bright_summary: Tensor

    @classmethod
    def of(cls, samples: dict[str, Tensor]) -> "Batch":
        """From a sampler's tensors, which travel with channels last and, if 8 bits hold them, with crops as bytes."""
        planes = {name: t.permute(0, 3, 1, 2).contiguous() if t.ndim == 4 else t for name, t in samples.items()}
        return cls(**planes | {name: t / 255 for name, t in planes.items() if t.dtype == torch.uint8})


@dataclass(frozen=True)
class Loss:
    """An objective and its weights. The terms are summed, and one backward pass serves every optimiser."""

    name: ClassVar[str]
    replayable: ClassVar[bool] = False  # it meets the terms of `lle.replay.Replayed`

    def helpers(self, features: str) -> dict[str, nn.Module]:
        """Networks that only training needs. `features` names the perceptual loss's network."""
        return {}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        """`parts` holds the helpers and "network". The term "discriminator" is the adversary's own loss."""
        raise NotImplementedError


@dataclass(frozen=True)
class Optimiser:
    modules: tuple[str, ...]  # such as "network.guide"; a parameter belongs to the first optimiser that names it
    rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    decay: float = 0.0
    decoupled: bool = False  # AdamW
    clip: float | None = None
    schedule: Schedule = CONSTANT

    def rate_at(self, progress: float) -> float:
        places, shares = zip(*self.schedule)
        return self.rate * float(np.interp(progress, places, shares))


@dataclass(frozen=True)
class Stage:
    name: str
    data: Literal["paired", "unpaired", "dark"]
    loss: Loss
    optimisers: tuple[Optimiser, ...]
    batch_size: int
    crop: int | None  # None: the whole frame
    steps: int = 0
    epochs: int = 0  # if there is no number of steps
    resize: tuple[int, int] | None = None  # width and height
    vary: bool = False  # re-expose real pictures, and add sensor faults to them
    frozen_norm: bool = False  # BatchNorm keeps its statistics


@dataclass(frozen=True)
class Recipe:
    name: str
    method: str
    stages: tuple[Stage, ...]
    settings: dict[str, Any] = field(default_factory=dict)  # the network's
    features: str = "vgg16"
    average: float = 0.0  # decay of the moving average of the weights, which is what a run delivers
    simulated_share: float = 0.5  # of a paired batch, if there are both pairs and well-lit photos

    def on_a_budget(self, *stages: dict[str, Any]) -> "Recipe":
        """A default recipe from a published one: the same losses and stages, in minutes on a CPU.

        Each dictionary changes one stage. Its "rate" replaces the published rate and schedule.
        """
        short = []
        for stage, changes in zip(self.stages, stages, strict=True):
            rate, rest = changes["rate"], {name: value for name, value in changes.items() if name != "rate"}
            optimisers = tuple(
                replace(o, rate=rate, schedule=WARM_THEN_FADE, clip=o.clip or 1) for o in stage.optimisers
            )
            short.append(replace(stage, optimisers=optimisers, epochs=0, resize=None, **rest))
        return replace(self, name="default", stages=tuple(short), features="vgg16", average=0.98)

    def sized(self, pictures: int, steps: int | None, processes: int) -> "Recipe":
        """With a number of steps in every stage. `steps` is a new total, shared in the same proportions."""
        own = [s.steps or s.epochs * math.ceil(pictures / (s.batch_size * processes)) for s in self.stages]
        total = steps or sum(own)
        if total < len(own):  # a smoke test, too short for a step of each stage
            return replace(self, stages=self.stages[-total:]).sized(pictures, total, processes)
        shares = [max(1, count * total // sum(own)) for count in own]
        shares[shares.index(max(shares))] += total - sum(shares)
        return replace(self, stages=tuple(replace(s, steps=n, epochs=0) for s, n in zip(self.stages, shares)))
