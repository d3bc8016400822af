"""The Attention Map Network of the `slim` shape. From a thumbnail, it sets the adjustments and the U-Net's gates."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan import safeguards
from lle.methods.lsgan.attention import ResidualMBCMHSA
from lle.methods.lsgan.curve import mean_of
from lle.methods.lsgan.finishing import DEGREE, MOST_SHADOWS, curve_from, faded, finish
from lle.methods.lsgan.layers import box_blur, nudged, open_gate, zeroed
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision, whole

QUANTILES = (0.004, 0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 0.999)
STATISTICS = 8 * len(QUANTILES) + 1
WIDTH, DEEP, HIDDEN = 32, 64, 256
HEADS = (1, 1, DEGREE, 2, 3, 3, 1, 2, 1, 1)
USUAL_LEVEL = 0.55  # of a finished photo
DOUBT = 0.4  # on either side of even odds, in logits, the effect fades in
DIM, DARK, DARK_ODDS = 0.3, 0.2, 1.5  # as its mean falls, a picture gets the benefit of the doubt
LEAST_LIFT = 0.03  # of the mean; up to it, too


class FinishingGuide(nn.Module):
    side = 64

    def __init__(self, settings: GeneratorSettings, gate_widths: list[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(_halving(4, 16, kernel=4), _halving(16, WIDTH), _halving(WIDTH, WIDTH))
        self.attention = ResidualMBCMHSA(WIDTH, patch=2, window=4) if settings.map_attention else nn.Identity()
        self.deep = nn.Sequential(_halving(WIDTH, DEEP), _halving(DEEP, DEEP))
        self.judge = nn.Sequential(
            nn.Conv2d(2 * WIDTH + DEEP + STATISTICS, HIDDEN, 1), nn.SiLU(), nn.Conv2d(HIDDEN, HIDDEN, 1), nn.SiLU()
        )
        self.adjustments = zeroed(nn.Conv2d(HIDDEN, sum(HEADS), 1))
        self.context = nn.Conv2d(HIDDEN, WIDTH, 1)
        # Without the BatchNorm, every unit dies early in training, and the maps come out flat.
        self.merge = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1, padding_mode="replicate", bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.SiLU(),
        )
        self.shadows = zeroed(nn.Conv2d(WIDTH, 1, 1))
        self.gates = open_gate(WIDTH, sum(gate_widths))

    def forward(self, thumbnail: Tensor) -> Maps:
        """It sees the picture at a usual level, so that what it learns holds at any exposure."""
        with full_precision(thumbnail):
            level = _level(thumbnail)
            scaled = thumbnail * (USUAL_LEVEL / level)
            view = torch.cat([scaled.clamp(0, 2) * 2 - 1, _log(scaled.mean(1, keepdim=True), 0.02) + 1], dim=1)
            view = box_blur(view, 3)  # or the exposure would depend on how detail falls on the strides
            statistics, floor = _statistics(F.avg_pool2d(thumbnail, 2), level)
        features = self.attention(self.stem(view.contiguous(memory_format=torch.channels_last)))
        deep = self.deep(features).mean((2, 3), keepdim=True)
        overall = torch.cat([features.mean((2, 3), keepdim=True), features.std((2, 3), keepdim=True), deep], dim=1)
        with full_precision(thumbnail):
            judged = self.judge(torch.cat([overall.float(), statistics], dim=1))
            heads = self.adjustments(judged).split(HEADS, dim=1)
            odds, exposure, curve, hazes, black, balance, highlights, saturation, shadows, peak_share = heads
            merged = self.merge(features.float() + self.context(judged))
            haze, veil = torch.sigmoid(2 * hazes - 1).split(1, dim=1)
            neutral = floor.amin(1, keepdim=True)
            return {
                "odds": 2 * odds,  # that the picture needs a lift, in logits
                "exposure": exposure,  # in natural logarithms, from the gain that gives the usual level
                "black": haze * neutral + veil * (floor - neutral) + 0.06 * level * torch.sigmoid(2 * black - 2),
                "balance": torch.exp(0.3 * torch.tanh(balance - balance.mean(1, keepdim=True))),
                "shadows": MOST_SHADOWS * torch.sigmoid(2 * (0.5 * self.shadows(merged) + shadows) - 2.5),
                "peak_share": 0.3 + 0.7 * torch.sigmoid(3 * peak_share),
                "curve": curve_from(2 * torch.tanh(curve)),
                "highlights": 0.03 + 0.6 * torch.sigmoid(2 * highlights - 2),
                "saturation": torch.exp(0.9 * torch.tanh(saturation)),
                "gates": F.relu(self.gates(merged)),
            }

    def analyse(self, summary: Tensor) -> Maps:
        """The mean over two views that fall differently on the strides, so that a small move changes less."""
        with full_precision(summary):
            border = safeguards.Border.plain(summary)
            content = border.sharp_content(summary[:, :3])
        both = {name: value.chunk(2) for name, value in self(torch.cat([content, nudged(content.flip(3))])).items()}
        guide = {name: torch.lerp(own, mirrored.flip(3), 0.5) for name, (own, mirrored) in both.items()}
        return guide | {"content": content, "border": torch.stack([*border.rows, *border.columns])}

    def expose(self, guide: Maps, summary: Tensor, strength: float | Tensor) -> Maps:
        guide = dict(guide)
        content, (top, bottom, left, right) = guide.pop("content"), guide.pop("border").unbind()
        with full_precision(summary):
            border, colour = safeguards.Border((top, bottom), (left, right)), safeguards.has_colour(summary[:, :3])
            strength = strength * torch.ones_like(colour)
            guide = self.in_full(
                guide | {name: safeguards.keep_grey(guide[name], colour) for name in ("black", "balance")}, content
            )
            guide["gain"] = guide["gain"] * (0.3 + 0.7 * strength).clamp(min=1)
            current = mean_of(content)
            lift = (mean_of(finish(content, guide, whole(content))) - current) / (current + 1e-6)
            odds = guide["odds"] + DARK_ODDS * ((DIM - current) / (DIM - DARK)).clamp(0, 1)
            wanted = (0.5 + odds / (2 * DOUBT)).clamp(0, 1) * (lift / LEAST_LIFT).clamp(0, 1)
            wanted = wanted * (1 - safeguards.is_screenshot(summary)) * strength.clamp(max=1)
            amount = wanted * ((safeguards.MOST_GAIN * strength.clamp(min=1) - 1) / lift.clamp(min=1)).clamp(max=1)
            restored = border.restore(torch.cat([guide["shadows"], guide["gates"]], dim=1))
            maps = {"shadows": restored[:, :1], "gates": restored[:, 1:]}
            effect = {"amount": amount, "denoise": (3 * wanted).clamp(max=1), "colour": colour}
            return faded(guide, amount) | maps | effect

    @staticmethod
    def in_full(guide: Maps, thumbnail: Tensor) -> Maps:
        """The guide for this very picture, before any safeguard."""
        gain = (guide["exposure"].exp() * USUAL_LEVEL / _level(thumbnail)).clamp(min=0.7)
        return guide | {"gain": gain}

    def lift(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        with full_precision(tile):
            return finish(tile, guide, region)


def _halving(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU())


def _level(thumbnail: Tensor) -> Tensor:
    """The root mean square of the largest channel. Unlike a percentile, it moves smoothly with the framing."""
    return (mean_of(thumbnail.amax(1, keepdim=True).square()) + 1e-5).sqrt()


def _log(values: Tensor, offset: float) -> Tensor:
    return torch.log(values.clamp(min=0) + offset)


def _statistics(small: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
    """Quantiles of its levels and colours, each about -1 to 1, and each channel's darkest level."""
    peak = small.amax(1, keepdim=True)
    vividness = (peak - small.amin(1, keepdim=True)) / (peak + 0.1 * level)
    ordered = torch.cat([small, peak, vividness], dim=1).flatten(2).sort().values
    quantiles = torch.stack([ordered[..., int(share * ordered.shape[-1])] for share in QUANTILES], dim=-1)[..., None]
    colour, peak, vividness = quantiles.split([3, 1, 1], dim=1)
    logs = _log(colour / level, 0.03)
    grey = logs.mean(1, keepdim=True)
    parts = (
        grey + 0.6,
        4 * (logs - grey),
        4 * peak - 1.5,
        2 * (peak / level).clamp(max=3) - 2,
        _log(peak, 0.002) / 1.5 + 1.2,
        4 * vividness - 1.3,
        level.log() + 1.5,
    )
    return torch.cat([part.flatten(1) for part in parts], dim=1)[..., None, None], colour[:, :, :1].clamp(0.0, 0.25)
