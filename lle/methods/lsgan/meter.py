"""A learned light meter: from a thumbnail's histogram, how much of a lift the scene can take.

It reads statistics, not shapes, so it carries over from a few hundred photos to unseen ones.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.layers import box_blur, zeroed

QUANTILES = (0.003, 0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 0.998)
ZONES = (-5.0, -4.0, -3.0, -2.0, -1.0, -0.3)  # log brightness
FEATURES = 7 * len(QUANTILES) + 2 * len(ZONES) + 8
MOST_BLACK = 12 / 255


class Reading(NamedTuple):
    share: Tensor  # of the way to the usual target brightness: small for night scenes and well-lit ones
    extra: Tensor  # a further lift in logits, for backlight
    black: Tensor  # the offset of each channel
    curve: Tensor  # added to the tone curve


class Meter(nn.Module):
    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(FEATURES, width, 1),
            nn.SiLU(),
            nn.Conv2d(width, width, 1),
            nn.SiLU(),
            zeroed(nn.Conv2d(width, 10, 1)),
        )

    def forward(self, thumbnail: Tensor) -> Reading:
        features, floor = _statistics(F.avg_pool2d(thumbnail, 2))
        share, extra, veil, fog, curve = self.layers(features[..., None, None]).split([1, 1, 1, 1, 6], dim=1)
        floor = floor[..., None, None]
        neutral = floor.amin(1, keepdim=True)
        black = torch.sigmoid(veil - 1) * (floor - neutral).clamp(max=MOST_BLACK)
        black = black + torch.sigmoid(fog - 3) * neutral.clamp(max=MOST_BLACK)
        return Reading(1.1 * torch.sigmoid(share + 2.3), extra / 2, black, curve)


def _statistics(small: Tensor) -> tuple[Tensor, Tensor]:
    """N x FEATURES, each about -1 to 1, and each channel's darkest level."""
    light = _log(small.mean(1, keepdim=True))
    detail = (light - box_blur(light, 5)).abs()
    ordered = torch.cat([small, small.amax(1, keepdim=True), detail], dim=1).flatten(2).sort().values
    quantiles = torch.stack([ordered[..., int(q * ordered.shape[-1])] for q in QUANTILES], dim=-1)
    colour, peak, contrast = quantiles.split([3, 1, 1], dim=1)
    level = _log(colour).mean(1, keepdim=True)
    zones = torch.cat([torch.exp(-2 * (light - zone) ** 2) for zone in ZONES], dim=1)
    area = zones.mean((2, 3))
    features = [
        level / 1.5 + 1.5,
        4 * peak - 1,
        _log(contrast) + 3.5,
        3 * (_log(colour) - level),
        _log(peak) - _log(peak[..., 7:8]),
        4 * area - 1,
        _log((zones * detail).mean((2, 3)) / (area + 0.01)) + 3.5,
        (light - light.mean((2, 3), keepdim=True)).unflatten(2, (4, -1)).mean((3, 4)),  # from top to bottom
        _log(detail.unflatten(2, (4, -1)).mean((3, 4))) + 3,
    ]
    return torch.cat([feature.flatten(1) for feature in features], dim=1), colour[..., 1]


def _log(values: Tensor) -> Tensor:
    return torch.log(values + 1 / 255)
