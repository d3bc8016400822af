"""EnlightenGAN's global and local discriminators, and its self-preserving content loss."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.learned.layers import initialise, leaky, small_normal
from lle.runtime.network import Network
from lle.training.plan import WARM_THEN_FADE, Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms
from lle.training.recipes.features import Features
from lle.training.recipes.terms import contest, perceptual

PATCH = 32


def _discriminator(halvings: int) -> nn.Sequential:
    widths = (3, 64, 128, 256, 512, 512)[: halvings + 1]
    convs = [*(nn.Conv2d(*pair, 4, 2, 2) for pair in pairwise(widths)), nn.Conv2d(512, 512, 4, 1, 2)]
    layers = nn.Sequential(*(part for conv in convs for part in (conv, leaky())), nn.Conv2d(512, 1, 4, 1, 2))
    initialise(layers, small_normal)
    return layers


@dataclass(frozen=True)
class GlobalLocalLoss(Loss):
    stored_as = "global-local"

    patches: int = stored("patches", 6)
    content: float = stored("content", 1)

    def helpers(self, features: str) -> dict[str, nn.Module]:
        # With no mean removed, the features scale with the gain, so standardising them ignores exposure.
        content = Features(features, ((5, 1),), rectified=True, centred=False)
        return {"whole": _discriminator(5), "local": _discriminator(4), "features": content}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        draw = torch.rand(2, len(batch.dark), 1, 1, 1, device=batch.dark.device)
        darker = batch.dark / torch.where(draw[0] < 0.5, 2 + 2 * draw[1], 1)
        output = cast(Network, parts["network"]).render_padded(darker, {}, batch.region)
        corners = [[int(torch.randint(side - PATCH + 1, ())) for side in output.shape[2:]] for _ in range(self.patches)]
        dark, fake, real = (
            torch.cat([picture[..., top : top + PATCH, left : left + PATCH] for top, left in corners])
            for picture in (batch.dark, output, batch.bright)
        )
        whole = contest(parts["whole"], 2 * batch.bright - 1, 2 * output - 1)
        local = contest(parts["local"], 2 * real - 1, 2 * fake - 1, _least_squares, _fooling)
        return {
            "adversarial": whole[0] / 2,
            "local": local[0],
            "content": self.content * perceptual(parts["features"], output, batch.dark, "standardised"),
            "local_content": self.content * perceptual(parts["features"], fake, dark, "standardised"),
            "discriminator": (whole[1] + local[1]) / 2,
        }


def _least_squares(real: Tensor, fake: Tensor) -> Tensor:
    return (real - 1).square().mean() + fake.square().mean()


def _fooling(fake: Tensor, real: Tensor) -> Tensor:
    return F.mse_loss(fake, torch.ones_like(fake))


_OPTIMISERS = tuple(
    Optimiser(modules, 1e-4, betas=(0.5, 0.999), schedule=((0, 1), (0.5, 1), (1, 0)))
    for modules in (("network",), ("whole", "local"))
)
_STAGE = Stage("adversarial", "unpaired", GlobalLocalLoss(), _OPTIMISERS, 32, crop=320, epochs=200)
PAPER = Recipe("paper", "enlightengan", (_STAGE,))


def _short(name: str, steps: int, rate: float, frozen_norm: bool) -> Stage:
    """The discriminators learn slowly: once they tell dark from bright outright, they give no gradient."""
    optimisers = tuple(
        replace(each, rate=own, schedule=WARM_THEN_FADE, clip=1) for each, own in zip(_OPTIMISERS, (rate, 5e-5))
    )
    loss = GlobalLocalLoss(patches=1)
    return Stage(name, "unpaired", loss, optimisers, 4, 96, steps, resize=(240, 160), frozen_norm=frozen_norm)


# Without BatchNorm's scaling, the faint input is lost. But four crops' statistics do not hold for a whole picture.
DEFAULT = Recipe(
    "default",
    "enlightengan",
    (_short("start", 400, 4e-4, False), _short("adversarial", 800, 1e-4, True)),
    average=0.995,
)
RECIPES = Recipes({"unsupervised": {"default": DEFAULT, "paper": PAPER}}, (GlobalLocalLoss,))
