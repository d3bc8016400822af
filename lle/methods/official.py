"""Reading the authors' own PyTorch and Keras files: tensors only, never code."""

from pathlib import Path

import torch
from torch import Tensor

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.files import first_bytes
from lle.runtime.checkpoints import Checkpoint
from lle.runtime.network import Network

HDF5_SIGNATURE = b"\x89HDF"


def is_safetensors(path: Path) -> bool:
    return first_bytes(path, 9)[8:] == b"{" or path.suffix.lower() == ".safetensors"


def load_official(path: Path, kind: type[Network]) -> Checkpoint:
    names = kind.official_names()
    if not names:
        raise LleError(f"{path} is not an lle weights file, and {kind.name}'s TensorFlow checkpoints are not read")
    is_keras = first_bytes(path, 4) == HDF5_SIGNATURE
    tensors = {}
    for name, tensor in (_keras_tensors(path) if is_keras else torch_tensors(path)).items():
        layer, _, part = name.removeprefix("module.").rpartition(".")
        if layer in names:
            tensors[f"{names[layer]}.{part}"] = tensor
    return Checkpoint(kind.name, tensors)


def torch_tensors(path: Path) -> dict[str, Tensor]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        state = state.get("params", state)  # as BasicSR saves them
        return {str(name): tensor for name, tensor in state.items() if isinstance(tensor, Tensor)}
    except Exception as error:  # the unpickler refuses code and damage in many ways
        if "zipfile format" in str(error):
            advice = "which this torch cannot read safely; install torch 2.14"
            raise LleError(
                f"cannot read {path}: it is damaged, or in the format before PyTorch 1.6, {advice}"
            ) from error
        raise LleError(f"cannot read {path}: it is damaged, or holds more than plain tensors") from error


def _keras_tensors(path: Path) -> dict[str, Tensor]:
    h5py = require("h5py", "keras", "a Keras weights file")
    tensors = {}

    def collect(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and name.endswith(("/kernel:0", "/bias:0")):
            tensor, layer = torch.from_numpy(item[()]), name.split("/")[-2]
            is_kernel = tensor.ndim == 4
            tensors[f"{layer}.{'weight' if is_kernel else 'bias'}"] = (
                tensor.permute(3, 2, 0, 1) if is_kernel else tensor
            )

    try:
        with h5py.File(path, "r") as file:
            file.visititems(collect)
    except OSError as error:
        raise LleError(f"cannot read {path}: it is damaged") from error
    return tensors
