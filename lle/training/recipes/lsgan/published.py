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
from lle.training.recipes.terms import ahead, contest, perceptual, relativistic, total_variation

LAYERS = ((1, 1), (2, 1), (3, 1), (4, 1))


@dataclass(frozen=True)
class _Perceptual(Job):
    weight: float = stored("weight")
    measure: str = stored("measure", "plain")  # as `perceptual` takes it
    pictures: int | None = stored("pictures", None)  # of the batch: VGG costs more than the generator

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"features": Features(features, LAYERS)}


@dataclass(frozen=True)
class MapLikeness(_Perceptual):
    """The perceptual loss between the attention map and 1 - grey."""

    stored_as = "map"

    def __call__(self, forward: Forward) -> Terms:
        if not forward.maps:
            return {}
        found, summary = forward.maps["preview"][: self.pictures].float(), forward.batch.summary[: self.pictures]
        fixed = (1 - grey(F.avg_pool2d(summary, summary.shape[2] // found.shape[2]))).expand(-1, 3, -1, -1)
        return {"attention_map": self.weight * perceptual(forward.parts["features"], found, fixed, self.measure)}


@dataclass(frozen=True)
class Likeness(_Perceptual):
    """The perceptual loss of the picture. Without pairs, the plain one is against the dark input itself."""

    stored_as = "likeness"

    side: int | None = stored("side", None)

    def __call__(self, forward: Forward) -> Terms:
        reference = forward.batch.dark if self.measure == "plain" and not forward.paired else forward.reference
        output, reference = (each[: self.pictures, :, : self.side, : self.side] for each in (forward.output, reference))
        return {"perceptual": self.weight * perceptual(forward.parts["features"], output, reference, self.measure)}


@dataclass(frozen=True)
class Smoothness(Job):
    stored_as = "smoothness"

    weight: float = stored("weight")

    def __call__(self, forward: Forward) -> Terms:
        return {"tv": self.weight * total_variation(forward.output).mean()}


@dataclass(frozen=True)
class Contest(Job):
    """The discriminator judges the output. It costs more than the generator, so it may see only a part."""

    stored_as = "contest"

    weight: float = stored("weight")
    kernel: int = stored("kernel")  # the discriminator's
    plain: bool = stored("plain")
    pictures: int | None = stored("pictures", None)
    side: int | None = stored("side", None)
    as_published: bool = stored("as_published", True)

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"discriminator": Discriminator(self.kernel, self.plain, self.as_published)}

    def __call__(self, forward: Forward) -> Terms:
        real, fake = (each[: self.pictures, :, : self.side, : self.side] for each in (forward.real, forward.output))
        goal = ahead if self.as_published else relativistic
        fooling, judging = contest(forward.parts["discriminator"], real, fake, fooling=goal)
        return {"adversarial": self.weight * fooling, "discriminator": judging}
