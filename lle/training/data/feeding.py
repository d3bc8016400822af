"""Preparing batches ahead of the steps that use them."""

import os
import sys
from collections.abc import Generator
from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader

from lle.base.parallel import CORES, map_ahead
from lle.runtime.replay import Tensors
from lle.training.data.sampling import Sampler

MOST_PROCESSES = 16


def batches_ahead(sampler: Sampler, steps: range, device: torch.device) -> Generator[Tensors, None, None]:
    """Threads keep up with a CPU. A GPU needs processes, which share the decoded pictures only where they can fork."""
    cores = CORES // sampler.processes
    if device.type == "cuda" and sys.platform == "linux":
        return in_processes(sampler, steps, min(max(1, cores - 1), MOST_PROCESSES))
    return map_ahead(sampler.__getitem__, steps, max(1, cores // 2), spare=3)


def in_processes(sampler: Any, steps: range, workers: int) -> Generator[Tensors, None, None]:
    loader = DataLoader(
        sampler,
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        pin_memory=torch.cuda.is_initialized(),
        multiprocessing_context="fork",
        worker_init_fn=lambda _: os.setpgrp(),  # a signal to stop is for the loop, which saves first
    )
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # its pool of threads does not survive a fork
    batches = iter(loader)
    cv2.setNumThreads(threads)
    yield from batches
