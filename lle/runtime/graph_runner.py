"""Running a network from ONNX graphs that were traced from it. On a CPU, this spares the seconds that torch takes."""

import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lle.base.parallel import CORES, map_ahead
from lle.base.pixels import Pixels, rescaled, white
from lle.runtime.controls import Controls
from lle.runtime.method import Guide, Method
from lle.runtime.network_runner import NetworkRunner, to_planes
from lle.runtime.onnx_sessions import open_session
from lle.runtime.runner import AUTOMATIC
from lle.runtime.tiling import Core, Geometry, Region

GRADES = ("exposure_gains", "tone_gains", "mixing")  # a graph for each, so that an unused one costs nothing
NEAR = ("top", "bottom", "left", "right")  # in units of the geometry's multiple


class GraphRunner(NetworkRunner):
    """`folder` holds the graphs "guide", "lift", "restore" and `GRADES`. `method` says how to summarise and to tile."""

    def __init__(self, method: Method[Pixels], folder: Path) -> None:
        super().__init__(method)
        limit = os.environ.get("OMP_NUM_THREADS", "")
        self._folder, self._cores = folder, min(CORES, int(limit) or CORES) if limit.isdecimal() else CORES
        self._graphs: dict[tuple[str, int], Callable[[Guide[Any]], Guide[Pixels]]] = {}
        self._opening = threading.Lock()

    def analyse(self, rgb: Pixels) -> tuple[Guide[Pixels], Pixels]:
        """One graph analyses and exposes."""
        return {}, to_planes(self.method.summarise(rgb))[None]

    def expose(self, guide: Guide[Pixels], summary: Pixels, controls: Controls = AUTOMATIC) -> Guide[Pixels]:
        return self._graph("guide", 1)({"summary": summary, "strength": np.array(controls.strength, np.float32)})

    def from_array(self, array: Pixels) -> Pixels:
        return array.astype(np.float32, copy=False)

    def _tiles_at_once(self, geometry: Geometry) -> int:
        """Small tiles run side by side. Large ones take too much memory for that, and share the cores."""
        return 1 if geometry.halo else max(1, self._cores // (self._users or 1))

    def _render_tile(
        self, guide: Guide[Pixels], controls: Controls, is_idle: bool, tile: Pixels, region: Region, core: Core
    ) -> Pixels:
        geometry, gain = self.method.geometry, float(guide.get("input_gain", 1)) / white(tile.dtype)
        threads = self._cores if geometry.halo and not is_idle and 2 * self._users <= self._cores else 1
        image = rescaled(to_planes(tile), gain, np.float32)[None]
        inputs = guide | {"image": image, "region": np.array([region], np.float32)}
        result = image if is_idle else self._lifted(inputs, threads)
        if not is_idle and self.method.takes_denoise and "denoise" in guide:
            near, core = geometry.near(core, tile.shape)
            ends = (np.array(end // geometry.multiple) for part in near for end in (part.start, part.stop))
            result = self._graph("restore", threads)(inputs | dict(zip(NEAR, ends)) | {"lifted": result})["result"]
        for name in (name for name in GRADES if name in guide):
            result = self._graph(name, threads)(inputs | {"image": result})["result"]
        planes = result[0].clip(0, 1) if white(tile.dtype) == 1 else rescaled(result[0], white(tile.dtype), tile.dtype)
        return cv2.merge([plane[core] for plane in planes])

    def _lifted(self, inputs: Guide[Pixels], threads: int) -> Pixels:
        """In strips that stay in the processor's cache through the graph's many short steps."""
        image, lift = inputs["image"], self._graph("lift", 1)
        if image[0, 0].size <= Method.cpu_tile_pixels:
            return lift(inputs)["result"]
        lifted, rows = np.empty_like(image), max(1, Method.cpu_tile_pixels // image.shape[3])

        def fill(top: int) -> None:
            strip, moved = np.s_[:, :, top : top + rows], np.array([top, 0, 0, 0], np.float32)
            lifted[strip] = lift(inputs | {"image": image[strip], "region": inputs["region"] + moved})["result"]

        deque(map_ahead(fill, range(0, image.shape[2], rows), threads, spare=threads), maxlen=0)
        return lifted

    def _graph(self, name: str, threads: int) -> Callable[[Guide[Any]], Guide[Pixels]]:
        with self._opening:
            if (name, threads) not in self._graphs:
                self._graphs[name, threads] = _opened(self._folder / f"{name}.onnx", threads)
            return self._graphs[name, threads]


def _opened(path: Path, threads: int) -> Callable[[Guide[Any]], Guide[Pixels]]:
    """With memory patterns, it would keep a block for every shape of tile."""
    session = open_session(path, intra_op_num_threads=threads, enable_mem_pattern=False)
    inputs, outputs = ([each.name for each in side] for side in (session.get_inputs(), session.get_outputs()))
    return lambda given: dict(zip(outputs, session.run(outputs, {name: given[name] for name in inputs})))
