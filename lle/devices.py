"""Choosing where networks run."""

import os

import torch

from lle.errors import LleError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA, then MPS, then the CPU. Under `torchrun`, each local rank takes its own GPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, index = name.lower().partition(":")
    if kind == "auto":
        kind = next(kind for kind, count in counts.items() if count)
    if kind not in counts or (index and not index.isdecimal()):
        raise LleError(f"unknown device {name!r}; choose auto, cpu, mps, cuda or cuda:N")
    if int(index or 0) >= counts[kind]:
        raise LleError(f"device {name} is not available on this machine; try --device cpu")
    if kind != "cuda":
        return torch.device(kind)
    # cuDNN's attention gives NaN on short sequences at half precision.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device(kind, int(index) if index else int(os.environ.get("LOCAL_RANK", 0)) % counts[kind])
