"""Weights files: safetensors whose metadata holds a format version, the network's name and its settings."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lle.base.errors import LleError, reason
from lle.base.files import check_regular
from lle.base.outputs import Output

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    network: str
    tensors: dict[str, Tensor]
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)  # how the weights were made; never needed to run them


def save_checkpoint(output: Output, checkpoint: Checkpoint) -> None:
    """Kernels are stored as float16, which halves the file and moves pictures by far less than a level."""
    tensors = {name: (t.half() if t.ndim > 1 else t).contiguous().cpu() for name, t in checkpoint.tensors.items()}
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "network": checkpoint.network,
        "settings": json.dumps(checkpoint.settings),
        "training": json.dumps(checkpoint.training),
    }
    output.write(save(tensors, metadata | {"sha256": _digest(tensors, metadata)}))


def load_checkpoint(path: Path) -> Checkpoint:
    check_regular(path)
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            check_version(int(metadata["format_version"]), FORMAT_VERSION, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if "sha256" in metadata and metadata["sha256"] != _digest(tensors, metadata):  # release 0.1 wrote none
            raise LleError(f"{path} is damaged: it does not match its checksum")
        return Checkpoint(metadata["network"], tensors, *(json.loads(metadata[k]) for k in ("settings", "training")))
    except KeyError as error:
        raise LleError(f"{path} is not an lle weights file: its metadata has no {error}") from error
    except (OSError, SafetensorError, ValueError) as error:
        raise LleError(f"cannot read weights from {path}: {reason(error)}") from error


def check_version(found: int, newest: int, path: Path) -> None:
    if found not in range(1, newest + 1):
        raise LleError(f"{path} has format version {found}, and this lle reads up to version {newest}; upgrade lle")


def _digest(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    """Of all that the file says, and not of its bytes, which cannot hold their own checksum."""
    layout = {name: [str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()}
    described = [metadata[name] for name in ("format_version", "network", "settings", "training")]
    digest = hashlib.sha256(json.dumps([described, layout], sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
