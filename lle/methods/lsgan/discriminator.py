"""The discriminator (section 3.2): a convolutional encoder, then a Transformer."""

import torch
from torch import Tensor, nn

from lle.methods.lsgan.attention import MBCMHSA
from lle.methods.lsgan.layers import upsample

WIDTHS = (32, 64, 96, 128)
TOKEN_WIDTH = 128


class Discriminator(nn.Module):
    """Scores each 32x32 patch. `plain` leaves out all attention, for the ablation's CNN discriminator."""

    def __init__(self, kernel: int = 5, plain: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for depth, (inputs, width) in enumerate(zip((3, *WIDTHS), WIDTHS)):
            conv = nn.Conv2d(inputs, width, kernel, padding=kernel // 2, bias=False)
            layers += [conv, nn.BatchNorm2d(width), nn.MaxPool2d(2), nn.ReLU()]
            if not plain and depth < len(WIDTHS) - 1:
                layers.append(MBCMHSA(width, patch=8 >> depth, window=8))
        self.encoder = nn.Sequential(*layers)
        self.patch_embedding = nn.Conv2d(WIDTHS[-1], TOKEN_WIDTH, 2, stride=2)
        self.transformer = None if plain else Transformer()
        self.head = nn.Sequential(
            nn.LayerNorm(TOKEN_WIDTH), nn.Linear(TOKEN_WIDTH, TOKEN_WIDTH), nn.LeakyReLU(0.2), nn.Linear(TOKEN_WIDTH, 1)
        )

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patch_embedding(self.encoder(2 * image - 1))
        return self.head(self.transformer(patches) if self.transformer else _tokens(patches)).float()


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
