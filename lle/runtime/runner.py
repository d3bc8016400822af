"""Running a method on pixels of any size and depth."""

from functools import partial
from typing import Any

from lle.base.errors import LleError, is_out_of_memory
from lle.base.pixels import Pixels, to_depth, to_float
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import GRID, Region, render_tiled


class Runner:
    """For methods on NumPy arrays. `TorchRunner` brings the same steps to a device."""

    def __init__(self, method: Method[Any]) -> None:
        self.method, self.tile_pixels, self.device_name = method, method.cpu_tile_pixels, "cpu"

    def analyse(self, rgb: Pixels) -> tuple[Guide[Any], Any]:
        """The guide, which video averages over time, and the summary of this very picture."""
        summary = self.method.summarise(rgb)
        return self.method.analyse(summary), summary

    def render(self, rgb: Pixels, guide: Guide[Any], summary: Any, strength: float) -> Pixels:
        """Of the same shape and type; `rgb` itself if nothing changes. If memory runs out, the tiles get smaller."""
        guide, tile_pixels = self._expose(guide, summary, strength), self.tile_pixels
        if self.method.changes_nothing(guide):
            return rgb
        while True:
            try:
                output = render_tiled(partial(self._render_tile, guide), rgb, self.method.geometry, tile_pixels)
                self.tile_pixels = tile_pixels  # only a size that worked holds for the next picture
                return output
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if tile_pixels <= GRID * GRID:
                    advice = "" if self.device_name == "cpu" else "; try --device cpu"
                    raise LleError(f"{self.device_name} is out of memory even at the smallest tile{advice}") from None
            tile_pixels //= 4

    def _expose(self, guide: Guide[Any], summary: Any, strength: float) -> Guide[Any]:
        return self.method.expose(guide, summary, strength)

    def _render_tile(self, guide: Guide[Any], tile: Pixels, region: Region) -> Pixels:
        return to_depth(self.method.render(to_float(tile), guide, region), tile.dtype)
