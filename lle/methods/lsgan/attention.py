"""Multi-Branch Convolutional Multi-Head Self-Attention (section 3.1.3)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.layers import upsample, zeroed

BRANCH_WIDTHS = {3: 16, 5: 12, 7: 8, 11: 4, 13: 4}  # the larger the kernel, the fewer the channels
HEADS, HEAD_WIDTH = 2, 8


def window_attention(qkv: Tensor, window: int) -> Tensor:
    """Equation 2 within square windows, so that the cost is linear in the picture's area."""
    batch, _, height, width = qkv.shape
    rows, columns = (height + window - 1) // window, (width + window - 1) // window
    qkv = F.pad(qkv, (0, columns * window - width, 0, rows * window - height), mode="replicate")
    split = qkv.reshape(batch, 3, HEADS, HEAD_WIDTH, rows, window, columns, window)
    tokens = split.permute(1, 0, 4, 6, 2, 5, 7, 3).reshape(3, -1, HEADS, window * window, HEAD_WIDTH)
    query, key, value = tokens.contiguous().unbind()
    mixed = F.scaled_dot_product_attention(query, key, value)
    windows = mixed.reshape(batch, rows, columns, HEADS, window, window, HEAD_WIDTH)
    joined = windows.permute(0, 3, 6, 1, 4, 2, 5).reshape(batch, HEADS * HEAD_WIDTH, rows * window, columns * window)
    return joined.narrow(2, 0, height).narrow(3, 0, width)  # torch 2.10 cannot export this as a slice


class Branch(nn.Module):
    """One kernel size. Attention reads patches of `patch` cells, in windows of `window` patches."""

    def __init__(self, channels: int, kernel: int, patch: int, window: int) -> None:
        super().__init__()
        width = BRANCH_WIDTHS[kernel]
        self.patch, self.window = patch, window
        # Without the BatchNorm, the wide kernels' outputs grow until they overflow float16.
        self.conv = nn.Sequential(
            nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(width)
        )
        self.qkv = nn.Conv2d(width, 3 * HEADS * HEAD_WIDTH, 1)  # equation 1
        self.project = nn.Conv2d(HEADS * HEAD_WIDTH, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        if self.patch == 1:
            return features + self._attend(features)
        return features + upsample(self._attend(F.avg_pool2d(features, self.patch)), features)

    def _attend(self, patches: Tensor) -> Tensor:
        return self.project(window_attention(self.qkv(patches), self.window))


class MBCMHSA(nn.Module):
    def __init__(self, channels: int, patch: int, window: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(channels, kernel, patch, window) for kernel in BRANCH_WIDTHS)
        self.fuse = nn.Sequential(
            nn.Conv2d(sum(BRANCH_WIDTHS.values()), channels, 1),  # the same as a 1x1 on each branch, then their sum
            nn.LeakyReLU(0.2),
            zeroed(nn.Conv2d(channels, channels, 1)),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.fuse(torch.cat([branch(features) for branch in self.branches], dim=1))
