"""The objective of our generator: the paper's three losses (section 3.3), and those that our recipes add."""

from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.gan.curve import logit, mean_of
from lle.gan.discriminator import Discriminator
from lle.gan.generator import Generator, whole_thumbnail
from lle.network import Guide, full_precision, grey
from lle.training.features import Features
from lle.training.losses import contest, curvature, perceptual, roughness, ssim, total_variation
from lle.training.plan import Batch, Loss, Terms

PAPER_LAYERS = ((1, 1), (2, 1), (3, 1), (4, 1))
NEEDS_LIFT = 0.006  # a label less than this above its input means: leave the picture alone
HIGHLIGHT = 0.88
VERY_DARK = 0.13  # a brighter input was metered by the camera, so its level says little about the scene


@dataclass(frozen=True)
class GanLoss(Loss):
    """Each number is the weight of one term; 0 leaves it out."""

    name = "lsgan"
    replayable = True

    paired: bool
    perceptual: float = 0.0
    attention_map: float = 0.0  # the perceptual loss between the map and 1 - grey
    adversarial: float = 0.0
    tv: float = 0.0
    # With pairs
    pixel: float = 0.0  # L1
    ssim: float = 0.0
    detail: float = 0.0  # L1 of the differences between neighbours
    structure: float = 0.0  # root mean square error of curvature
    texture: float = 0.0  # L1 of local roughness, against the smearing that the other terms reward
    colour: float = 0.0  # L1 of local colour, against blotches
    highlights: float = 0.0  # how far the output rises into white
    exposure: float = 0.0  # the target brightness and the curve, on thumbnails
    # Without pairs
    pool: float = 0.0  # brightness, contrast and colour like those of the bright pictures
    fidelity: float = 0.0  # squared distance from the lifted input, which `tv` is traded against
    # VGG and the discriminator cost more than the generator, so they may see only some crops, and part of each.
    judged: int | None = None
    judged_side: int | None = None
    discriminator_kernel: int = 5
    plain_discriminator: bool = False

    def helpers(self, features: str) -> dict[str, nn.Module]:
        helpers: dict[str, nn.Module] = {}
        if self.perceptual or self.attention_map:
            helpers["features"] = Features(features, PAPER_LAYERS)
        if self.adversarial:
            helpers["discriminator"] = Discriminator(self.discriminator_kernel, self.plain_discriminator)
        return helpers

    def __call__(self, parts: nn.ModuleDict, batch: Batch) -> Terms:
        generator = cast(Generator, parts["network"])
        guide = generator.maps(batch.summary)
        terms: Terms = {}
        if self.attention_map and guide:
            fixed_map = (1 - grey(F.avg_pool2d(batch.summary, 4))).expand(-1, 3, -1, -1)
            some = slice(self.judged)
            terms["attention_map"] = perceptual(parts["features"], guide["preview"][some].float(), fixed_map[some])
        if generator.has_curve:
            with full_precision(batch.summary):
                guide, curve_terms = self._expose(generator, guide, batch)
            terms |= curve_terms
        if batch.dark.shape[-1] > 1:
            terms |= self._picture_terms(parts, generator, guide, batch)
        weights = vars(self) | {"discriminator": 1.0, "curve": self.exposure}
        return {name: weights[name] * term for name, term in terms.items()}

    def _expose(self, generator: Generator, guide: Guide, batch: Batch) -> tuple[Guide, Terms]:
        """One number answers for brightness. With pairs, the curve and the U-Net learn at the label's own."""
        current, wanted = mean_of(batch.summary), mean_of(batch.bright_summary)
        goal = wanted if self.paired else torch.maximum(generator.target_brightness(guide, current), current)
        exposed = generator.at_brightness(guide, batch.summary, goal.detach())
        terms: Terms = {}
        if self.exposure or self.pool:
            lifted = generator.lift(batch.summary, exposed, whole_thumbnail(batch.summary))
            if self.paired:
                terms["exposure"] = _exposure_error(generator, guide, current, wanted)
                terms["curve"] = _tone_error(lifted, batch.bright_summary)
            else:
                brightness = F.l1_loss(generator.target_brightness(guide, current), _by_rank(current, wanted))
                terms["pool"] = brightness + _pool_error(lifted, batch.bright_summary, batch.summary)
        # The U-Net's gradient stays out of the curve.
        return exposed | {name: exposed[name].detach() for name in ("curve", "black")}, terms

    def _picture_terms(self, parts: nn.ModuleDict, generator: Generator, guide: Guide, batch: Batch) -> Terms:
        output = generator.render_padded(batch.dark, guide, batch.region)
        if self.paired:
            reference = batch.bright
        elif generator.has_curve:
            reference = generator.lift(batch.dark, guide, batch.region)
        else:  # against the dark input itself, the generator would learn to change nothing
            reference = _levelled(batch.dark, mean_of(output.detach()))
        terms: Terms = {}
        if self.pixel:
            terms["pixel"] = F.l1_loss(output, reference)
        if self.ssim:
            terms["ssim"] = 1 - ssim(output, reference)
        if self.detail:
            terms["detail"] = total_variation(output - reference).mean()
        if self.structure:
            terms["structure"] = (curvature(output - reference).square().mean((1, 2, 3)) + 1e-8).sqrt().mean()
        if self.texture:
            terms["texture"] = F.l1_loss(roughness(output), roughness(reference))
        if self.colour:
            error = F.avg_pool2d(_chroma(output - reference), 4)
            terms["colour"] = (error - error.mean((2, 3), keepdim=True)).abs().mean()
        if self.highlights:
            terms["highlights"] = _newly_white(output, batch.dark)
        if self.fidelity:
            terms |= _denoising_terms(output, reference, batch.dark)
        elif self.tv:
            terms["tv"] = total_variation(output).mean()
        if self.pool and not generator.has_curve:
            terms["pool"] = (mean_of(output) - batch.bright_summary.mean()).abs().mean()
        part = (slice(self.judged), slice(None), slice(self.judged_side), slice(self.judged_side))
        if self.perceptual:
            terms["perceptual"] = perceptual(parts["features"], output[part], reference[part], not self.paired)
        if self.adversarial:
            sides = contest(parts["discriminator"], batch.bright[part], output[part])
            terms["adversarial"], terms["discriminator"] = sides
        return terms


def _exposure_error(generator: Generator, guide: Guide, current: Tensor, wanted: Tensor) -> Tensor:
    needs_lift = wanted > current + NEEDS_LIFT
    if generator.metered:
        # The convolutions can learn the training photos by heart; the meter must spot a good one without them.
        usual = torch.where(needs_lift, guide["brightness"], guide["brightness"].detach().clamp(min=0.4))
        guide = guide | {"brightness": usual}
    goal = generator.target_brightness(guide, current)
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


def _by_rank(current: Tensor, pool: Tensor) -> Tensor:
    """The pool's mean brightness. Among very dark inputs it is handed out in order: darker input, darker scene."""
    very_dark = current < VERY_DARK
    place = (current.argsort(dim=0).argsort(dim=0) + 0.5) / very_dark.sum().clamp(min=1)
    ranked = pool.flatten().sort().values[(place * len(pool)).long().clamp(max=len(pool) - 1)]
    return torch.where(very_dark, ranked, pool.mean()).maximum(current)


def _pool_error(lifted: Tensor, pool: Tensor, dark: Tensor) -> Tensor:
    """Contrast moves towards that of the bright pictures and any cast towards grey, from one plain curve."""
    contrast = lifted.mean(1).std((1, 2)) - pool.mean(1).std((1, 2)).mean()
    cast = _chroma(lifted).mean((2, 3))
    plain = _levelled(dark, mean_of(lifted.detach()))
    return 4 * contrast.square().mean() + 6 * cast.square().mean() + 10 * F.mse_loss(lifted, plain)


def _denoising_terms(output: Tensor, lifted: Tensor, dark: Tensor) -> Terms:
    """Total-variation denoising. Noise grows with the gain, and colour noise is the least wanted."""
    noisiness = (mean_of(lifted) / (mean_of(dark) + 0.01) - 1).clamp(0, 10) / 10
    muted = lifted - 0.35 * noisiness * _chroma(lifted)  # clipping at black exaggerates colour
    variation = total_variation(output.mean(1, keepdim=True)) + 2.5 * total_variation(_chroma(output))
    return {"fidelity": F.mse_loss(output, muted), "tv": (noisiness.flatten() * variation).mean()}


def _chroma(image: Tensor) -> Tensor:
    return image - image.mean(1, keepdim=True)


def _levelled(dark: Tensor, brightness: Tensor) -> Tensor:
    """`dark` on one plain curve, at about this mean."""
    goal, gain, lifted = brightness.clamp(0.05, 0.8), torch.ones_like(brightness), dark
    for _ in range(6):
        gain = gain * goal / (mean_of(lifted) + 1e-4)
        lifted = gain * dark / (1 + (gain - 1) * dark)
    return lifted
