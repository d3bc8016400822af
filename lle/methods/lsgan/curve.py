"""The local, monotone tone curve, and solving it for a brightness."""

import torch
from torch import Tensor

from lle.runtime.tensors import cover

EPSILON = 0.5 / 255  # keeps black and white finite as logits
SPAN = 1 + 2 * EPSILON
INPUT_SHARE = 0.15  # of a metered curve's output: the least contrast that highlights keep
LAMP_LEVEL = 0.4  # an input this bright is about half scaled as a whole


def logit(image: Tensor, black: Tensor | float = 0.0) -> Tensor:
    return torch.logit((image + (EPSILON - black)) / SPAN, eps=EPSILON / SPAN)


def from_logit(logits: Tensor) -> Tensor:
    return torch.sigmoid(logits) * SPAN - EPSILON


def curve_logits(image: Tensor, curve: Tensor, black: Tensor, region: Tensor) -> Tensor:
    """`curve` holds a map of log-slopes for each channel, then one of shifts; `black` is taken off first."""
    log_slope, shift = curve.chunk(2, dim=1)
    slope, shift = cover(torch.cat([log_slope.exp(), shift], dim=1), region, image).chunk(2, dim=1)
    return torch.addcmul(shift, slope, logit(image, black))


def develop(image: Tensor, logits: Tensor, amount: Tensor, protect_highlights: bool) -> Tensor:
    """The lifted picture, faded in by `amount`."""
    if not protect_highlights:
        return torch.lerp(image, from_logit(logits), amount)
    lifted = torch.lerp(image, from_logit(logits), amount * (1 - INPUT_SHARE))
    # The brighter a pixel was, the more it is scaled as a whole, which keeps a lamp's hue. Greys are unaffected.
    peak = _peak(image)
    cube = peak**3
    share_by_peak = (1 + LAMP_LEVEL**4) * cube / (cube * peak + LAMP_LEVEL**4)
    return torch.addcmul(lifted * (1 - share_by_peak * peak), image, share_by_peak * _peak(lifted))


def solve_exposure(thumbnail: Tensor, logits: Tensor, goal: Tensor, protect_highlights: bool) -> Tensor:
    """The shift of `logits` that gives the lifted thumbnail the mean `goal`, by Newton's method."""
    shift, whole = torch.zeros_like(goal), torch.ones_like(goal)
    for _ in range(5):
        reached = mean_of(develop(thumbnail, logits + shift, whole, protect_highlights))
        values = torch.sigmoid(logits + shift).detach()
        level = mean_of(values)
        flatness = (level * (1 - level) / (mean_of(values * (1 - values)) + 1e-6)).clamp(max=2)
        shift = shift + (logit(goal) - logit(reached)) * flatness
    return shift


def mean_of(image: Tensor) -> Tensor:
    return image.mean((1, 2, 3), keepdim=True)


def _peak(image: Tensor) -> Tensor:
    red, green, blue = image.split(1, dim=1)
    return torch.maximum(torch.maximum(red, green), blue)
