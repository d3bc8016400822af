"""How the `slim` shape learns without pairs. No term here says how bright a result should be."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.lsgan.curve import mean_of
from lle.methods.lsgan.discriminator import Discriminator
from lle.methods.lsgan.finishing_guide import FinishingGuide
from lle.methods.lsgan.layers import pooled
from lle.runtime.network import Maps
from lle.runtime.tensors import whole
from lle.training.plan import Terms
from lle.training.recipes.lsgan.forward import Forward, Job, Jobs
from lle.training.recipes.lsgan.published import Contest
from lle.training.recipes.terms import ahead, chroma, contest

DISCRIMINATORS = ("discriminator", "second_discriminator")
USUAL_MEAN = 0.45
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
        return pooled(self.generator.tone.lift(dark, maps, whole(dark)), JUDGED_CELL).clamp(0, 1)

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
class TwoContests(Contest):
    """A discriminator for each of the sampler's contests. One for both would give each camera the other's look."""

    stored_as = "two-contests"

    jitter: float = stored("jitter", 0.07)  # of the levels that they see; without it, the brightness swings

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {name: Discriminator(self.kernel, self.plain) for name in DISCRIMINATORS}

    def __call__(self, forward: Forward) -> Terms:
        real, fake, losses = forward.real, forward.output, []
        # As good as random, since the pictures come in a random order.
        waves = (torch.arange(4 * len(real), device=real.device) ** 2).sin().view(-1, 4, 1, 1)
        offsets = self.jitter * (waves[:, :1] + 0.3 * waves[:, 1:])
        for number, name in enumerate(DISCRIMINATORS[: len(real)]):
            own_real, own_fake = ((side + offsets)[number::2] for side in (real, fake))
            losses.append(torch.stack(contest(forward.parts[name], own_real, own_fake, fooling=ahead)))
        fooling, judging = torch.stack(losses).mean(0)
        return {"adversarial": self.weight * fooling, "discriminator": judging}


@dataclass(frozen=True)
class Restraint(Job):
    """A discriminator is content if the results vary as real photos do, whichever picture gets which look.

    So what sets a picture apart from the others in its contest has a price, and so has a colour cast.
    """

    stored_as = "restraint"

    settings: float = stored("settings", 5)
    level: float = stored("level", 30)
    balance: float = stored("balance", 2)
    # For each contest. The second's cameras differ, so its pictures need different settings to get a like contrast.
    exposure: tuple[float, float] = stored("exposure", (15, 3))
    contrast: tuple[float, float] = stored("contrast", (0, 100))
    cast: tuple[float, float] = stored("cast", (40, 3))
    # With one camera, a darker picture tends to be of a darker scene: so much of its log level may stay in the result.
    kept: tuple[float, float] = stored("kept", (0.17, 0))

    def __call__(self, forward: Forward) -> Terms:
        maps, output = {name: value.chunk(2)[0] for name, value in forward.maps.items()}, forward.output
        levels, restraint, cast = (mean_of(forward.batch.summary) + 0.002).log(), [], []
        for number in range(min(2, len(output))):
            own, results = {name: value[number::2] for name, value in maps.items()}, output[number::2]
            results = results * (USUAL_MEAN / (results.mean() + 1e-3))  # or darkness would lower every price
            kept = self.kept[number] * (levels[number::2] - levels[number::2].mean())
            restraint.append(
                self.settings * _spread(own["balance"], own["shadows"], own["saturation"])
                + self.exposure[number] * _spread(own["exposure"] - kept, own["highlights"])
                + self.level * _spread(mean_of(results) * (-kept).exp())
                + self.contrast[number] * results.mean(1).std((1, 2)).var(correction=0)
            )
            cast.append(self.cast[number] * chroma(results).mean((2, 3)).square().mean())
        return {
            "restraint": torch.stack(restraint).mean(),
            "cast": torch.stack(cast).mean() + self.balance * maps["balance"].log().square().mean(),
        }


def _spread(*settings: Tensor) -> Tensor:
    return torch.stack([each.var((0, 2, 3), correction=0).mean() for each in settings]).sum()
