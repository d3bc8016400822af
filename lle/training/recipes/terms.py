"""Loss terms that several objectives share."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from lle.base.pixels import rolled_off
from lle.runtime.tensors import full_precision


def differences(image: Tensor) -> list[Tensor]:
    """Absolute forward differences down and across, at full size, with zero beyond the border."""
    padded = F.pad(image, (0, 1, 0, 1))
    return [(padded[..., 1:, :-1] - image).abs(), (padded[..., :-1, 1:] - image).abs()]


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """Over 8x8 windows, 4 pixels apart: close to the Gaussian form, at a fraction of its cost."""
    with full_precision(first):
        first, second = first.float(), second.float()
        stacked = torch.cat([first, second, first * first + second * second, first * second], dim=1)
        cells = F.avg_pool2d(stacked.contiguous(memory_format=torch.channels_last), 4)
        a, b, squares, product = F.avg_pool2d(cells, 2, stride=1).chunk(4, dim=1)
        means = (2 * a * b + 1e-4) / (a * a + b * b + 1e-4)
        return (means * (2 * (product - a * b) + 9e-4) / (squares - a * a - b * b + 9e-4)).mean()


def curvature(image: Tensor) -> Tensor:
    """Second derivatives of the slightly blurred brightness: the blobs and bends that make up fine structure."""
    with full_precision(image):
        light = image.float().mean(1, keepdim=True)
        for _ in range(4):
            light = F.avg_pool2d(light, 2, stride=1)
        down, across = light.diff(dim=2), light.diff(dim=3)
        bends = (down.diff(dim=2)[..., 1:-1], across.diff(dim=3)[..., 1:-1, :], 1.4 * down.diff(dim=3)[..., 1:, 1:])
        return torch.cat(bends, dim=1)


def roughness(image: Tensor) -> Tensor:
    """How much fine texture each 8x8 cell holds, wherever in the cell it lies."""
    with full_precision(image):
        light = image.float().mean(1, keepdim=True)
        steps = light.diff(dim=2)[..., 1:].square() + light.diff(dim=3)[..., 1:, :].square()
        return (F.avg_pool2d(steps, 8) + (1 / 255) ** 2).sqrt()


def total_variation(image: Tensor) -> Tensor:
    """Equation 6, for each picture."""
    return image.diff(dim=2).abs().mean((1, 2, 3)) + image.diff(dim=3).abs().mean((1, 2, 3))


def perceptual(features: nn.Module, image: Tensor, reference: Tensor, measure: str = "plain") -> Tensor:
    """Equation 3, averaged over layers.

    The `measure` "relative" is in tenths of the size of the reference's features. "standardised" ignores exposure.
    """
    with torch.no_grad():
        targets = [target.float() for target in features(reference)]
    pairs = zip((found.float() for found in features(image)), targets)
    if measure == "standardised":
        errors = [F.mse_loss(F.instance_norm(found), F.instance_norm(target)) for found, target in pairs]
    elif measure == "relative":
        errors = [10 * F.mse_loss(found, target) / (target.square().mean() + 1e-6) for found, target in pairs]
    else:
        errors = [F.mse_loss(found, target) for found, target in pairs]
    return torch.stack(errors).mean()


def ahead(winner: Tensor, loser: Tensor) -> Tensor:
    """Equation 5: least squares on how far each of the winner's scores lies above the other side's mean."""
    return (winner - loser.mean() - 1).square().mean()


def relativistic(winner: Tensor, loser: Tensor) -> Tensor:
    """Equation 4: the same, and the loser's scores level with the winner's mean."""
    return ahead(winner, loser) + (loser - winner.mean()).square().mean()


def contest(
    discriminator: nn.Module,
    real: Tensor,
    fake: Tensor,
    judging: Callable[[Tensor, Tensor], Tensor] = relativistic,
    fooling: Callable[[Tensor, Tensor], Tensor] = relativistic,
) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminator's, each with a gradient for its own side only.

    Real and fake share a batch, or BatchNorm would hide their difference in brightness.
    """
    fixed = {name: parameter.detach() for name, parameter in discriminator.named_parameters()}
    real_score, fake_score = functional_call(discriminator, fixed, torch.cat([real, fake])).float().chunk(2)
    scores = discriminator(torch.cat([real, fake.detach()])).float()
    return fooling(fake_score, real_score), judging(*scores.chunk(2))


def chroma(image: Tensor) -> Tensor:
    return image - image.mean(1, keepdim=True)


def levelled(dark: Tensor, brightness: Tensor) -> Tensor:
    """`dark` on one plain curve, at about this mean."""
    goal, gain, lifted = brightness.clamp(0.05, 0.8), torch.ones_like(brightness), dark
    for _ in range(6):
        gain = gain * goal / (lifted.mean((1, 2, 3), keepdim=True) + 1e-4)
        lifted = rolled_off(dark, gain)
    return lifted
