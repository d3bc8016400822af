"""Zero-DCE's four losses, none of which needs a bright picture."""

from dataclasses import dataclass
from typing import cast

import torch.nn.functional as F
from torch import nn

from lle.base.stored import stored
from lle.methods.learned.zero_dce import ZeroDCE
from lle.training.plan import Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms


@dataclass(frozen=True)
class ZeroReferenceLoss(Loss):
    stored_as = "zero-reference"

    level: float = stored("level", 0.6)
    exposure: float = stored("exposure", 10)
    colour: float = stored("colour", 5)
    tv: float = stored("tv", 200)

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        network = cast(ZeroDCE, parts["network"])
        curves = network.curves(batch.dark)
        output = network.apply_curves(batch.dark, curves)
        change = F.pad(F.avg_pool2d((output - batch.dark).mean(1, keepdim=True), 4), (1,) * 4)
        centre = change[..., 1:-1, 1:-1]
        around = (change[..., :-2, 1:-1], change[..., 2:, 1:-1], change[..., 1:-1, :-2], change[..., 1:-1, 2:])
        means = output.mean((2, 3))
        roughness = curves.diff(dim=2).square().mean() + curves.diff(dim=3).square().mean()
        return {
            "spatial": sum(((centre - other).square() for other in around), 0 * centre).mean(),
            "exposure": self.exposure * (F.avg_pool2d(output.mean(1, keepdim=True), 16) - self.level).square().mean(),
            "colour": self.colour * (means - means.roll(1, 1)).square().norm(dim=1).mean(),
            "tv": self.tv * 2 * curves.shape[1] * roughness,
        }


_OPTIMISER = Optimiser(("network",), 1e-4, decay=1e-4, clip=0.1)
_STAGE = Stage("curves", "dark", ZeroReferenceLoss(), (_OPTIMISER,), 8, crop=None, epochs=200, resize=(256, 256))
PAPER = Recipe("paper", "zero-dce", (_STAGE,))
DEFAULT = PAPER.on_a_budget({"steps": 1800, "batch_size": 4, "crop": 96, "rate": 4e-4, "vary": True})
RECIPES = Recipes({"unsupervised": {"default": DEFAULT, "paper": PAPER}}, (ZeroReferenceLoss,))
