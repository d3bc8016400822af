"""The discriminator (section 3.2): a convolutional encoder, then a Transformer."""

from functools import partial

import torch
from torch import Tensor, nn

from lle.methods.lsgan.attention import MBCMHSA, ResidualMBCMHSA
from lle.methods.lsgan.layers import upsample

WIDTHS, WIDTHS_OF_VERSION_1 = (16, 32, 48, 64), (32, 64, 96, 128)
TOKEN_WIDTH = 128


class Discriminator(nn.Module):
    """One score for each picture. `plain` leaves out all attention, for the ablation's CNN discriminator.

    Runs of format version 1 hold one that is not `as_published`: it scores each 32x32 patch.
    """

    def __init__(self, kernel: int = 5, plain: bool = False, as_published: bool = True) -> None:
        super().__init__()
        self.as_published, widths = as_published, WIDTHS if as_published else WIDTHS_OF_VERSION_1
        attention = partial(MBCMHSA, kernel=kernel) if as_published else partial(ResidualMBCMHSA, window=8)
        layers: list[nn.Module] = []
        for depth, (inputs, width) in enumerate(zip((3, *widths), widths)):
            conv = nn.Conv2d(inputs, width, kernel, padding=kernel // 2, bias=False)
            layers += [conv, nn.BatchNorm2d(width), nn.MaxPool2d(2), nn.ReLU()]
            if not plain and depth < len(widths) - 1:
                layers.append(attention(width, patch=8 >> depth))
        self.encoder = nn.Sequential(*layers)
        self.patch_embedding = nn.Conv2d(widths[-1], TOKEN_WIDTH, 2, stride=2)
        self.transformer = None if plain else Transformer()
        self.head = nn.Sequential(
            nn.LayerNorm(TOKEN_WIDTH), nn.Linear(TOKEN_WIDTH, TOKEN_WIDTH), nn.LeakyReLU(0.2), nn.Linear(TOKEN_WIDTH, 1)
        )

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patch_embedding(self.encoder(2 * image - 1))
        tokens = self.transformer(patches) if self.transformer else _tokens(patches)
        return self.head(tokens.mean(1) if self.as_published else tokens).float()


class Transformer(nn.Module):
    """A learned position embedding, stretched to any grid, and three layers with a residual around them."""

    def __init__(self) -> None:
        super().__init__()
        self.position = nn.Parameter(0.02 * torch.randn(1, TOKEN_WIDTH, 8, 8))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(TOKEN_WIDTH, 4, 2 * TOKEN_WIDTH, 0.0, batch_first=True, norm_first=True)
                for _ in range(3)
            )
        )

    def forward(self, patches: Tensor) -> Tensor:
        tokens = _tokens(patches + upsample(self.position, patches))
        return tokens + self.layers(tokens)


def _tokens(patches: Tensor) -> Tensor:
    return patches.flatten(2).transpose(1, 2)
