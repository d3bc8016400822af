"""The generator: a U-Net guided by the Attention Map Network, after a tone curve in the `compact` shape."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from lle.gan import safeguards
from lle.gan.attention_map import AttentionMapNetwork
from lle.gan.backbone import Backbone, geometry_of
from lle.gan.curve import curve_logits, develop, from_logit, logit, mean_of, solve_exposure
from lle.gan.settings import GeneratorSettings
from lle.network import Guide, Network, constant, full_precision
from lle.pixels import Pixels
from lle.thumbnail import SIDE, thumbnail
from lle.tiling import Geometry

BRIGHTEST_GOAL = 0.92


class Generator(Network):
    name = "lsgan"
    cpu_tile_pixels = 1024 * 1024

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings = settings
        self.geometry = geometry_of(settings)
        self.guide = AttentionMapNetwork(settings) if settings.attention_map else None
        self.backbone: Backbone | None = Backbone(settings)
        self.has_curve = settings.curve != "none"
        self.metered = settings.curve == "metered"

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Generator":
        settings = settings | {"widths": tuple(settings["widths"])}
        return cls(GeneratorSettings(**settings))

    def stored_settings(self) -> dict[str, Any]:
        return asdict(self.settings)

    def keep_only_curve(self) -> None:
        """Become the `fast` method."""
        self.backbone, self.geometry, self.cpu_tile_pixels = None, Geometry(), 1 << 17

    @property
    def takes_strength(self) -> bool:
        return self.has_curve

    def summarise(self, rgb: Pixels) -> Pixels:
        return thumbnail(rgb)

    def maps(self, summary: Tensor) -> Guide:
        """The Attention Map Network's own output, before any safeguard."""
        return self.guide(summary) if self.guide else {}

    def analyse(self, summary: Tensor) -> Guide:
        if not self.has_curve:
            return self.maps(summary)
        letterbox = safeguards.Letterbox.of(summary)
        with full_precision(summary):
            content = letterbox.content(summary)
        guide = self.maps(content)
        with full_precision(summary):
            return guide | {"gates": letterbox.restore(guide["gates"].float())}

    def expose(self, guide: Guide, summary: Tensor, strength: float | Tensor) -> Guide:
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

    @staticmethod
    def target_brightness(guide: Guide, current: Tensor) -> Tensor:
        """The mean that the network asks for. It may be below `current`, which means: leave the picture."""
        start = logit(current)
        return from_logit(start + guide["share"] * (logit(guide["brightness"]) - start) + guide["extra"])

    def at_brightness(self, guide: Guide, summary: Tensor, goal: Tensor) -> Guide:
        """The guide with its curve shifted until the thumbnail's mean is `goal`."""
        logits = curve_logits(summary, guide["curve"], guide["black"], whole_thumbnail(summary))
        log_slope, shift = guide["curve"].chunk(2, dim=1)
        curve = torch.cat([log_slope, shift + solve_exposure(summary, logits, goal, self.metered)], dim=1)
        return guide | {"curve": curve, "amount": torch.ones_like(goal), "colour": torch.ones_like(goal)}

    def lift(self, tile: Tensor, guide: Guide, region: Tensor) -> Tensor:
        """The tone curve alone."""
        with full_precision(tile):
            logits = curve_logits(tile, guide["curve"], guide["black"], region)
            return develop(tile, logits, guide["amount"], self.metered)

    def render(self, tile: Tensor, guide: Guide, region: Tensor) -> Tensor:
        if self.backbone is None:
            return self.lift(tile, guide, region)
        if not self.has_curve:
            return (self.backbone(tile, guide.get("gates"), region) + 1) / 2
        lifted = self.lift(tile, guide, region)
        correction = self.backbone(torch.cat([lifted, tile], dim=1).sub_(0.5), guide["gates"], region)
        return torch.addcmul(lifted, safeguards.keep_grey(correction, guide["colour"]), guide["amount"])


def whole_thumbnail(summary: Tensor) -> Tensor:
    """The region of a thumbnail that is treated as a picture."""
    return constant((0, 0, SIDE, SIDE), summary)[None]
