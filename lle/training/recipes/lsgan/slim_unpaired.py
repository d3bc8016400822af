"""How the `slim` shape learns without pairs. No term here says how bright a result should be."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from lle.base.stored import stored
from lle.methods.lsgan.curve import mean_of
from lle.methods.lsgan.finishing_guide import FinishingGuide
from lle.methods.lsgan.layers import pooled
from lle.methods.lsgan.thumbnail import whole_thumbnail
from lle.runtime.network import Maps
from lle.training.plan import Terms
from lle.training.recipes.lsgan.forward import Forward, Job, Jobs
from lle.training.recipes.terms import chroma

JUDGED_CELL = 2  # the discriminator sees each thumbnail at half its size


class _ToneAlone(Forward):
    @cached_property
    def thumbnails(self) -> Tensor:
        """The dark ones, and then the bright ones."""
        return torch.cat([self.batch.summary, self.batch.bright_summary])[:, :3]

    @cached_property
    def maps(self) -> Maps:
        return FinishingGuide.in_full(self.generator.tone(self.thumbnails), self.thumbnails)

    @cached_property
    def output(self) -> Tensor:
        dark, maps = self.thumbnails.chunk(2)[0], {name: value.chunk(2)[0] for name, value in self.maps.items()}
        return pooled(self.generator.tone.lift(dark, maps, whole_thumbnail(dark)), JUDGED_CELL).clamp(0, 1)

    @cached_property
    def real(self) -> Tensor:
        return pooled(self.thumbnails.chunk(2)[1], JUDGED_CELL)


@dataclass(frozen=True)
class OnThumbnails(Jobs):
    stored_as = "on-thumbnails"
    forward = _ToneAlone


@dataclass(frozen=True)
class Verdict(Job):
    """A picture needs a lift if it came from a dark folder."""

    stored_as = "verdict"

    weight: float = stored("weight", 1)

    def __call__(self, forward: Forward) -> Terms:
        dark, bright = forward.maps["odds"].chunk(2)
        return {"verdict": self.weight * (F.softplus(-dark) + F.softplus(bright)).mean()}


@dataclass(frozen=True)
class Restraint(Job):
    """The discriminator is content if the results vary as real photos do, whichever picture gets which look.

    So what sets a picture apart from the others has a price, and so has a colour cast.
    """

    stored_as = "restraint"

    settings: float = stored("settings", 2)
    level: float = stored("level", 70)
    cast: float = stored("cast", 40)
    balance: float = stored("balance", 2)

    def __call__(self, forward: Forward) -> Terms:
        balance, *others = (forward.maps[name].chunk(2)[0] for name in ("balance", "shadows", "saturation"))
        spread = torch.stack([each.var((0, 2, 3), correction=0).mean() for each in (balance, *others)]).sum()
        cast = chroma(forward.output).mean((2, 3))
        return {
            "restraint": self.settings * spread + self.level * mean_of(forward.output).var(correction=0),
            "cast": self.cast * cast.square().mean() + self.balance * balance.log().square().mean(),
        }
