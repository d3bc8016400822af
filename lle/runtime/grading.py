"""A network's result with the user's controls on top, in one pass. Enhancing and exporting share it."""

from functools import lru_cache

import torch
from torch import Tensor

from lle.runtime.controls import SRGB_OFFSET, Controls
from lle.runtime.network import Maps


def controlled(guide: Maps, grade: Maps, controls: Controls) -> Maps:
    """An exposed guide with what `graded` needs. What is left out of it costs no time."""
    return {name: value for name, value in (guide | grade).items() if name != "denoise" or controls.denoise != 0}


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


@lru_cache(maxsize=8)
def grade_of(controls: Controls, takes_strength: bool, device: torch.device) -> Maps:
    values = {
        "blend": None if takes_strength or controls.strength == 1 else controls.strength,
        "denoise": None if controls.denoise is None else [[[[controls.denoise]]]],
        "exposure_gains": controls.exposure_gains(),
        "tone_gains": controls.tone_gains(),
        "mixing": controls.mixing(),
    }
    return {name: torch.tensor(value, device=device) for name, value in values.items() if value is not None}
