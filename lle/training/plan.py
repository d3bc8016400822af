"""What a recipe is made of. It is plain data, stored with each run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.lsgan.settings import GeneratorSettings

Terms = dict[str, Tensor]
# Points of (share of the stage, share of the peak rate), joined by straight lines.
Schedule = tuple[tuple[float, float], ...]
CONSTANT: Schedule = ((0, 1), (1, 1))
WARM_THEN_FADE: Schedule = ((0, 0.02), (0.04, 1), (0.4, 1), (1, 0.01))
THUMBNAILS_ONLY = 0  # as a stage's crop
Data = Literal["paired", "tone", "noise", "unpaired", "unpaired-tone", "unpaired-noise", "dark"]  # three have pairs


@dataclass(frozen=True)
class Batch:
    """Crops as N x 3 x H x W in 0..1, and what the network's `summarise` makes of the frames they came from."""

    dark: Tensor
    bright: Tensor  # the label; an unrelated picture in an unpaired stage; `dark` again in a dark-only one
    region: Tensor
    summary: Tensor
    bright_summary: Tensor
    quiet: Tensor | None = None  # in an "unpaired-noise" stage: `dark` before noise was added to it

    @classmethod
    def of(cls, samples: dict[str, Tensor]) -> "Batch":
        """From a sampler's tensors, which travel with channels last and, if 8 bits hold them, with crops as bytes."""
        planes = {name: t.permute(0, 3, 1, 2).contiguous() if t.ndim == 4 else t for name, t in samples.items()}
        return cls(**planes | {name: t / 255 for name, t in planes.items() if t.dtype == torch.uint8})


@dataclass(frozen=True)
class Loss:
    """An objective and its weights. The terms are summed, and one backward pass serves every optimiser."""

    stored_as: ClassVar[str]
    replayable: ClassVar[bool] = False  # it meets the terms of `lle.runtime.replay.Replayed`

    def helpers(self, features: str) -> dict[str, nn.Module]:
        """Networks that only training needs. `features` names the perceptual loss's network."""
        return {}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        """`parts` holds the helpers and "network". The term "discriminator" is the adversary's own loss."""
        raise NotImplementedError


@dataclass(frozen=True)
class Optimiser:
    # Such as "network.guide"; a parameter belongs to the first optimiser that names it.
    modules: tuple[str, ...] = stored("modules")
    rate: float = stored("rate")
    betas: tuple[float, float] = stored("betas", (0.9, 0.999))
    decay: float = stored("decay", 0.0)
    decoupled: bool = stored("decoupled", False)  # AdamW
    clip: float | None = stored("clip", None)
    schedule: Schedule = stored("schedule", CONSTANT)
    muon: bool = stored("muon", False)  # it then takes only kernels, and leaves the rest to the next optimiser

    def rate_at(self, progress: float) -> float:
        places, shares = zip(*self.schedule)
        return self.rate * float(np.interp(progress, places, shares))


@dataclass(frozen=True)
class Stage:
    name: str = stored("name")
    data: Data = stored("data")
    loss: Loss = stored("loss")
    optimisers: tuple[Optimiser, ...] = stored("optimisers", kind=Optimiser)
    batch_size: int = stored("batch_size")
    crop: int | None = stored("crop")  # None: the whole frame
    steps: int = stored("steps", 0)
    epochs: int = stored("epochs", 0)  # if there is no number of steps
    resize: tuple[int, int] | None = stored("resize", None)  # width and height
    vary: bool = stored("vary", False)  # re-expose real pictures, and add sensor faults to them
    frozen_norm: bool = stored("frozen_norm", False)  # BatchNorm keeps its statistics
    simulated_share: float | None = stored("simulated_share", None)  # in place of the recipe's
    worst_share: float = stored("worst_share", 0.0)  # of the simulated samples: with strong blotches or blocks
    lateness: int = stored("lateness", 8)  # early on, a step's share of the average grows with this power of its number


@dataclass(frozen=True)
class Recipe:
    name: str = stored("name")
    method: str = stored("method")
    stages: tuple[Stage, ...] = stored("stages", kind=Stage)
    settings: dict[str, Any] | None = stored("settings", None, kind=dict)  # the network's
    features: str = stored("features", "vgg16")
    average: float = stored("average", 0.0)  # decay of the moving average of the weights, which is what a run delivers
    # Of a paired batch, if there are both pairs and well-lit photos.
    simulated_share: float = stored("simulated_share", 0.5)
    # BatchNorms that gather statistics even where the others are fixed.
    fresh_norms: tuple[str, ...] = stored("fresh_norms", ())

    @property
    def data(self) -> str:
        """Which folders it needs: "paired", "unpaired" or "dark"."""
        kind = self.stages[0].data.partition("-")[0]
        return kind if kind in ("unpaired", "dark") else "paired"

    @property
    def mode(self) -> str:
        return "supervised" if self.data == "paired" else "unsupervised"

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

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    def sized(self, pictures: int, steps: int | None, processes: int, epochs: int | None = None) -> "Recipe":
        """With a number of steps in every stage. `steps` is a new total, shared in the same proportions."""
        stages = [replace(stage, steps=0, epochs=epochs) if epochs else stage for stage in self.stages]
        own = [s.steps or s.epochs * math.ceil(pictures / (s.batch_size * processes)) for s in stages]
        total = steps or sum(own)
        if total < len(own):  # a smoke test, too short for a step of each stage
            return replace(self, stages=self.stages[-total:]).sized(pictures, total, processes)
        shares = [max(1, count * total // sum(own)) for count in own]
        shares[shares.index(max(shares))] += total - sum(shares)
        return replace(self, stages=tuple(replace(s, steps=n, epochs=0) for s, n in zip(self.stages, shares)))


@dataclass(frozen=True)
class Design:
    """What a recipe of our generator is made for."""

    generator: GeneratorSettings
    discriminator_kernel: int = 5
    plain_discriminator: bool = False
    fine_tunes: bool = False


@dataclass(frozen=True)
class Recipes:
    """How a method trains. Its row in the method table names one of these."""

    by_mode: Mapping[str, Mapping[str, Recipe | Callable[[Design], Recipe]]]  # and then by name; the default mode first
    losses: tuple[type, ...]  # that a stored recipe may name
    shape: str | None = None  # the default one, if the network is our generator
