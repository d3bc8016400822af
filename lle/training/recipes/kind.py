"""KinD's three stages."""

from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.learned.kind import KinD
from lle.runtime.tensors import grey
from lle.training.plan import CONSTANT, Batch, Loss, Optimiser, Recipe, Recipes, Schedule, Stage, Terms
from lle.training.recipes.terms import ssim


@dataclass(frozen=True)
class DecompositionLoss(Loss):
    stored_as = "decomposition"

    equal_reflectance: float = stored("equal_reflectance", 0.01)
    mutual: float = stored("mutual", 0.2)
    smoothness: float = stored("smoothness", 0.15)

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        both, reflectance, illumination = _decomposed(parts, batch)
        dark_edges, bright_edges = (_edges(half) for half in illumination.chunk(2))
        picture_edges = torch.cat([_edges(grey(half)) for half in both.chunk(2)])
        shared = dark_edges + bright_edges
        relative = torch.cat([dark_edges, bright_edges]) / picture_edges.clamp(min=0.01)
        # Each factor of 2 turns a mean over both exposures, or both directions, into their sum.
        return {
            "reconstruction": 2 * F.l1_loss(reflectance * illumination, both),
            "equal_reflectance": self.equal_reflectance * F.l1_loss(reflectance, reflectance.roll(len(batch.dark), 0)),
            "mutual": 2 * self.mutual * (shared * torch.exp(-10 * shared)).mean(),
            "smoothness": 4 * self.smoothness * relative.mean(),
        }


@dataclass(frozen=True)
class RestorationLoss(Loss):
    stored_as = "restoration"

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        _, reflectance, illumination = _decomposed(parts, batch)
        dark, bright = reflectance.chunk(2)
        output, target = cast(KinD, parts["network"]).restoration(dark, illumination.chunk(2)[0]), bright**1.2
        edges = 2 * F.mse_loss(_edges(grey(output)), _edges(grey(target)))
        return {"pixel": F.mse_loss(output, target), "ssim": 1 - ssim(output, target), "edges": edges}


@dataclass(frozen=True)
class AdjustmentLoss(Loss):
    stored_as = "adjustment"

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        illumination = _decomposed(parts, batch)[2]
        dark, bright = illumination.chunk(2)
        ratio = (dark / (bright + 1e-4)).mean((1, 2, 3), keepdim=True)
        output = cast(KinD, parts["network"]).adjust(illumination, torch.cat([1 / (ratio + 1e-4), ratio]))
        target = torch.cat([bright, dark])
        return {"pixel": F.mse_loss(output, target), "edges": 2 * F.mse_loss(_edges(output), _edges(target))}


def _decomposed(parts: nn.ModuleDict, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The dark crops and then the bright ones, stretched, with their reflectance and illumination."""
    network = cast(KinD, parts["network"])
    both = network.stretch(torch.cat([batch.dark, batch.bright]), torch.cat([batch.summary, batch.bright_summary]))
    reflectance, illumination = network.decomposition(both)
    return both, reflectance, illumination


def _edges(plane: Tensor) -> Tensor:
    """Differences down and across as two channels, each scaled to 0..1 over the batch."""
    steps = (plane.diff(dim=2)[..., :-1].abs(), plane.diff(dim=3)[..., :-1, :].abs())
    return torch.cat([(step - step.min()) / (step.max() - step.min() + 1e-4) for step in steps], dim=1)


def _stage(name: str, loss: Loss, batch_size: int, crop: int, epochs: int, schedule: Schedule = CONSTANT) -> Stage:
    optimiser = Optimiser((f"network.{name}",), 1e-4, schedule=schedule)
    return Stage(name, "paired", loss, (optimiser,), batch_size, crop, epochs=epochs)


PAPER = Recipe(
    "paper",
    "kind",
    (
        _stage("decomposition", DecompositionLoss(), 10, 48, 2000),
        _stage("restoration", RestorationLoss(), 4, 384, 1000, ((0, 1), (0.8, 1), (0.8001, 0.5), (1, 0.5))),
        _stage("adjustment", AdjustmentLoss(), 10, 48, 2000),
    ),
)
# With the published weights, a short run settles on an illumination of 1, and so changes nothing.
DEFAULT = PAPER.on_a_budget(
    {"steps": 1500, "batch_size": 6, "rate": 1e-3, "loss": DecompositionLoss(0.1, 0.01, 0.0075)},
    {"steps": 3000, "crop": 64, "rate": 3e-4},
    {"steps": 1000, "batch_size": 6, "rate": 1e-3},
)
RECIPES = Recipes(
    {"supervised": {"default": DEFAULT, "paper": PAPER}}, (DecompositionLoss, RestorationLoss, AdjustmentLoss)
)
