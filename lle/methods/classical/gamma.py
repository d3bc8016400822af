"""A fixed gamma curve: the plainest reference."""

from lle.base.pixels import Pixels
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region


class Gamma(Method[Pixels]):
    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        return tile ** (1 / 2.2)
