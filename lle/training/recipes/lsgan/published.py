"""The paper's losses (section 3.3)."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import nn

from lle.base.stored import stored
from lle.methods.lsgan.discriminator import Discriminator
from lle.runtime.tensors import grey
from lle.training.plan import Terms
from lle.training.recipes.features import Features
from lle.training.recipes.lsgan.forward import Forward, Job
from lle.training.recipes.terms import (
    contest,
    perceptual,
    total_variation,
)

LAYERS = ((1, 1), (2, 1), (3, 1), (4, 1))


@dataclass(frozen=True)
class MapLikeness(Job):
    """The perceptual loss between the attention map and 1 - grey."""

    stored_as = "map"

    weight: float = stored("weight")
    pictures: int | None = stored("pictures", None)  # of the batch

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"features": Features(features, LAYERS)}

    def __call__(self, forward: Forward) -> Terms:
        if not forward.maps:
            return {}
        fixed = (1 - grey(F.avg_pool2d(forward.batch.summary[: self.pictures], 4))).expand(-1, 3, -1, -1)
        found = forward.maps["preview"][: self.pictures].float()
        return {"attention_map": self.weight * perceptual(forward.parts["features"], found, fixed)}


@dataclass(frozen=True)
class Smoothness(Job):
    stored_as = "smoothness"

    weight: float = stored("weight")

    def __call__(self, forward: Forward) -> Terms:
        return {"tv": self.weight * total_variation(forward.output).mean()}


@dataclass(frozen=True)
class Contest(Job):
    """VGG and the discriminator judge the output. They cost more than the generator, so they may see only a part."""

    stored_as = "contest"

    perceptual: float = stored("perceptual")
    adversarial: float = stored("adversarial")
    kernel: int = stored("kernel")  # the discriminator's
    plain: bool = stored("plain")
    pictures: int | None = stored("pictures", None)
    side: int | None = stored("side", None)

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"features": Features(features, LAYERS), "discriminator": Discriminator(self.kernel, self.plain)}

    def __call__(self, forward: Forward) -> Terms:
        part = (slice(self.pictures), slice(None), slice(self.side), slice(self.side))
        parts, output = forward.parts, forward.output[part]
        unlike = perceptual(parts["features"], output, forward.reference[part], standardised=not forward.paired)
        fooling, judging = contest(parts["discriminator"], forward.batch.bright[part], output)
        return {
            "perceptual": self.perceptual * unlike,
            "adversarial": self.adversarial * fooling,
            "discriminator": judging,
        }
