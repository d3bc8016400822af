"""The generator: a U-Net guided by the Attention Map Network, behind a tone path in all but the paper's shape."""

from typing import Any, Self, cast

import torch
from torch import Tensor

from lle.base.pixels import Pixels
from lle.base.stored import from_data, to_data
from lle.methods.lsgan import safeguards
from lle.methods.lsgan.attention_map import AttentionMapNetwork
from lle.methods.lsgan.backbone import Backbone
from lle.methods.lsgan.curve_guide import CurveGuide
from lle.methods.lsgan.finishing_guide import FinishingGuide
from lle.methods.lsgan.light_attention_map import LightAttentionMapNetwork
from lle.methods.lsgan.settings import GeneratorSettings
from lle.methods.lsgan.slim_backbone import SlimBackbone
from lle.methods.lsgan.thumbnail import summary_of
from lle.runtime.network import Maps, Network
from lle.runtime.tensors import averaging, full_precision, part_of
from lle.runtime.tiling import Core

TonePath = CurveGuide | FinishingGuide


class Generator(Network):
    name = "lsgan"
    cpu_tile_pixels = 880 * 880

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings = settings
        self.has_curve = self.takes_strength = self.takes_denoise = settings.curve != "none"
        self.guide: AttentionMapNetwork | LightAttentionMapNetwork | FinishingGuide | None
        self.backbone: Backbone | SlimBackbone
        if settings.is_slim:
            self.backbone = SlimBackbone(settings)
            self.guide = FinishingGuide(settings, self.backbone.gate_widths)
        else:
            plain = AttentionMapNetwork if settings.as_published else LightAttentionMapNetwork
            kind = CurveGuide if self.has_curve else plain
            self.guide = kind(settings) if settings.attention_map else None
            self.backbone = Backbone(settings)
        self.geometry, self.thumbnail_side = self.backbone.geometry, (self.guide or LightAttentionMapNetwork).side

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        return cls(from_data(GeneratorSettings, settings))

    def stored_settings(self) -> dict[str, Any]:
        return to_data(self.settings)

    @property
    def tone(self) -> TonePath:
        return cast(TonePath, self.guide)

    def summarise(self, rgb: Pixels) -> Pixels:
        return summary_of(rgb, self.thumbnail_side, with_points=self.settings.is_slim)

    def summarise_tensor(self, image: Tensor) -> Tensor:
        side, (height, width) = self.thumbnail_side, image.shape[2:]
        small = averaging(height, side, image) @ image @ averaging(width, side, image).T
        if not self.settings.is_slim:
            return small
        rows, columns = (torch.arange(side, device=image.device) * length // side for length in (height, width))
        return torch.cat([small, image.index_select(2, rows).index_select(3, columns).amax(1, True)], dim=1)

    def analyse(self, summary: Tensor) -> Maps:
        if self.has_curve:
            return self.tone.analyse(summary)
        return self.guide(summary) if self.guide else {}

    def expose(self, guide: Maps, summary: Tensor, strength: float | Tensor) -> Maps:
        return self.tone.expose(guide, summary, strength) if self.has_curve else guide

    def changes_nothing(self, guide: Maps) -> bool:
        return self.has_curve and guide["amount"].item() == 0

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        if not self.has_curve:
            return (self.backbone(tile, guide.get("gates"), region) + 1) / 2
        lifted = self.tone.lift(tile, guide, region)
        if "denoise" not in guide:
            return lifted
        return _corrected(lifted, self.backbone.correction(lifted, tile, guide["gates"], region), guide)

    def render_core(self, tile: Tensor, guide: Maps, region: Tensor, core: Core) -> Tensor:
        if not (self.settings.is_slim and "denoise" in guide):
            return super().render_core(tile, guide, region, core)
        near, core = self.geometry.near(core, tile.shape[2:])
        return self.restored(tile, self.tone.lift(tile, guide, region), guide, region, near)[..., *core]

    def restored(self, tile: Tensor, lifted: Tensor, guide: Maps, region: Tensor, near: Core) -> Tensor:
        """The part `near`. In the slim shape, the rest of the tile serves only the filter for blotches."""
        correction = cast(SlimBackbone, self.backbone).correction(lifted, tile, guide["gates"], region, near)
        return _corrected(part_of(lifted, near), correction, guide)


def _corrected(lifted: Tensor, correction: Tensor, guide: Maps) -> Tensor:
    identity = torch.eye(3, device=lifted.device)[None, ..., None]
    mixing = (safeguards.keep_grey(identity, guide["colour"]) * guide["denoise"])[..., 0]
    with full_precision(lifted):
        return (mixing @ correction.float().flatten(2)).view(correction.shape).add_(lifted)
