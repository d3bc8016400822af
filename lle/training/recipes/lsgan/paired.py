"""What labels teach: exposure on thumbnails, and restoration on crops."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from lle.base.stored import stored
from lle.methods.lsgan.curve import logit, mean_of
from lle.methods.lsgan.curve_guide import CurveGuide
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision, grey
from lle.training.plan import Terms
from lle.training.recipes.lsgan.forward import Forward, Job, Jobs
from lle.training.recipes.terms import (
    chroma,
    curvature,
    roughness,
    ssim,
    total_variation,
)

NEEDS_LIFT = 0.006  # a label less than this above its input means: leave the picture alone
HIGHLIGHT = 0.88
USUAL_MEAN, USUAL_DARK_MEAN = 0.45, 0.05


@dataclass(frozen=True)
class Exposure(Job):
    """The target brightness and the curve."""

    stored_as = "exposure"

    def __call__(self, forward: Forward) -> Terms:
        dark, label = forward.batch.summary, forward.batch.bright_summary
        maps = forward.maps
        with full_precision(dark):
            return {
                "exposure": _exposure_error(forward.curve, maps, mean_of(dark), mean_of(label)),
                "curve": _tone_error(forward.lifted_thumbnail, label),
            }


@dataclass(frozen=True)
class Levels(Job):
    """Without a tone path, only the attention maps can tell the U-Net how bright the scene is, and should be."""

    stored_as = "levels"

    def __call__(self, forward: Forward) -> Terms:
        return {"levels": F.l1_loss(forward.maps["gates"].float(), _telling_gates(forward))}


class _ToldTheLevels(Forward):
    @cached_property
    def maps(self) -> Maps:
        return {"gates": _telling_gates(self)} if self.generator.guide else {}


@dataclass(frozen=True)
class AtTheLabelsLevels(Jobs):
    """The U-Net alone, behind the maps that `Levels` asks for. So it learns to obey them, and not to guess."""

    stored_as = "at-label-levels"
    forward = _ToldTheLevels


def _telling_gates(forward: Forward) -> Tensor:
    """Each is 1 - grey plus or minus the label's level or the input's, so their mean is what the paper asks for."""
    dark, label = forward.batch.summary, forward.batch.bright_summary
    wanted, current = 3 * (mean_of(label) - USUAL_MEAN), (mean_of(dark) / USUAL_DARK_MEAN + 0.08).log() / 5
    offsets = torch.cat([wanted, -wanted, current, -current], dim=1)
    return (1 - grey(dark) + offsets.repeat(1, sum(forward.generator.settings.widths) // 4, 1, 1)).clamp(min=0)


@dataclass(frozen=True)
class Restoration(Job):
    """Each number is the weight of one term."""

    stored_as = "restoration"

    pixel: float = stored("pixel", 1)  # L1
    ssim: float = stored("ssim", 0.3)
    detail: float = stored("detail", 0)  # L1 of the differences between neighbours
    structure: float = stored("structure", 15)  # root mean square error of curvature
    texture: float = stored("texture", 1.5)  # L1 of local roughness, against the smearing that the others reward
    colour: float = stored("colour", 1)  # L1 of local colour, against blotches
    hue: float = stored("hue", 0)  # L1 of colour as a whole, which errors of brightness hide from the others
    highlights: float = stored("highlights", 5)  # how far the output rises into white

    def __call__(self, forward: Forward) -> Terms:
        output, label = forward.output, forward.reference
        error = output - label
        blotches = F.avg_pool2d(chroma(error), 4)
        return {
            "pixel": self.pixel * error.abs().mean(),
            "ssim": self.ssim * (1 - ssim(output, label)),
            **({"detail": self.detail * total_variation(error).mean()} if self.detail else {}),
            "structure": self.structure * (curvature(error).square().mean((1, 2, 3)) + 1e-8).sqrt().mean(),
            "texture": self.texture * F.l1_loss(roughness(output), roughness(label)),
            "colour": self.colour * (blotches - blotches.mean((2, 3), keepdim=True)).abs().mean(),
            **({"hue": self.hue * _hue_error(blotches)} if self.hue else {}),
            **({"highlights": self.highlights * _newly_white(output, forward.batch.dark)} if self.highlights else {}),
        }


def _hue_error(error: Tensor) -> Tensor:
    """Photos vary least from green to magenta, so a network learns that last unless it counts for more."""
    red, green, blue = error.unbind(1)
    return (red - blue).abs().mean() / 2 + 2 * green.abs().mean()


def _exposure_error(curve: CurveGuide, guide: Maps, current: Tensor, wanted: Tensor) -> Tensor:
    needs_lift = wanted > current + NEEDS_LIFT
    if curve.metered:
        # The convolutions can learn the training photos by heart; the meter must spot a good one without them.
        usual = torch.where(needs_lift, guide["brightness"], guide["brightness"].detach().clamp(min=0.4))
        guide = guide | {"brightness": usual}
    goal = curve.target_brightness(guide, current)
    in_logits = logit(goal) - logit(wanted)
    missed = (goal - wanted).abs() + 0.05 * in_logits.abs()
    return torch.where(needs_lift, missed, 0.4 * F.relu(in_logits + 0.04)).mean()


def _tone_error(lifted: Tensor, label: Tensor) -> Tensor:
    """L1, with more weight on fog in the blacks and on highlights that the label does not have."""
    in_shadows = F.l1_loss((lifted.clamp(min=0) + 0.01).sqrt(), (label + 0.01).sqrt())
    return 0.5 * F.l1_loss(lifted, label) + 0.4 * in_shadows + F.relu(lifted - label.clamp(min=HIGHLIGHT)).mean()


def _newly_white(output: Tensor, dark: Tensor) -> Tensor:
    """Whatever the label shows: a highlight that is a little dim can be mended later, and a blown one cannot."""
    return F.relu(output.mean(1) - dark.mean(1).clamp(min=HIGHLIGHT)).mean()
