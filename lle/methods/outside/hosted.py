"""Retinexformer and HVI-CIDNet, from their authors' files, through spandrel."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from lle.base.errors import LleError
from lle.base.extras import require
from lle.methods.official import is_safetensors, torch_tensors
from lle.methods.outside.modules import ModuleRunner
from lle.methods.table import MethodInfo


def hosted_runner(info: MethodInfo, path: Path, device: str) -> ModuleRunner:
    """The file is read here, since spandrel's own reader runs TorchScript."""
    spandrel = require("spandrel", "spandrel", info.label)
    try:
        tensors = load_file(path) if is_safetensors(path) else torch_tensors(path)
        model: Any = spandrel.ModelLoader().load_from_state_dict(tensors)
    except (spandrel.UnsupportedModelError, SafetensorError, RuntimeError, KeyError) as error:
        raise LleError(f"{path} is damaged, or does not hold weights of {info.label}") from error
    if model.architecture.id != info.code:
        raise LleError(f"{path} holds weights of {model.architecture.name}, not of {info.label}")
    if info.code == "HVICIDNet":
        model.model.trans.gated = True  # as its authors do for LOL: it raises the saturation 1.3 times
    return ModuleRunner(info.label, model.model, device, call=model)
