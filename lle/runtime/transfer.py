"""Pixels on their way to a GPU and back. It reads and writes page-locked memory several times as fast as other."""

import numpy as np
import torch
from torch import Tensor

from lle.base.pixels import Pixels


def staged(pixels: Pixels, device: torch.device) -> Tensor:
    """Still on the CPU, so that other threads can use the GPU meanwhile."""
    is_readable = pixels.flags.writeable and min(pixels.strides) >= 0
    tensor = torch.from_numpy(pixels if is_readable else pixels.copy())
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=device.type == "cuda").copy_(tensor)


def uploaded(pixels: Tensor, device: torch.device) -> Tensor:
    """As planes. Only CUDA keeps the source alive until it is copied."""
    return pixels.to(device, non_blocking=device.type == "cuda").permute(2, 0, 1).contiguous()


def fetched(planes: Tensor) -> Tensor:
    pixels = planes.permute(1, 2, 0).contiguous()
    return torch.empty(pixels.shape, dtype=pixels.dtype, pin_memory=pixels.is_cuda).copy_(pixels)


def kept(pixels: Tensor) -> Pixels:
    """A caller may keep many results, and page-locked memory is scarce."""
    return torch.from_numpy(np.empty_like(pixels.numpy())).copy_(pixels).numpy()
