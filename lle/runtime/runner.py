"""Running a method on pixels of any size and depth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lle.base.errors import LleError, is_out_of_memory
from lle.base.pixels import Pixels, to_depth, to_float
from lle.runtime.controls import Controls
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import GRID, Core, Geometry, Region, Render, render_tiled

AUTOMATIC = Controls()


class Runner:
    """For methods on NumPy arrays. `TorchRunner` and `GraphRunner` take networks through the same steps."""

    def __init__(self, method: Method[Any]) -> None:
        self.method, self.tile_pixels, self.device_name = method, method.cpu_tile_pixels, "cpu"
        self.parameters: int | None = None

    def multiply_adds(self, rgb: Pixels) -> int | None:
        """None where they cannot be counted."""
        return None

    def refused(self, controls: Controls) -> list[str]:
        """The controls that are given, and that this method cannot take."""
        return [name for name, value in controls.given.items() if value and name != "strength"]

    def analyse(self, rgb: Pixels) -> tuple[Guide[Any], Any]:
        """The guide, which video averages over time, and the summary of this very picture."""
        summary = self.method.summarise(rgb)
        return self.method.analyse(summary), summary

    def expose(self, guide: Guide[Any], summary: Any, controls: Controls = AUTOMATIC) -> Guide[Any]:
        return self.method.expose(guide, summary, controls.strength)

    def _controlled(self, exposed: Guide[Any], controls: Controls) -> Guide[Any]:
        return exposed

    @contextmanager
    def shared(self, threads: int) -> Iterator[Callable[[int], None]]:
        """While that many threads use it at once. What it yields takes a new number."""
        yield lambda threads: None

    def with_gain(self, exposed: Guide[Any], gain: float) -> Guide[Any]:
        """The guide, with a gain for the pixels on their way in. Only networks apply it."""
        return exposed

    def denoising(self, exposed: Guide[Any], controls: Controls) -> float:
        """From 0 to 1: how much of it the method does on this picture."""
        return 0

    def is_idle(self, exposed: Guide[Any], controls: Controls) -> bool:
        """Whether the method itself has nothing to do."""
        return not controls.denoise and (not controls.strength or self.method.changes_nothing(exposed))

    def render(self, rgb: Pixels, exposed: Guide[Any], controls: Controls = AUTOMATIC) -> Pixels:
        """Of the same shape and type; `rgb` itself if nothing changes."""
        is_idle = self.is_idle(exposed, controls)
        if is_idle and not controls.adjusts:
            return rgb
        render = partial(self._render_tile, self._controlled(exposed, controls), controls, is_idle)
        return self._in_tiles(render, rgb, Geometry() if is_idle else self.method.geometry)

    def enhance(self, rgb: Pixels, controls: Controls = AUTOMATIC) -> Pixels:
        return self.render(rgb, self.expose(*self.analyse(rgb), controls), controls)

    def to_array(self, value: Any) -> Pixels:
        """Of a guide's value."""
        return value

    def from_array(self, array: Pixels) -> Any:
        return array

    def _tiles_at_once(self, geometry: Geometry) -> int:
        return 1

    def _in_tiles(self, render: Render, rgb: Pixels, geometry: Geometry) -> Pixels:
        """If memory runs out, the tiles get smaller."""
        tile_pixels = self.tile_pixels
        while True:
            try:
                output = render_tiled(render, rgb, geometry, tile_pixels, self._tiles_at_once(geometry))
                self.tile_pixels = tile_pixels  # only a size that worked holds for the next picture
                return output
            except Exception as error:
                if not (is_out_of_memory(error) and self.method.is_local):
                    raise
                if tile_pixels <= GRID * GRID:
                    advice = "" if self.device_name == "cpu" else "; try --device cpu"
                    raise LleError(f"{self.device_name} is out of memory even at the smallest tile{advice}") from None
            tile_pixels //= 4

    def _render_tile(
        self, guide: Guide[Any], controls: Controls, is_idle: bool, tile: Pixels, region: Region, core: Core
    ) -> Pixels:
        rendered = self.method.render(to_float(tile), guide, region)
        if controls.strength != 1:
            rendered = controls.strength * rendered.clip(0, 1) + (1 - controls.strength) * to_float(tile)
        return to_depth(rendered[core], tile.dtype)
