"""The bundled default as ONNX graphs, which `tracing.py` makes from its one definition in torch."""

import json

from lle.base.pixels import Pixels
from lle.methods.lsgan.thumbnail import summary_of
from lle.methods.table import WEIGHTS_FOLDER
from lle.runtime.graph_runner import GraphRunner
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Geometry

GRAPHS = WEIGHTS_FOLDER / "graphs"
FACTS = "facts.json"


class Traced(Method[Pixels]):
    """What a runner must know of the network, besides its graphs."""

    takes_strength = True

    def __init__(self, name: str) -> None:
        facts = json.loads((GRAPHS / FACTS).read_bytes())
        self._side, own = facts["thumbnail_side"], facts["methods"][name]
        self.geometry, self.cpu_tile_pixels = Geometry(**own["geometry"]), own["cpu_tile_pixels"]
        self.takes_denoise = own["takes_denoise"]

    def summarise(self, rgb: Pixels) -> Pixels:
        return summary_of(rgb, self._side, with_points=True)

    def changes_nothing(self, guide: Guide[Pixels]) -> bool:
        return guide["amount"].item() == 0


def traced_runner(name: str) -> GraphRunner:
    return GraphRunner(Traced(name), GRAPHS)
