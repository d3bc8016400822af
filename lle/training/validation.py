"""Scoring and previewing a network on the held-out scenes, as `lle enhance` would run it."""

import copy

import numpy as np
import torch

from lle.base.pixels import Pixels, resized, shrunk, to_depth
from lle.evaluation.metrics.fidelity import psnr, ssim
from lle.runtime.network import Network
from lle.runtime.torch_runner import TorchRunner
from lle.training.data.darken import darken
from lle.training.data.dataset import Dataset, Example

MOST_PIXELS = 600 * 400
PREVIEW_PICTURES, PREVIEW_HEIGHT = 5, 240
BEST_PSNR = 40  # an unchanged picture would otherwise make the mean infinite


def validate(network: Network, dataset: Dataset, device: torch.device, most: int) -> tuple[dict[str, float], Pixels]:
    """Mean scores where there are labels, and a sheet of inputs, results and labels."""
    method = TorchRunner(copy.deepcopy(network), device)
    scores, columns = [], []
    for number, example in enumerate(dataset.held_out[:most] or [_any_example(dataset)]):
        pictures = [shrunk(dataset.store[path], MOST_PIXELS) for path in example.paths]
        dark, *label = pictures if example.dark else darken(np.random.default_rng(number), pictures[0])
        output = method.enhance(dark)
        dark, output, *label = (to_depth(pixels, np.uint8) for pixels in (dark, output, *label))
        if label and dataset.held_out:
            scores.append((min(psnr(output, label[0]), BEST_PSNR), ssim(output, label[0])))
        if number < PREVIEW_PICTURES:
            width = min(2 * PREVIEW_HEIGHT, PREVIEW_HEIGHT * dark.shape[1] // dark.shape[0] + 1)
            cells = (dark, output, *(label or [np.zeros_like(dark)]))
            columns.append(np.vstack([resized(cell, width, PREVIEW_HEIGHT) for cell in cells]))
    means = dict(zip(("validation_psnr", "validation_ssim"), np.mean(scores, axis=0).tolist())) if scores else {}
    return means, np.hstack(columns)


def _any_example(dataset: Dataset) -> Example:
    """For a preview, when the set is too small to hold anything out."""
    if dataset.pairs:
        return Example(*dataset.pairs[0])
    return Example(dataset.dark[0], None) if dataset.dark else Example(None, dataset.bright[0])
