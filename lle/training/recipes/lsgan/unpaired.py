"""What can be learned without labels: tone from a pool of bright pictures, and denoising."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from lle.base.stored import stored
from lle.methods.lsgan.curve import mean_of
from lle.runtime.tensors import full_precision
from lle.training.plan import Terms
from lle.training.recipes.lsgan.forward import Forward, Job
from lle.training.recipes.terms import (
    chroma,
    levelled,
    total_variation,
)

VERY_DARK = 0.13  # a brighter input was metered by the camera, so its level says little about the scene


@dataclass(frozen=True)
class Pool(Job):
    """Brightness, contrast and colour like those of the bright pictures. Without a curve, brightness alone."""

    stored_as = "pool"

    def __call__(self, forward: Forward) -> Terms:
        dark, pool = forward.batch.summary, forward.batch.bright_summary
        if not forward.generator.has_curve:
            return {"pool": (mean_of(forward.output) - pool.mean()).abs().mean()}
        maps = forward.maps
        with full_precision(dark):
            target = forward.curve.target_brightness(maps, mean_of(dark))
            brightness = F.l1_loss(target, _by_rank(mean_of(dark), mean_of(pool)))
            return {"pool": brightness + _pool_error(forward.lifted_thumbnail, pool, dark)}


@dataclass(frozen=True)
class Denoising(Job):
    """Total variation, against distance from the lifted input. Noise grows with the gain, and is worst in colour."""

    stored_as = "denoising"

    fidelity: float = stored("fidelity", 10)
    tv: float = stored("tv", 1.3)

    def __call__(self, forward: Forward) -> Terms:
        output, lifted = forward.output, forward.reference
        noisiness = (mean_of(lifted) / (mean_of(forward.batch.dark) + 0.01) - 1).clamp(0, 10) / 10
        muted = lifted - 0.35 * noisiness * chroma(lifted)  # clipping at black exaggerates colour
        variation = total_variation(output.mean(1, keepdim=True)) + 2.5 * total_variation(chroma(output))
        return {
            "fidelity": self.fidelity * F.mse_loss(output, muted),
            "tv": self.tv * (noisiness.flatten() * variation).mean(),
        }


def _by_rank(current: Tensor, pool: Tensor) -> Tensor:
    """The pool's mean brightness. Among very dark inputs it is handed out in order: darker input, darker scene."""
    very_dark = current < VERY_DARK
    place = (current.argsort(dim=0).argsort(dim=0) + 0.5) / very_dark.sum().clamp(min=1)
    ranked = pool.flatten().sort().values[(place * len(pool)).long().clamp(max=len(pool) - 1)]
    return torch.where(very_dark, ranked, pool.mean()).maximum(current)


def _pool_error(lifted: Tensor, pool: Tensor, dark: Tensor) -> Tensor:
    """Contrast moves towards that of the bright pictures and any cast towards grey, from one plain curve."""
    contrast = lifted.mean(1).std((1, 2)) - pool.mean(1).std((1, 2)).mean()
    cast = chroma(lifted).mean((2, 3))
    plain = levelled(dark, mean_of(lifted.detach()))
    return 4 * contrast.square().mean() + 6 * cast.square().mean() + 10 * F.mse_loss(lifted, plain)
