"""The generator without its U-Net."""

from typing import Any

from torch import Tensor

from lle.base.pixels import Pixels
from lle.methods.lsgan.generator import Generator
from lle.runtime.method import Method
from lle.runtime.network import Maps, Network


class ToneAlone(Network):
    name = Generator.name
    cpu_tile_pixels = Method.cpu_tile_pixels
    takes_strength = True

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        del generator.backbone
        self.generator = generator

    @classmethod
    def from_stored(cls, settings: dict[str, Any], tensors: dict[str, Tensor]) -> "ToneAlone":
        generator = Generator.from_stored(settings, tensors)
        if not generator.has_curve:
            raise ValueError("it has no tone curve")
        return cls(generator)

    def summarise(self, rgb: Pixels) -> Pixels:
        return self.generator.summarise(rgb)

    def summarise_tensor(self, image: Tensor) -> Tensor:
        return self.generator.summarise_tensor(image)

    def analyse(self, summary: Tensor) -> Maps:
        return self.generator.analyse(summary)

    def expose(self, guide: Maps, summary: Tensor, strength: float | Tensor) -> Maps:
        return self.generator.expose(guide, summary, strength)

    def changes_nothing(self, guide: Maps) -> bool:
        return self.generator.changes_nothing(guide)

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        return self.generator.tone.lift(tile, guide, region)
