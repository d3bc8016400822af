"""A method with weights."""

from typing import Any, ClassVar, Self

import torch.nn.functional as F
from torch import Tensor, nn

from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Core

Maps = Guide[Tensor]


class Network(Method[Tensor], nn.Module):
    """Pictures are N x 3 x H x W, and a region is N x 4. `summarise` gives float32 of a fixed shape, channels last."""

    name: ClassVar[str]  # stored in weights files
    cpu_tile_pixels = 512 * 512

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        return cls(**settings)

    @classmethod
    def from_stored(cls, settings: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        network = cls.from_settings(settings)
        network.load_state_dict(tensors)
        return network

    def stored_settings(self) -> dict[str, Any]:
        return {}

    @classmethod
    def official_names(cls) -> dict[str, str]:
        """Our name for each layer in the authors' own checkpoint."""
        return {}

    def summarise_tensor(self, image: Tensor) -> Tensor:
        """`summarise` in torch, for a network that can be exported."""
        raise NotImplementedError

    def render_core(self, tile: Tensor, guide: Maps, region: Tensor, core: Core) -> Tensor:
        """Only the part that is kept, for which a network may save work on the halo."""
        return self.render(tile, guide, region)[..., *core]

    def render_padded(self, image: Tensor, guide: Maps, region: Tensor) -> Tensor:
        """`render` for any size, in one pass."""
        height, width = image.shape[-2:]
        padding = (0, self.geometry.padding(width), 0, self.geometry.padding(height))
        padded = F.pad(image, padding, mode="replicate") if any(padding) else image
        return self.render(padded, guide, region)[..., :height, :width]
