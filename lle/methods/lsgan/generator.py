"""The generator: a U-Net guided by the Attention Map Network, after a tone curve in the `compact` shape."""

from typing import Any, Self

import torch
from torch import Tensor

from lle.base.pixels import Pixels
from lle.base.stored import from_data, to_data
from lle.methods.lsgan import safeguards
from lle.methods.lsgan.attention_map import AttentionMapNetwork
from lle.methods.lsgan.backbone import Backbone, geometry_of
from lle.methods.lsgan.curve import curve_logits, develop, from_logit, logit, mean_of, solve_exposure
from lle.methods.lsgan.settings import GeneratorSettings
from lle.methods.lsgan.thumbnail import SIDE, thumbnail
from lle.runtime.network import Maps, Network
from lle.runtime.tensors import constant, full_precision

BRIGHTEST_GOAL = 0.92


class Generator(Network):
    name = "lsgan"
    cpu_tile_pixels = 1024 * 1024

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings = settings
        self.geometry = geometry_of(settings)
        self.guide = AttentionMapNetwork(settings) if settings.attention_map else None
        self.backbone = Backbone(settings)
        self.has_curve = self.takes_strength = settings.curve != "none"
        self.metered = settings.curve == "metered"

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        return cls(from_data(GeneratorSettings, settings))

    def stored_settings(self) -> dict[str, Any]:
        return to_data(self.settings)

    def summarise(self, rgb: Pixels) -> Pixels:
        return thumbnail(rgb)

    def maps(self, summary: Tensor) -> Maps:
        """The Attention Map Network's own output, before any safeguard."""
        return self.guide(summary) if self.guide else {}

    def analyse(self, summary: Tensor) -> Maps:
        if not self.has_curve:
            return self.maps(summary)
        letterbox = safeguards.Letterbox.of(summary)
        with full_precision(summary):
            content = letterbox.content(summary)
        guide = self.maps(content)
        with full_precision(summary):
            return guide | {"gates": letterbox.restore(guide["gates"].float())}

    def expose(self, guide: Maps, summary: Tensor, strength: float | Tensor) -> Maps:
        if not self.has_curve:
            return guide
        with full_precision(summary):
            letterbox, colour = safeguards.Letterbox.of(summary), safeguards.has_colour(summary)
            content = letterbox.content(summary)
            current = mean_of(content)
            goal = safeguards.limit_gain(self.target_brightness(guide, current), current)
            goal = torch.maximum((current + strength * (goal - current)).clamp(max=BRIGHTEST_GOAL), current)
            curve = torch.cat([safeguards.keep_grey(half, colour) for half in guide["curve"].chunk(2, dim=1)], dim=1)
            guide = self.at_brightness(guide | {"curve": curve}, content, goal)
            amount = safeguards.fade_in(goal, current)
            return guide | {"curve": letterbox.restore(guide["curve"]), "amount": amount, "colour": colour}

    def changes_nothing(self, guide: Maps) -> bool:
        return self.has_curve and guide["amount"].item() == 0

    @staticmethod
    def target_brightness(guide: Maps, current: Tensor) -> Tensor:
        """The mean that the network asks for. It may be below `current`, which means: leave the picture."""
        start = logit(current)
        return from_logit(start + guide["share"] * (logit(guide["brightness"]) - start) + guide["extra"])

    def at_brightness(self, guide: Maps, summary: Tensor, goal: Tensor) -> Maps:
        """The guide with its curve shifted until the thumbnail's mean is `goal`."""
        logits = curve_logits(summary, guide["curve"], guide["black"], whole_thumbnail(summary))
        log_slope, shift = guide["curve"].chunk(2, dim=1)
        curve = torch.cat([log_slope, shift + solve_exposure(summary, logits, goal, self.metered)], dim=1)
        return guide | {"curve": curve, "amount": torch.ones_like(goal), "colour": torch.ones_like(goal)}

    def lift(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        """The tone curve alone."""
        with full_precision(tile):
            logits = curve_logits(tile, guide["curve"], guide["black"], region)
            return develop(tile, logits, guide["amount"], self.metered)

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        if not self.has_curve:
            return (self.backbone(tile, guide.get("gates"), region) + 1) / 2
        lifted = self.lift(tile, guide, region)
        correction = self.backbone(torch.cat([lifted, tile], dim=1).sub_(0.5), guide["gates"], region)
        return torch.addcmul(lifted, safeguards.keep_grey(correction, guide["colour"]), guide["amount"])


def whole_thumbnail(summary: Tensor) -> Tensor:
    """The region of a thumbnail that is treated as a picture."""
    return constant((0, 0, SIDE, SIDE), summary)[None]
