"""RetinexNet's two stages."""

from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.learned.retinexnet import RetinexNet
from lle.runtime.tensors import grey
from lle.training.plan import Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms
from lle.training.recipes.terms import differences


@dataclass(frozen=True)
class DecompositionLoss(Loss):
    stored_as = "decomposition"

    mutual: float = stored("mutual", 0.001)
    smoothness: float = stored("smoothness", 0.1)
    equal_reflectance: float = stored("equal_reflectance", 0.01)

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        both = torch.cat([batch.dark, batch.bright])
        reflectance, illumination = cast(RetinexNet, parts["network"]).decompose(both)
        swapped = reflectance.roll(len(batch.dark), 0)
        # A mean over both exposures is half the sum of their two terms.
        return {
            "reconstruction": 2 * F.l1_loss(reflectance * illumination, both),
            "mutual": 2 * self.mutual * F.l1_loss(swapped * illumination, both),
            "smoothness": 2 * self.smoothness * _roughness(illumination, reflectance),
            "equal_reflectance": self.equal_reflectance * F.l1_loss(reflectance, swapped),
        }


@dataclass(frozen=True)
class RelightLoss(Loss):
    stored_as = "relight"

    smoothness: float = stored("smoothness", 3)

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        network = cast(RetinexNet, parts["network"])
        reflectance, illumination = network.decompose(batch.dark)
        relit = network.relight(reflectance, illumination)
        return {
            "reconstruction": F.l1_loss(reflectance * relit, batch.bright),
            "smoothness": self.smoothness * _roughness(relit, reflectance),
        }


def _roughness(illumination: Tensor, reflectance: Tensor) -> Tensor:
    """The illumination may change only where the reflectance does."""
    edges = (F.avg_pool2d(F.pad(edge, (1,) * 4), 3, stride=1) for edge in differences(grey(reflectance)))
    down, across = (step * torch.exp(-10 * edge) for step, edge in zip(differences(illumination), edges))
    return (down + across).mean()


def _stage(name: str, loss: Loss) -> Stage:
    optimiser = Optimiser((f"network.{name}",), 1e-3, schedule=((0, 1), (0.2, 1), (0.2001, 0.1), (1, 0.1)))
    return Stage(name, "paired", loss, (optimiser,), 16, crop=48, epochs=100)


PAPER = Recipe("paper", "retinexnet", (_stage("decomposition", DecompositionLoss()), _stage("relight", RelightLoss())))
DEFAULT = PAPER.on_a_budget(*[{"steps": 800, "batch_size": 8, "rate": 1e-3}] * 2)
RECIPES = Recipes({"supervised": {"default": DEFAULT, "paper": PAPER}}, (DecompositionLoss, RelightLoss))
