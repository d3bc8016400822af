"""Making `weights/graphs/` from the default's definition and weights. `make graphs` runs this."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, cast

import torch
from torch import Tensor, nn

from lle.base.files import checksum
from lle.base.guard import Guard
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.traced import FACTS, GRAPHS
from lle.methods.networks import load_network
from lle.methods.table import DEFAULT_METHOD, METHODS
from lle.runtime.controls import Controls
from lle.runtime.grading import graded
from lle.runtime.graph_runner import GRADES, NEAR
from lle.runtime.network import Maps
from lle.runtime.network_runner import grade_of
from lle.runtime.torch_runner import fold_batch_norm
from lle.runtime.tracing import traced

ANY = torch.export.Dim.DYNAMIC


class _Step(nn.Module):
    def __init__(self, generator: Generator, names: list[str], function: Callable[[Maps], Maps]) -> None:
        super().__init__()
        self.generator, self.names, self.function = generator, names, function

    def forward(self, *values: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(dict(zip(self.names, values))).values())


def graphs_of(generator: Generator) -> Iterator[tuple[str, Callable[[], bytes]]]:
    from onnxscript import opset18

    unit = generator.geometry.multiple

    def guide(given: Maps) -> Maps:
        return generator.expose(generator.analyse(given["summary"]), given["summary"], given["strength"])

    def lift(given: Maps) -> Maps:
        return {"result": generator.tone.lift(given["image"], given, given["region"])}

    def restore(given: Maps) -> Maps:
        top, bottom, left, right = (unit * given[name] for name in NEAR)
        near = slice(top, bottom), slice(left, right)
        return {"result": generator.restored(given["image"], given["lifted"], given, given["region"], near)}

    def grade(given: Maps) -> Maps:
        return {"result": graded(given["image"], given["image"], given)}

    def looked_up(table: Any, axis: int, places: Any) -> Any:
        return opset18.GatherElements(table, places, axis=axis)  # several times as fast as Gather

    def graph(function: Callable[[Maps], Maps], given: dict[str, Any], sides: Any = None, **more: Any) -> Any:
        shapes = tuple(sides if name in ("image", "lifted") else ANY if name in NEAR else None for name in given)
        step = _Step(generator, list(given), function)
        return lambda: traced(step, given, list(function(given)), (shapes,) if sides else None, **more)

    image, any_sides = torch.rand(1, 3, 13 * unit, 17 * unit), {2: ANY, 3: ANY}
    whole_units = {2: unit * torch.export.Dim("rows"), 3: unit * torch.export.Dim("columns")}
    picture = {"summary": generator.summarise_tensor(image), "strength": torch.ones(())}
    tile = {"image": image, "region": torch.rand(1, 4) + 300} | guide(picture)
    yield "guide", graph(guide, picture)
    yield "lift", graph(lift, tile, any_sides)
    yield "restore", graph(restore, tile | {"lifted": image.clone()} | dict(zip(NEAR, (2, 9, 3, 14))), whole_units)
    tables = grade_of(Controls(exposure=1, shadows=1, warmth=1), takes_strength=True)
    translations = {torch.ops.aten.index_select.default: looked_up}
    for name in GRADES:
        given = {"image": image, name: torch.tensor(tables[name])}
        yield name, graph(grade, given, any_sides, custom_translation_table=translations)


def facts() -> dict[str, Any]:
    weights = METHODS[DEFAULT_METHOD].weights
    assert weights is not None
    networks = {name: load_network(name, None)[1] for name, info in METHODS.items() if info.weights == weights}
    methods = {
        name: {"geometry": asdict(network.geometry)}
        | {fact: getattr(network, fact) for fact in ("cpu_tile_pixels", "takes_denoise")}
        for name, network in networks.items()
    }
    side = cast(Generator, networks[DEFAULT_METHOD]).thumbnail_side
    return {"weights_sha256": checksum(weights), "thumbnail_side": side, "methods": methods}


if __name__ == "__main__":
    default = fold_batch_norm(load_network(DEFAULT_METHOD, None)[1].eval().requires_grad_(False))
    for graph_name, make in graphs_of(cast(Generator, default)):
        if graph_name in sys.argv[1:] or not sys.argv[1:]:
            Guard().file(GRAPHS / f"{graph_name}.onnx", replace=True).write(make())
    Guard().file(GRAPHS / FACTS, replace=True).write(json.dumps(facts(), indent=1) + "\n")
