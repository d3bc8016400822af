"""The tone path of the `slim` shape: a photographer's adjustments, in the order in which they apply.

| In the guide | Adjustment |
|---|---|
| `black` | The level of each channel that becomes black |
| `balance` | White balance, as a gain for each channel's shadows |
| `gain` | Exposure |
| `peak_share` | How far a pixel's level is its largest channel, not its mean |
| `shadows` | A map of further gain, for what is still dark after the exposure |
| `curve` | The coefficients of a rising polynomial, which follows a soft shoulder |
| `highlights` | The share of the input that is kept, which is the least contrast that a lamp keeps |
| `saturation` | At black and at white |
"""

import math

import torch
from torch import Tensor

from lle.runtime.network import Maps
from lle.runtime.tensors import constant, cover

DEGREE = 7
SHADOW_END = 0.7  # an exposed level above this is no shadow, so a lift ends where the sky begins
MOST_SHADOWS = 3.0  # from 4, levels would change their order
TINY = 1e-4
NEUTRAL = {"black": 0.0, "balance": 1.0, "highlights": 1.0, "saturation": 1.0}  # with these, nothing changes
RISES_TO_POWERS = [
    math.comb(DEGREE, power) * math.comb(power - 1, rise) * (-1) ** (power - 1 + rise)
    for power in range(1, DEGREE + 1)
    for rise in range(DEGREE)
]


def finish(image: Tensor, guide: Maps, region: Tensor) -> Tensor:
    """The curve scales a pixel as a whole, so hues are kept and a lamp does not pale.

    Values under black stay negative, so that noise keeps its mean.
    """
    colour = _balanced(image, guide["black"], guide["balance"])
    red, green, blue = colour.split(1, dim=1)
    mean = (red + green).add_(blue).mul_(1 / 3)
    peak = torch.maximum(torch.maximum(red, green), blue)
    level = torch.addcmul(mean, peak - mean, guide["peak_share"]).clamp(min=TINY)

    exposed = level * guide["gain"]
    in_shadow = torch.rsub(exposed, 1, alpha=1 / SHADOW_END).relu_() ** 3
    exposed = torch.addcmul(exposed, exposed * in_shadow, cover(guide["shadows"], region, image))
    curve = guide["curve"] * (1 - guide["highlights"]) / _curve(guide["gain"], guide["curve"])  # white stays white
    gain = (_curve(exposed, curve) / level).add_(guide["highlights"])

    at_black, at_white = guide["saturation"].split(1, dim=1)
    vividness = torch.addcmul(at_black, gain * level, at_white - at_black).mul_(gain)
    return (colour * vividness).addcmul_(gain - vividness, mean)


def faded(guide: Maps, amount: Tensor) -> Maps:
    """With `amount` of its effect."""
    return guide | {name: neutral + amount * (guide[name] - neutral) for name, neutral in NEUTRAL.items()}


def _balanced(image: Tensor, black: Tensor, balance: Tensor) -> Tensor:
    """(image - black) times a slope that eases towards white, so that paper and blown lamps take no tint."""
    slope, easing = balance / (1 - black), (1 - balance) / (1 - black)
    return torch.addcmul(-black * slope, image, torch.addcmul(slope - black * easing, image, easing))


def _curve(levels: Tensor, coefficients: Tensor) -> Tensor:
    eased = (2 * levels).sigmoid_().mul(2).sub_(1)  # tanh, which takes three times as long
    *others, values = coefficients.split(1, dim=1)
    for coefficient in reversed(others):
        values = torch.addcmul(coefficient, values, eased)
    return values * eased


def curve_from(logits: Tensor) -> Tensor:
    """Bernstein's polynomial through rising heights, as coefficients of the powers from 1. 0 is near straight."""
    rises = logits.exp() * constant([1] * (DEGREE - 3) + [1.2, 1.6, 1.2], logits).view(-1, 1, 1)
    matrix = constant(RISES_TO_POWERS, logits).view(DEGREE, DEGREE)
    return (matrix @ (rises / rises.sum(1, keepdim=True))[..., 0])[..., None]
