"""MBLLEN's structure, context and region losses."""

from dataclasses import dataclass
from typing import cast

import torch.nn.functional as F
from torch import nn

from lle.base.stored import stored
from lle.runtime.network import Network
from lle.runtime.tensors import grey
from lle.training.plan import Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms
from lle.training.recipes.features import Features
from lle.training.recipes.terms import ssim


@dataclass(frozen=True)
class MultiBranchLoss(Loss):
    stored_as = "multi-branch"

    context: float = stored("context", 1 / 3)
    dark_share: float = stored("dark_share", 0.4)
    # The paper says 4; a slip in the released code, which made the published weights, gives 1.
    dark_weight: float = stored("dark_weight", 1)

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"features": Features(features, ((3, 0),), rectified=True)}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        output = cast(Network, parts["network"]).render_padded(batch.dark, {}, batch.region)
        error, light = (output - batch.bright).abs(), grey(batch.bright)
        darkest = light <= light.flatten(1).quantile(self.dark_share, dim=1).view(-1, 1, 1, 1)
        (found,), (wanted,) = parts["features"](output), parts["features"](batch.bright)
        return {
            "pixel": error.mean(),
            "ssim": 3 * (1 - ssim(output, batch.bright)),
            "context": self.context * F.l1_loss(found.float(), wanted.float()),
            "region": (error * (1 + (self.dark_weight - 1) * darkest)).mean(),
        }


_OPTIMISER = Optimiser(("network",), 1e-3, schedule=tuple((share / 10, 0.99 ** (20 * share)) for share in range(11)))
_STAGE = Stage("enhance", "paired", MultiBranchLoss(), (_OPTIMISER,), 16, crop=256, steps=40_000)
PAPER = Recipe("paper", "mbllen", (_STAGE,), features="vgg19")
DEFAULT = PAPER.on_a_budget({"steps": 8000, "batch_size": 3, "crop": 64, "rate": 6e-4, "simulated_share": 0.15})
RECIPES = Recipes({"supervised": {"default": DEFAULT, "paper": PAPER}}, (MultiBranchLoss,))
