"""Evening out colour blotches that are wider than the U-Net sees."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.layers import zeroed
from lle.runtime.tensors import part_of
from lle.runtime.tiling import Core

PATCH = 16  # pixels
TAPS, STEP = 7, 2  # in patches
REACH = PATCH * (TAPS // 2 * STEP + 1)
USUAL_SIZE = 3 / 255  # of a blotch, before the lift
FAR = 100.0  # a colour that is like no other


class BlotchFilter(nn.Module):
    """Each patch moves towards the colours around it that noise could explain, and towards grey if that is one."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.settings = nn.Sequential(nn.Conv2d(features + 2, 32, 1), nn.SiLU(), zeroed(nn.Conv2d(32, 4, 1)))

    def forward(self, colours: Tensor, level: Tensor, features: Tensor, part: Core | None) -> Tensor:
        """The change of each patch's colour. `level` is its brightness before the lift.

        With a `part`, the features and the result are of that alone.
        """
        light = colours.mean(1, keepdim=True)
        own = torch.cat([colours - light, light], dim=1)
        around = _neighbours(own)
        if part:
            light, level, own, around = (part_of(each, part) for each in (light, level, own, around))
        gain = (light.clamp(min=0) + 0.02) / (level + 0.004)
        inputs = torch.cat([features, gain.log() - 1, (level + 0.004).log() + 3], dim=1)
        hue_range, light_range, share, greyness = (2 * self.settings(inputs)).clamp(-6, 6).split(1, dim=1)
        gaps = around - own[:, :, None]
        spread, squares = USUAL_SIZE * gain * hue_range.exp(), gaps.square()
        unlike = squares[:, :3].sum(1) / spread**2 + squares[:, 3] / (0.2 * light_range.exp()) ** 2
        to_grey = 2 * greyness - own[:, :3].square().sum(1, keepdim=True) / spread**2
        weights = torch.cat([-unlike, to_grey], dim=1).softmax(1)
        change = (gaps[:, :3] * weights[:, None, :-1]).sum(2) - own[:, :3] * weights[:, -1:]
        return change * torch.sigmoid(share)


def _neighbours(patches: Tensor) -> Tensor:
    """N x C x TAPS² x H x W. As `unfold`, whose ONNX form is slow."""
    (height, width), starts = patches.shape[2:], range(0, TAPS * STEP, STEP)
    padded = F.pad(patches, (TAPS // 2 * STEP,) * 4, value=FAR)
    across = torch.stack([padded.narrow(3, start, width) for start in starts], dim=2)
    return torch.cat([across.narrow(3, start, height) for start in starts], dim=2)
