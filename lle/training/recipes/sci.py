"""SCI's self-calibrated stages."""

from dataclasses import dataclass
from itertools import product
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.stored import stored
from lle.methods.learned.layers import conv, initialise, relu, small_normal
from lle.methods.learned.sci import SCI
from lle.training.plan import Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms

YCBCR = ((0.257, 0.504, 0.098), (-0.148, -0.291, 0.439), (0.439, -0.368, -0.071))
# Half of the 24 offsets in a 5x5 window; the other half gives the same terms.
OFFSETS = [offset for offset in product(range(-2, 3), repeat=2) if offset > (0, 0)]


class Calibrator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(conv(3, 16), nn.BatchNorm2d(16), relu())
        self.block = nn.Sequential(*(part for _ in range(2) for part in (conv(16, 16), nn.BatchNorm2d(16), relu())))
        self.last = conv(16, 3)
        initialise(self, small_normal)

    def forward(self, image: Tensor) -> Tensor:
        features = self.first(image)
        for _ in range(3):
            features = features + self.block(features)
        return image - self.last(features).sigmoid()


@dataclass(frozen=True)
class CalibratedLoss(Loss):
    stored_as = "self-calibrated"

    fidelity: float = stored("fidelity", 1.5)
    rounds: int = stored("rounds", 3)

    def helpers(self, features: str) -> dict[str, nn.Module]:
        return {"calibrator": Calibrator()}

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        network, view = cast(SCI, parts["network"]), batch.dark
        fidelity, smoothness = [], []
        for done in range(1, self.rounds + 1):
            illumination = network.illumination(view)
            fidelity.append(F.mse_loss(illumination, view))
            smoothness.append(_roughness(illumination, view))
            if done < self.rounds:
                view = batch.dark + parts["calibrator"]((batch.dark / illumination).clamp(0, 1))
        return {"fidelity": self.fidelity * torch.stack(fidelity).sum(), "smoothness": torch.stack(smoothness).sum()}


def _roughness(illumination: Tensor, view: Tensor) -> Tensor:
    colour = torch.einsum("ij,bjhw->bihw", view.new_tensor(YCBCR), view).float()
    height, width = view.shape[-2:]
    total = view.new_zeros(())
    for down, across in OFFSETS:
        here = (..., slice(down, None), slice(max(across, 0), width + min(across, 0)))
        there = (..., slice(height - down), slice(max(-across, 0), width + min(-across, 0)))
        weight = torch.exp(-(colour[here] - colour[there]).square().sum(1) / 200)
        total = total + 2 * (weight * (illumination[here] - illumination[there]).abs().sum(1)).mean()
    return total


_OPTIMISER = Optimiser(("network", "calibrator"), 3e-4, decay=3e-4, clip=5)
_STAGE = Stage("illumination", "dark", CalibratedLoss(), (_OPTIMISER,), 1, crop=None, epochs=1000, resize=(600, 400))
PAPER = Recipe("paper", "sci", (_STAGE,))
# The longer it trains, the brighter it gets, up to white. This stops at about the brightness of the authors' "medium".
DEFAULT = PAPER.on_a_budget({"steps": 220, "batch_size": 6, "crop": 32, "rate": 3e-4})
RECIPES = Recipes({"unsupervised": {"default": DEFAULT, "paper": PAPER}}, (CalibratedLoss,))
