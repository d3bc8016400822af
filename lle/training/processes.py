"""Keeping the processes of `torchrun` in step."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as distributed

from lle.base.parallel import ranks


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    if ranks()[1] == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def anywhere(device: torch.device, flag: bool) -> bool:
    """Whether any rank raised the flag, so that all stop at one step."""
    if not distributed.is_initialized():
        return flag
    count = torch.tensor(float(flag), device=device)
    distributed.all_reduce(count)
    return bool(count)
