"""A fixed gamma curve: the plainest reference."""

from typing import Any

from lle.methods.classical.base import Classical, Guide
from lle.pixels import Pixels
from lle.tiling import Region


class Gamma(Classical):
    def enhance(self, tile: Pixels, guide: Guide, summary: Any, region: Region) -> Pixels:
        return tile ** (1 / 2.2)
