"""The rules that hold whatever the weights predict. All are tensor operations, so they export."""

from typing import NamedTuple

import torch
from torch import Tensor

from lle.methods.lsgan.curve import logit
from lle.runtime.tensors import resample

MOST_GAIN = 20
FULL_EFFECT = 0.12  # the lift, in logits, from which the network acts in full
BAR_LEVEL = 0.75 / 255


def limit_gain(goal: Tensor, current: Tensor) -> Tensor:
    """Black stays black, and no picture is made darker."""
    return torch.maximum(torch.minimum(goal, MOST_GAIN * current), current)


def fade_in(goal: Tensor, current: Tensor) -> Tensor:
    """0 to 1: a picture that needs no lift is left exactly as it is."""
    return ((logit(goal) - logit(current)) / FULL_EFFECT).clamp(0, 1)


def has_colour(thumbnail: Tensor) -> Tensor:
    """1, or 0 for a grey picture, which must not get a tint."""
    spread = thumbnail.amax(1, keepdim=True) - thumbnail.amin(1, keepdim=True)
    return (spread.amax((2, 3), keepdim=True) > 1e-6).to(thumbnail.dtype)


def keep_grey(channels: Tensor, colour: Tensor) -> Tensor:
    return torch.lerp(channels.mean(1, keepdim=True), channels, colour)


class Letterbox(NamedTuple):
    """Equal black bars at opposite edges, as a share of the side. They say nothing about the light."""

    rows: Tensor
    columns: Tensor

    @classmethod
    def of(cls, thumbnail: Tensor) -> "Letterbox":
        return cls(_bar(thumbnail.amax((1, 3))), _bar(thumbnail.amax((1, 2))))

    def content(self, thumbnail: Tensor) -> Tensor:
        """What lies between the bars, stretched over the thumbnail."""
        return resample(thumbnail, *(bar + _cells(thumbnail) * (1 - 2 * bar) for bar in self))

    def restore(self, maps: Tensor) -> Tensor:
        """Maps of the content, put back between the bars."""
        return resample(maps, *((_cells(maps) - bar) / (1 - 2 * bar) for bar in self))


def _bar(line_peaks: Tensor) -> Tensor:
    side = line_peaks.shape[1]
    lit = (line_peaks > BAR_LEVEL).to(line_peaks.dtype)
    before, after = ((lines.cumsum(1) == 0).sum(1, keepdim=True) for lines in (lit, lit.flip(1)))
    width = torch.minimum(before, after)
    is_bar = ((before - after).abs() <= 2) & (width > 0) & (width < 0.4 * side)
    return torch.where(is_bar, (width + 1.0) / side, 0.0)  # the next line straddles the bar's edge


def _cells(maps: Tensor) -> Tensor:
    return (torch.arange(maps.shape[-1], device=maps.device) + 0.5) / maps.shape[-1]
