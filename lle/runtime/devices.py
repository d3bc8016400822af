"""Choosing where networks run."""

import warnings

import torch

from lle.base.checks import check_device_name
from lle.base.errors import LleError, reason
from lle.base.parallel import ranks


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the first that works of CUDA, MPS and the CPU. Under `torchrun`, each local rank takes its own GPU."""
    check_device_name(name)
    kind, _, index = name.lower().partition(":")
    for candidate in ("cuda", "mps", "cpu") if kind == "auto" else (kind,):
        try:
            return _working_device(candidate, int(index) if index else None)
        except RuntimeError as error:
            cause = reason(error)
    raise LleError(f"device {name} is not available on this machine ({cause}); try --device cpu")


def _working_device(kind: str, index: int | None) -> torch.device:
    with warnings.catch_warnings(action="ignore"):  # torch warns of a GPU whose driver is too old
        if kind == "cuda":
            count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        else:
            count = int(kind == "cpu" or torch.backends.mps.is_available())
    if (index or 0) >= count:
        raise RuntimeError(f"torch finds {count}")
    device = torch.device(kind)
    if kind == "cuda":
        device = torch.device(kind, ranks(local=True)[0] % count if index is None else index)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it gives NaN on short sequences at half precision
    torch.ones(1, device=device).item()  # a GPU may be listed, yet taken, or too old for this build of torch
    return device
