"""The tone path of the `slim` shape: a photographer's adjustments, in the order in which they apply.

| In the guide | Adjustment |
|---|---|
| `black` | The level of each channel that becomes black |
| `balance` | White balance, as a gain for each channel |
| `gain` | Exposure |
| `shadows` | A map of further gain, for what is still dark after the exposure |
| `slopes` | A rising curve through `KNOTS` |
| `highlights` | The share of the input that is kept, which is the least contrast that a lamp keeps |
| `saturation` | At black and at white |
| `amount` | How much of all this applies |
"""

from itertools import pairwise

import torch
from torch import Tensor

from lle.runtime.network import Maps
from lle.runtime.tensors import constant, cover

KNOTS = (0, 0.03, 0.07, 0.14, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.3, 2.0)
SHADOW_END = 0.7  # an exposed level above this is no shadow, so a lift ends where the sky begins
MOST_SHADOWS = 3.0  # from 4, levels would change their order
TINY = 1e-4


def finish(image: Tensor, guide: Maps, region: Tensor) -> Tensor:
    """Every hue is kept. Values under black stay negative, so that noise keeps its mean."""
    scale = guide["balance"] / (1 - guide["black"])
    colour = (image * scale).sub_(guide["black"] * scale)
    red, green, blue = colour.split(1, dim=1)
    peak = torch.maximum(torch.maximum(red, green), blue)
    light = (red + green).add_(blue).add_(peak, alpha=3).mul_(1 / 6)

    positive = light.clamp(min=TINY)
    exposed = positive * guide["gain"]
    in_shadow = torch.rsub(exposed, 1, alpha=1 / SHADOW_END).relu_() ** 3
    exposed = torch.addcmul(exposed, exposed * in_shadow, cover(guide["shadows"], region, image))
    slopes = guide["slopes"] * (1 - guide["highlights"]) / _curve(guide["gain"], guide["slopes"])  # white stays white
    toned = torch.addcmul(_curve(exposed, slopes), positive, guide["highlights"])
    gain = toned / positive

    at_black, at_white = guide["saturation"].split(1, dim=1)
    vividness = gain * (toned * (at_white - at_black)).add_(at_black)
    vividness = torch.minimum(vividness, (1 - toned).relu_() / (peak - light).clamp(min=TINY))  # nothing clips
    return (colour * vividness).add_((gain - vividness) * light).lerp_(image, 1 - guide["amount"])


def _curve(levels: Tensor, slopes: Tensor) -> Tensor:
    """Straight between the knots, and flat after the last."""
    bends = slopes - torch.cat([slopes[:, 1:], torch.zeros_like(slopes[:, :1])], dim=1)
    first, *others = bends.split(1, dim=1)
    values = levels.clamp(max=KNOTS[1]) * first
    for knot, bend in zip(KNOTS[2:], others):
        values = values.addcmul_(levels.clamp(max=knot), bend)
    return values


def slopes_from(logits: Tensor) -> Tensor:
    """At 0, the curve is straight up to 0.85, and then rolls off."""
    widths = constant([after - before for before, after in pairwise(KNOTS)], logits).view(-1, 1, 1)
    slopes = constant([1] * (len(KNOTS) - 4) + [0.55, 0.15, 0.03], logits).view(-1, 1, 1) * logits.exp()
    return slopes / (slopes * widths).sum(1, keepdim=True)
