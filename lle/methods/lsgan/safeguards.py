"""The rules that hold whatever the weights predict. All are tensor operations, so they export."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lle.methods.lsgan.curve import logit, mean_of
from lle.runtime.tensors import resample

MOST_GAIN = 20
FULL_EFFECT = 0.12  # the lift, in logits, from which the network acts in full
BAR_LEVEL = 0.75 / 255
MOUNT, PAPER = 0.6, 0.8  # the least mean of a line with a caption in it; the least level of one without
STRIP_SPREAD, STRIP_LEVEL, WIDEST_STRIP = 3 / 255, 0.3, 0.35
FLAT, INK, DARK_THEME = 0.25 / 255, 0.55, (7 / 255, 0.4)


def limit_gain(goal: Tensor, current: Tensor) -> Tensor:
    """Black stays black, and no picture is made darker."""
    return torch.maximum(torch.minimum(goal, MOST_GAIN * current), current)


def fade_in(goal: Tensor, current: Tensor) -> Tensor:
    """0 to 1: a picture that needs no lift is left exactly as it is."""
    return ((logit(goal) - logit(current)) / FULL_EFFECT).clamp(0, 1)


def has_colour(thumbnail: Tensor) -> Tensor:
    """1, or 0 for a grey picture, which must not get a tint."""
    spread = thumbnail.amax(1, keepdim=True) - thumbnail.amin(1, keepdim=True)
    return (spread.amax((2, 3), keepdim=True) > 1e-6).to(thumbnail.dtype)


def keep_grey(channels: Tensor, colour: Tensor) -> Tensor:
    return torch.lerp(channels.mean(1, keepdim=True), channels, colour)


def is_screenshot(summary: Tensor) -> Tensor:
    """1 for thin, bright strokes beside flat, dark areas. A camera leaves noise, and a lamp has a glow.

    The fourth channel holds one pixel of each cell, since averaging hides thin strokes.
    """
    thumbnail, pixels = summary[:, :3], summary[:, 3:]
    inner, level = thumbnail[..., :-1, :-1], thumbnail[..., :-1, :-1].amax(1, keepdim=True)
    steps = torch.maximum((thumbnail[..., 1:, :-1] - inner).abs(), (thumbnail[..., :-1, 1:] - inner).abs())
    is_lit, is_flat = level > DARK_THEME[0], (steps.amax(1, keepdim=True) < FLAT) & (level < DARK_THEME[1])
    is_ink = pixels[..., :-1, :-1] > INK
    is_stroke = is_ink & (level < 0.7 * pixels[..., :-1, :-1]) & (F.max_pool2d(is_flat.to(level.dtype), 7, 1, 3) > 0)
    flats, lit, ink, strokes = (mean_of(each.to(level.dtype)) for each in (is_flat & is_lit, is_lit, is_ink, is_stroke))
    is_text = (strokes > 0.001 + 0.005 * (lit - flats)) & (strokes > 0.3 * ink) & (ink < 0.15)
    return (is_text & (flats > 0.15 * lit)).to(level.dtype)


class Border(NamedTuple):
    """Plain bars at the edges, each as a share of the side. They say nothing about the light."""

    rows: tuple[Tensor, Tensor]
    columns: tuple[Tensor, Tensor]

    @classmethod
    def letterbox(cls, thumbnail: Tensor) -> "Border":
        """Black ones of equal width."""
        rows, columns = _bar(thumbnail.amax((1, 3))), _bar(thumbnail.amax((1, 2)))
        return cls((rows, rows), (columns, columns))

    @classmethod
    def plain(cls, summary: Tensor) -> "Border":
        """Of the corner's colour, and of any widths. One that is thinner than a cell shows in the single pixels."""
        thumbnail, pixels = summary[:, :3], summary[:, 3]
        corner, edge = thumbnail[..., :1, :1], torch.cat([pixels[:, 0], pixels[:, :, 0]], dim=1)
        unlike = (thumbnail - corner).abs() - (0.3 / 255 + 0.03 * corner)
        lowest, inside = edge.amin(1, keepdim=True), pixels[:, 1:, 1:].mean((1, 2))[:, None]
        is_thin = (edge.amax(1, keepdim=True) < 1.15 * lowest) & (lowest > 2 * inside + 0.05)
        least = is_thin.to(edge.dtype) * 1.2 / pixels.shape[1]
        rows, columns = (_bars(unlike.amax(axes)) for axes in ((1, 3), (1, 2)))
        kinds = (torch.stack([*down, *across]) for down, across in ((rows, columns), cls._mount(thumbnail)))
        top, bottom, left, right = torch.maximum(*kinds).maximum(least).maximum(_strips(thumbnail)).unbind()
        return cls((top, bottom), (left, right))

    @classmethod
    def _mount(cls, thumbnail: Tensor) -> "Border":
        """Light ones all round, which may carry a caption or a keyline. Around an object, they would leave corners."""
        whiteness = thumbnail.amin(1, keepdim=True)
        found = cls(*(_bars(MOUNT - whiteness.mean((1, axis))) for axis in (3, 2)))
        corners = (found.content(whiteness) > PAPER).to(thumbnail.dtype).mean((2, 3))
        is_mount = (corners < 0.01) & (found.rows[0] > 0) & (found.columns[0] > 0)
        return cls(*((first * is_mount, last * is_mount) for first, last in found))

    def content(self, thumbnail: Tensor) -> Tensor:
        """What lies between the bars, stretched over the thumbnail."""
        return resample(thumbnail, *(first + _cells(thumbnail) * (1 - (first + last)) for first, last in self))

    def sharp_content(self, thumbnail: Tensor) -> Tensor:
        """The same from the nearest cells, since a blurred picture is given another exposure."""
        side = thumbnail.shape[-1]
        places = (first + _cells(thumbnail) * (1 - (first + last)) for first, last in self)
        return resample(thumbnail, *(((each * side).floor() + 0.5) / side for each in places))

    def restore(self, maps: Tensor) -> Tensor:
        """Maps of the content, put back between the bars."""
        return resample(maps, *((_cells(maps) - first) / (1 - (first + last)) for first, last in self))


def _blank_lines(differences: Tensor) -> tuple[Tensor, Tensor]:
    """How many lines from each end come before the first that is above 0."""
    differs = (differences > 0).to(differences.dtype)
    before, after = ((lines.cumsum(1) == 0).sum(1, keepdim=True) for lines in (differs, differs.flip(1)))
    return before, after


def _bars(differences: Tensor) -> tuple[Tensor, Tensor]:
    side, (before, after) = differences.shape[1], _blank_lines(differences)
    are_bars = (torch.minimum(before, after) > 0) & (before + after < 0.8 * side)
    return torch.where(are_bars, (before + 1.2) / side, 0.0), torch.where(are_bars, (after + 1.2) / side, 0.0)


def _strips(thumbnail: Tensor) -> Tensor:
    """4 x N x 1: a light, even bar at one edge that ends in a straight line. It may carry a caption.

    At the top it might be a sky, so there it must be white, which no exposure changes.
    """
    turned, side = thumbnail.transpose(2, 3), thumbnail.shape[-1]
    edges = torch.cat([thumbnail, thumbnail.flip(2), turned, turned.flip(2)])  # each in turn on top
    colour, places = edges[..., :1, :1], torch.arange(side, device=thumbnail.device)
    alike = ((edges - colour).abs().amax(1) < STRIP_SPREAD).to(edges.dtype).mean(2)
    width, _ = _blank_lines(0.5 - alike)
    last, beyond = ((alike * (places == width + offset)).sum(1, keepdim=True) for offset in (-1, 1))
    top, others = colour.split([len(thumbnail), 3 * len(thumbnail)])
    is_light = torch.cat([top.amin((1, 2)) > 1 - STRIP_SPREAD, others.amax((1, 2)) > STRIP_LEVEL])
    is_strip = is_light & (torch.minimum(alike[:, :1], last) > 0.95) & (beyond < 0.3) & (width < WIDEST_STRIP * side)
    is_thin = ((edges[:, :, 0] - edges[:, :, 1]).amax(1) > 0.1).to(edges.dtype).mean(1, keepdim=True) > 0.9
    return (torch.where(is_strip, width + 1.2, 1.2 * is_thin.to(edges.dtype)) / side).unflatten(0, (4, -1))


def _bar(line_peaks: Tensor) -> Tensor:
    side, (before, after) = line_peaks.shape[1], _blank_lines(line_peaks - BAR_LEVEL)
    width = torch.minimum(before, after)
    is_bar = ((before - after).abs() <= 2) & (width > 0) & (width < 0.4 * side)
    return torch.where(is_bar, (width + 1.0) / side, 0.0)  # the next line straddles the bar's edge


def _cells(maps: Tensor) -> Tensor:
    return (torch.arange(maps.shape[-1], device=maps.device) + 0.5) / maps.shape[-1]
