"""One forward pass of our generator, which several jobs judge."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import torch
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.lsgan.curve import mean_of
from lle.methods.lsgan.curve_guide import CurveGuide
from lle.methods.lsgan.generator import Generator
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision, whole
from lle.training.plan import Batch, Loss, Terms
from lle.training.recipes.terms import levelled


class Forward:
    """Each part is worked out when a job first asks for it."""

    def __init__(self, parts: nn.ModuleDict, batch: Batch, paired: bool) -> None:
        self.parts, self.batch, self.paired = parts, batch, paired
        self.generator = cast(Generator, parts["network"])
        self.curve = cast(CurveGuide, self.generator.guide)

    @cached_property
    def maps(self) -> Maps:
        """The Attention Map Network's own output, before any safeguard."""
        return self.generator.guide(self.batch.summary) if self.generator.guide else {}

    @cached_property
    def exposed(self) -> Maps:
        """One number answers for brightness. With pairs, the curve and the U-Net learn at the label's own."""
        batch, maps = self.batch, self.maps
        with full_precision(batch.summary):
            current, wanted = mean_of(batch.summary), mean_of(batch.bright_summary)
            goal = wanted if self.paired else torch.maximum(self.curve.target_brightness(maps, current), current)
            return self.curve.at_brightness(maps, batch.summary, goal.detach())

    @cached_property
    def lifted_thumbnail(self) -> Tensor:
        return self.curve.lift(self.batch.summary, self.exposed, whole(self.batch.summary))

    @cached_property
    def output(self) -> Tensor:
        return self.generator.render_padded(self.batch.dark, self._guide, self.batch.region)

    @cached_property
    def real(self) -> Tensor:
        """What the discriminator sees beside the output."""
        return self.batch.bright

    @cached_property
    def reference(self) -> Tensor:
        """What the output should resemble."""
        if self.paired:
            return self.batch.bright
        if self.generator.has_curve:
            return self.curve.lift(self.batch.dark, self._guide, self.batch.region)
        return levelled(self.batch.dark, mean_of(self.output.detach()))  # or it would learn to change nothing

    @cached_property
    def _guide(self) -> Maps:
        """The U-Net's gradient stays out of the curve."""
        if not self.generator.has_curve:
            return self.maps
        return self.exposed | {name: self.exposed[name].detach() for name in ("curve", "black")}


@dataclass(frozen=True)
class Job:
    """One thing that the generator should learn."""

    stored_as: ClassVar[str]

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {}

    def __call__(self, forward: Forward) -> Terms:
        raise NotImplementedError


@dataclass(frozen=True)
class Jobs(Loss):
    stored_as = "jobs"
    replayable = True
    forward: ClassVar[type[Forward]] = Forward

    paired: bool = stored("paired")
    jobs: tuple[Job, ...] = stored("jobs")

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {name: helper for job in self.jobs for name, helper in job.helpers(features).items()}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        forward = self.forward(parts, batch, self.paired)
        return {name: term for job in self.jobs for name, term in job(forward).items()}
