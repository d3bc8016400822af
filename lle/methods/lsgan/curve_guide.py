"""The tone path of the `compact` shape: a curve for each channel, shifted until the picture has the wanted mean."""

import torch
from torch import Tensor

from lle.methods.lsgan import safeguards
from lle.methods.lsgan.curve import curve_logits, develop, from_logit, logit, mean_of, solve_exposure
from lle.methods.lsgan.light_attention_map import LightAttentionMapNetwork
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision, whole

BRIGHTEST_GOAL = 0.92


class CurveGuide(LightAttentionMapNetwork):
    @property
    def metered(self) -> bool:
        return self.settings.curve == "metered"

    def analyse(self, summary: Tensor) -> Maps:
        letterbox = safeguards.Border.letterbox(summary)
        with full_precision(summary):
            content = letterbox.content(summary)
        guide = self(content)
        with full_precision(summary):
            return guide | {"gates": letterbox.restore(guide["gates"].float())}

    def expose(self, guide: Maps, summary: Tensor, strength: float | Tensor) -> Maps:
        with full_precision(summary):
            letterbox, colour = safeguards.Border.letterbox(summary), safeguards.has_colour(summary)
            content = letterbox.content(summary)
            current = mean_of(content)
            goal = safeguards.limit_gain(self.target_brightness(guide, current), current)
            goal = torch.maximum((current + strength * (goal - current)).clamp(max=BRIGHTEST_GOAL), current)
            curve = torch.cat([safeguards.keep_grey(half, colour) for half in guide["curve"].chunk(2, dim=1)], dim=1)
            guide = self.at_brightness(guide | {"curve": curve}, content, goal)
            amount = safeguards.fade_in(goal, current)
            return guide | {
                "curve": letterbox.restore(guide["curve"]),
                "amount": amount,
                "denoise": amount,
                "colour": colour,
            }

    @staticmethod
    def target_brightness(guide: Maps, current: Tensor) -> Tensor:
        """The mean that the network asks for. It may be below `current`, which means: leave the picture."""
        start = logit(current)
        return from_logit(start + guide["share"] * (logit(guide["brightness"]) - start) + guide["extra"])

    def at_brightness(self, guide: Maps, summary: Tensor, goal: Tensor) -> Maps:
        """The guide with its curve shifted until the thumbnail's mean is `goal`."""
        logits = curve_logits(summary, guide["curve"], guide["black"], whole(summary))
        log_slope, shift = guide["curve"].chunk(2, dim=1)
        curve = torch.cat([log_slope, shift + solve_exposure(summary, logits, goal, self.metered)], dim=1)
        return guide | {"curve": curve} | dict.fromkeys(("amount", "denoise", "colour"), torch.ones_like(goal))

    def lift(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        with full_precision(tile):
            logits = curve_logits(tile, guide["curve"], guide["black"], region)
            return develop(tile, logits, guide["amount"], self.metered)
