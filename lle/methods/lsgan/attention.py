"""Multi-Branch Convolutional Multi-Head Self-Attention (section 3.1.3)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.layers import upsample, zeroed

BRANCH_WIDTHS = {3: 16, 5: 12, 7: 8, 11: 4, 13: 4}  # the larger the kernel, the fewer the channels
HEADS, HEAD_WIDTH = 2, 8


def window_attention(qkv: Tensor, window: int | None) -> Tensor:
    """Equation 2, over everything or within square windows, whose cost is linear in the picture's area."""
    batch, _, height, width = qkv.shape
    tall, wide = window or height, window or width
    rows, columns = (height + tall - 1) // tall, (width + wide - 1) // wide
    qkv = F.pad(qkv, (0, columns * wide - width, 0, rows * tall - height), mode="replicate")
    split = qkv.reshape(batch, 3, HEADS, HEAD_WIDTH, rows, tall, columns, wide)
    tokens = split.permute(1, 0, 4, 6, 2, 5, 7, 3).reshape(3, -1, HEADS, tall * wide, HEAD_WIDTH)
    query, key, value = tokens.contiguous().unbind()
    mixed = F.scaled_dot_product_attention(query, key, value)
    windows = mixed.reshape(batch, rows, columns, HEADS, tall, wide, HEAD_WIDTH)
    joined = windows.permute(0, 3, 6, 1, 4, 2, 5).reshape(batch, HEADS * HEAD_WIDTH, rows * tall, columns * wide)
    return joined.narrow(2, 0, height).narrow(3, 0, width)  # torch 2.10 cannot export this as a slice


class Branch(nn.Module):
    """One kernel size. Attention reads patches of `patch` cells a side, and its map is added to every channel."""

    def __init__(self, channels: int, kernel: int, patch: int, window: int | None) -> None:
        super().__init__()
        self.patch, self.window, self.conv = patch, window, _wide_conv(channels, kernel)
        self.qkv = nn.Conv2d(BRANCH_WIDTHS[kernel], 3, 1)  # equation 1
        self.embedding = nn.Conv2d(3 * patch**2, 3 * HEADS * HEAD_WIDTH, 1, groups=3)
        self.project = nn.Conv2d(HEADS * HEAD_WIDTH, patch**2, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        height, width = features.shape[2:]
        qkv = F.pad(self.qkv(features), (0, -width % self.patch, 0, -height % self.patch))
        tokens = self.embedding(F.pixel_unshuffle(qkv, self.patch))
        weights = F.pixel_shuffle(self.project(window_attention(tokens, self.window)), self.patch)
        return features + weights.narrow(2, 0, height).narrow(3, 0, width)


class MBCMHSA(nn.Module):
    """As the paper describes it. With a `window`, attention covers squares of so many patches."""

    def __init__(self, channels: int, patch: int, kernel: int, window: int | None = None) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(channels, size, patch, window) for size in BRANCH_WIDTHS)
        self.fuse = nn.Sequential(
            # The branches differ in width. This is the same as a convolution of each, and then their sum.
            nn.Conv2d(sum(BRANCH_WIDTHS.values()), channels, kernel, padding=kernel // 2),
            nn.LeakyReLU(0.2),
            nn.Conv2d(channels, channels, kernel, padding=kernel // 2),
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.fuse(torch.cat([branch(features) for branch in self.branches], dim=1))


class PoolingBranch(nn.Module):
    """Its tokens are the means of the patches, with all their channels, in windows of `window` patches."""

    def __init__(self, channels: int, kernel: int, patch: int, window: int) -> None:
        super().__init__()
        self.patch, self.window, self.conv = patch, window, _wide_conv(channels, kernel)
        self.qkv = nn.Conv2d(BRANCH_WIDTHS[kernel], 3 * HEADS * HEAD_WIDTH, 1)
        self.project = nn.Conv2d(HEADS * HEAD_WIDTH, BRANCH_WIDTHS[kernel], 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        if self.patch == 1:
            return features + self._attend(features)
        return features + upsample(self._attend(F.avg_pool2d(features, self.patch)), features)

    def _attend(self, patches: Tensor) -> Tensor:
        return self.project(window_attention(self.qkv(patches), self.window))


class ResidualMBCMHSA(nn.Module):
    """The lighter form that the `slim` and `compact` shapes have. It starts by changing nothing."""

    def __init__(self, channels: int, patch: int, window: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(PoolingBranch(channels, kernel, patch, window) for kernel in BRANCH_WIDTHS)
        self.fuse = nn.Sequential(
            nn.Conv2d(sum(BRANCH_WIDTHS.values()), channels, 1),
            nn.LeakyReLU(0.2),
            zeroed(nn.Conv2d(channels, channels, 1)),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.fuse(torch.cat([branch(features) for branch in self.branches], dim=1))


def _wide_conv(channels: int, kernel: int) -> nn.Sequential:
    """Without the BatchNorm, the wide kernels' outputs grow until they overflow float16."""
    width = BRANCH_WIDTHS[kernel]
    return nn.Sequential(nn.Conv2d(channels, width, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(width))
