"""The user's own ONNX model, on the CPU."""

import json
import math
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lle.base.errors import LleError, reason
from lle.base.extras import require
from lle.base.files import check_regular
from lle.base.pixels import Pixels
from lle.methods.outside.whole import WholePicture
from lle.runtime.onnx_sessions import UNOPTIMISED, open_session
from lle.runtime.runner import Runner

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
MULTIPLE = 64


class OnnxRunner(Runner):
    def __init__(self, name: str, path: Path) -> None:
        onnx = require("onnx", "onnx", "an ONNX model")
        check_regular(path)
        self._path, self._session = path, _opened(path)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if (len(inputs), len(outputs)) != (1, 1) or len(inputs[0].shape) != 4 or inputs[0].type not in TYPES:
            raise LleError(f"{path} must have one input and one output, each of floats as 1 x 3 x height x width")
        self._input = inputs[0]
        self._is_channels_last = self._input.shape[3] == 3 != self._input.shape[1]
        super().__init__(WholePicture(name, lambda rgb: self._padded_if_need_be(self._session, rgb)))
        weights = onnx.load(path, load_external_data=False).graph.initializer
        self.parameters = sum(math.prod(each.dims) for each in weights if each.dims and each.data_type in (1, 10, 11))

    def multiply_adds(self, rgb: Pixels) -> int | None:
        """From the shapes in the runtime's own profile. None if the model does not take this size."""
        with tempfile.TemporaryDirectory() as folder, suppress(Exception):
            profiling = {"enable_profiling": True, "profile_file_prefix": str(Path(folder, "profile"))}
            session = _opened(self._path, graph_optimization_level=UNOPTIMISED, **profiling)
            self._run(session, rgb / np.float32(255))
            events = json.loads(Path(session.end_profiling()).read_bytes())
            return sum(_multiply_adds_of(event["args"]) for event in events if "input_type_shape" in event["args"])
        return None

    def _padded_if_need_be(self, session: Any, rgb: Pixels) -> Pixels:
        """A graph does not say which multiple its sides must be."""
        sides = self._input.shape[1:3] if self._is_channels_last else self._input.shape[2:]
        if any(isinstance(fixed, int) and fixed != side for fixed, side in zip(sides, rgb.shape)):
            raise LleError(f"it takes only {sides[1]}x{sides[0]}; export it with dynamic axes")
        with suppress(Exception):
            if (result := self._run(session, rgb)).shape == rgb.shape:
                return result
        padded = np.pad(rgb, [(0, -side % MULTIPLE) for side in rgb.shape[:2]] + [(0, 0)], "reflect")
        result = self._run(session, padded)
        return result[: len(rgb), : rgb.shape[1]] if result.shape == padded.shape else result

    def _run(self, session: Any, rgb: Pixels) -> Pixels:
        image = (rgb if self._is_channels_last else rgb.transpose(2, 0, 1))[None]
        ((result,),) = session.run(None, {self._input.name: np.ascontiguousarray(image, TYPES[self._input.type])})
        return result if self._is_channels_last else np.moveaxis(result, 0, -1)


def _opened(path: Path, **settings: Any) -> Any:
    try:
        return open_session(path, **settings)
    except Exception as error:  # its errors share no class
        raise LleError(f"cannot read {path} as an ONNX model: {reason(error).rpartition(' : ')[2]}") from error


def _multiply_adds_of(node: dict[str, Any]) -> int:
    inputs, outputs = (
        [next(iter(each.values())) for each in node[f"{side}_type_shape"]] for side in ("input", "output")
    )
    match node["op_name"]:
        case "Conv":
            return math.prod(outputs[0]) * math.prod(inputs[1][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "MatMul" | "Gemm":
            return math.prod(outputs[0]) * inputs[0][-1]
    return 0
