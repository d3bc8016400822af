"""GLADNet's weighted L1."""

from dataclasses import dataclass
from typing import cast

from torch import nn

from lle.base.stored import stored
from lle.runtime.network import Network
from lle.training.plan import Batch, Loss, Optimiser, Recipe, Recipes, Stage, Terms


@dataclass(frozen=True)
class WeightedL1(Loss):
    stored_as = "weighted-l1"

    # Luma's, reversed as in the released code.
    weights: tuple[float, ...] = stored("weights", (0.11448, 0.58661, 0.29891))

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        network = cast(Network, parts["network"])
        output = network.render_padded(batch.dark, network.analyse(batch.summary), batch.region)
        return {"pixel": ((output - batch.bright).abs().mean((0, 2, 3)) * output.new_tensor(self.weights)).sum()}


# 0.96 every 100 steps, over the 31,250 steps of 50 epochs on the authors' 5,000 pairs
_DECAY = tuple((share / 40, 0.96 ** (312.5 * share / 40)) for share in range(41))
_STAGE = Stage("enhance", "paired", WeightedL1(), (Optimiser(("network",), 1e-3, schedule=_DECAY),), 8, 384, epochs=50)
PAPER = Recipe("paper", "gladnet", (_STAGE,))
DEFAULT = PAPER.on_a_budget({"steps": 3500, "batch_size": 6, "crop": 32, "rate": 8e-4})
RECIPES = Recipes({"supervised": {"default": DEFAULT, "paper": PAPER}}, (WeightedL1,))
