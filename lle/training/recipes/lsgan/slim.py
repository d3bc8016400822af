"""How the `slim` shape learns. Its U-Net is judged on noise alone, since errors of tone would drown that gradient."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.pixels import rolled_off
from lle.base.stored import stored
from lle.methods.lsgan.curve import mean_of
from lle.methods.lsgan.finishing_guide import FinishingGuide
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.layers import nudged, pooled
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision, grey, whole
from lle.training.plan import Batch, Loss, Terms
from lle.training.recipes.lsgan.forward import Forward, Jobs
from lle.training.recipes.terms import total_variation

HARM = 3.5  # of lifting a good photo, against leaving a dim one
CLEAR_LIFT = 0.1  # of the mean; a smaller one teaches nothing about the verdict
MILD = 0.1  # the mean of a picture whose level says nothing about the scene's
SHIFTED = 6  # pictures of each batch
HIGHLIGHT, AREA = 0.86, 2  # a glint may be white, and an area of so many cells may not
DARKEST, DARK = 30, 0.16  # cells of 1,024; a level
LAMP, LAMP_CONTRAST, LAMP_PEAK_SHARE = 0.6, 0.35, 0.9
LIT = 0.3
CELL = 8  # pixels over which noise averages out


class _BehindTheLabel(Forward):
    @cached_property
    def lifted(self) -> Tensor:
        with full_precision(self.batch.dark):
            dark, label = (F.avg_pool2d(each, CELL) for each in (self.batch.dark, self.batch.bright))
            return rolled_off(self.batch.dark, _gain_towards(label, dark))

    @cached_property
    def gates(self) -> Tensor | None:
        return None

    @cached_property
    def output(self) -> Tensor:
        return self.lifted + self.generator.backbone.correction(
            self.lifted, self.batch.dark, self.gates, self.batch.region
        )

    @cached_property
    def reference(self) -> Tensor:
        """The clean side is the one to fit: a curve that was fitted to the noisy one would flatten its blotches."""
        return in_tone_of(self.lifted, self.batch.bright) if self.paired else self.lifted


@dataclass(frozen=True)
class AtTheLabelsTone(Jobs):
    """The U-Net alone, behind a plain curve that gives each channel the label's mean."""

    stored_as = "at-label-tone"
    forward = _BehindTheLabel


class _BehindItsTonePath(_BehindTheLabel):
    @cached_property
    def maps(self) -> Maps:
        thumbnail = self.batch.summary[:, :3]
        return FinishingGuide.in_full(self.generator.tone(thumbnail), thumbnail)

    @cached_property
    def lifted(self) -> Tensor:
        return self.generator.tone.lift(self.batch.dark, self.maps, self.batch.region).detach()

    @cached_property
    def gates(self) -> Tensor:
        return self.maps["gates"]

    @cached_property
    def reference(self) -> Tensor:
        if self.batch.quiet is None:
            return super().reference
        return self.generator.tone.lift(self.batch.quiet, self.maps, self.batch.region).detach().clamp(0, 1)


@dataclass(frozen=True)
class AtItsOwnTone(Jobs):
    """The U-Net and its gates, behind the tone path."""

    stored_as = "at-own-tone"
    forward = _BehindItsTonePath


@dataclass(frozen=True)
class Finishing(Loss):
    """The tone path, on thumbnails. Each number is the weight of one term."""

    stored_as = "finishing"
    replayable = True

    verdict: float = stored("verdict", 0.06)  # whether the picture needs a lift at all
    brightness: float = stored("brightness", 0.4)  # L1 of the mean, which the one-sided terms would pull down
    shadows: float = stored("shadows", 0.6)  # L1 of square roots
    colour: float = stored("colour", 1)  # L1 of chroma, and of its mean size, which doubt would otherwise shrink
    blacks: float = stored("blacks", 0.3)  # L1 of the darkest levels
    fog: float = stored("fog", 3)  # what is dark in the label, and lighter in the result
    highlights: float = stored("highlights", 3.5)  # new white, and lamps that lose their contrast
    steadiness: float = stored("steadiness", 1)  # of the brightness, when framing or exposure changes
    smoothness: float = stored("smoothness", 0.0005)  # of the map

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        tone, dark, label = cast(Generator, parts["network"]).tone, batch.summary, batch.bright_summary
        shifted = nudged(dark[:SHIFTED])
        is_mild = (mean_of(dark) > MILD) & (mean_of(label) > (1 + 3 * CLEAR_LIFT) * mean_of(dark))
        dimming = torch.where(is_mild[:SHIFTED], 0.6, 1.0)
        shifted = shifted * dimming
        views, count = torch.cat([dark, shifted]), len(dark)
        both = FinishingGuide.in_full(tone(views), views)
        outputs = tone.lift(torch.cat([batch.dark, batch.dark[:SHIFTED] * dimming]), both, whole(dark))
        dark, label, outputs = (pooled(each, 2) for each in (batch.dark, batch.bright, outputs))  # less noisy
        guide, output = {name: value[:count] for name, value in both.items()}, outputs[:count]
        with full_precision(dark):
            lift = mean_of(label) / (mean_of(dark) + 1e-4) - 1
            needs_lift, is_clear = (lift > CLEAR_LIFT).float(), ((lift > CLEAR_LIFT) | (lift.abs() < 1e-2)).float()
            is_clear = is_clear * (1 + (HARM - 1) * (1 - needs_lift))
            weight = 0.25 + 0.75 * needs_lift  # where the verdict errs, the lift should at least be mild

            def mean(errors: Tensor) -> Tensor:
                return (weight * mean_of(errors)).mean()

            light, wanted = grey(output), grey(label)
            own_chroma, wanted_chroma = output - light, label - wanted
            darkest = [each.flatten(2).topk(DARKEST, largest=False).values[..., None] for each in (light, wanted)]
            # Only a very dark input may have all of its label's white: it holds no highlight that could be lost.
            allowed = torch.where(grey(dark) < LIT, wanted, grey(dark)).clamp(min=HIGHLIGHT)
            newly_white = F.avg_pool2d(light - allowed, AREA)
            has_lamp = (dark.amax((1, 2, 3), keepdim=True) > LAMP) & (mean_of(dark) < 0.16)
            lamp_harm = F.relu(LAMP_CONTRAST - guide["highlights"]) + 0.3 * F.relu(
                LAMP_PEAK_SHARE - guide["peak_share"]
            )
            return {
                "pixel": mean((output - label).abs()),
                "verdict": self.verdict
                * (is_clear * F.binary_cross_entropy_with_logits(guide["odds"], needs_lift, reduction="none")).mean(),
                "brightness": self.brightness * mean(mean_of(output - label).abs()),
                "shadows": self.shadows * mean(((light.clamp(min=0) + 0.01).sqrt() - (wanted + 0.01).sqrt()).abs()),
                "colour": self.colour
                * mean(
                    (own_chroma - wanted_chroma).abs()
                    + (mean_of(own_chroma.abs()) - mean_of(wanted_chroma.abs())).abs()
                ),
                "blacks": self.blacks * mean((darkest[0] - darkest[1]).abs()),
                "fog": self.fog * mean((wanted < DARK) * (mean_of(dark) > MILD) * F.relu(light - wanted)),
                "highlights": self.highlights * (mean(F.relu(newly_white)) + 0.03 * mean(has_lamp * lamp_harm)),
                "steadiness": self.steadiness * mean_of(outputs[count:] - output[:SHIFTED]).abs().mean(),
                "smoothness": self.smoothness * total_variation(guide["shadows"]).mean(),
            }


@torch.no_grad()
def in_tone_of(model: Tensor, picture: Tensor) -> Tensor:
    """`picture` through one smooth curve for each channel: a gain that rolls off, and then a parabola."""
    with full_precision(picture):
        own, wanted = (F.avg_pool2d(each, CELL) for each in (picture, model))
        gain = _gain_towards(wanted, own)
        own, wanted = rolled_off(own, gain).flatten(2), wanted.flatten(2)
        # Three polynomials that are orthogonal on this picture. Where it is flat, the ridge keeps the plain gain.
        mean = own.mean(2, keepdim=True)
        line, rest = own - mean, wanted - own

        def share(values: Tensor, basis: Tensor, ridge: float) -> Tensor:
            return (values * basis).mean(2, keepdim=True) / (basis.square().mean(2, keepdim=True) + ridge)

        spread, skew = line.square().mean(2, keepdim=True), share(line.square(), line, 1e-8)
        slope, bend = share(rest, line, 1e-3), share(rest, line.square() - spread - skew * line, 2e-4)
        offset = rest.mean(2, keepdim=True) + mean - bend * spread
        levels = rolled_off(picture, gain).flatten(2) - mean
        return torch.addcmul(offset, levels, torch.addcmul(1 + slope - bend * skew, levels, bend)).view(picture.shape)


def _gain_towards(model: Tensor, picture: Tensor) -> Tensor:
    goal = model.mean((2, 3), keepdim=True).clamp(min=0) + 1e-3
    gain = torch.ones_like(goal)
    for _ in range(6):
        gain = (gain * goal / (rolled_off(picture, gain).mean((2, 3), keepdim=True) + 1e-3)).clamp(0.25, 40)
    return gain
