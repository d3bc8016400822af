"""A network's result with the user's controls on top, in one pass. Enhancing and exporting share it."""

import torch
from torch import Tensor

from lle.runtime.controls import SRGB_OFFSET
from lle.runtime.network import Maps


def graded(image: Tensor, rendered: Tensor, guide: Maps) -> Tensor:
    """In 0..1."""
    result = rendered.float().clamp(0, 1).contiguous()
    if "blend" in guide:
        result = torch.lerp(image, result, guide["blend"]).clamp_(0, 1)
    if "exposure_gains" in guide:
        result = result.mul_(_looked_up(guide["exposure_gains"], result)).clamp_(0, 1)
    if "tone_gains" in guide:
        red, green, blue = result.split(1, dim=1)
        gains = _looked_up(guide["tone_gains"], torch.maximum(torch.maximum(red, green), blue))
        result = result.add_(SRGB_OFFSET).mul_(gains).sub_(SRGB_OFFSET).clamp_(0, 1)
    if "mixing" in guide:
        result = (guide["mixing"] @ result.flatten(2)).view(result.shape).clamp_(0, 1)
    return result


def _looked_up(table: Tensor, levels: Tensor) -> Tensor:
    steps = (levels * (len(table) - 1)).add_(0.5).int().clamp_(0, len(table) - 1)
    return table.index_select(0, steps.flatten()).view(steps.shape)
