"""Making a thumbnail that needs finishing, and its label, from a finished photo. All are float32 in 0..1."""

import cv2
import numpy as np
from numpy.random import Generator

from lle.base.pixels import Pixels, linear_to_srgb, rolled_off, srgb_to_linear
from lle.training.data import darken
from lle.training.data.darken import Scene
from lle.training.data.sensor import LEVEL, black_offsets, fault_scale, log_uniform, smooth_noise

BLACK_POINT, MOST_PULL = 5 * LEVEL, 30 * LEVEL
MIDDLE = 0.8  # the level up to which a new black point is felt
MORE_COLOUR = 0.14


def to_be_finished(rng: Generator, photo: Pixels) -> tuple[Pixels, Pixels]:
    """The two are one array if the picture needs nothing."""
    if rng.random() < 0.09 and (low_key := photo ** rng.uniform(1.2, 2)).mean() > darken.LOWEST_KEY:
        photo = low_key  # dark by nature: its highlights are where they belong
    elif rng.random() < 0.07:  # under coloured light, a picture is bright enough at a lower mean
        photo = photo * darken.lamp_colour(rng) ** rng.uniform(0.6, 2)
    elif rng.random() < 0.18:
        photo = _with_black_cloth(rng, photo)
    if rng.random() < 0.15:  # so that pure black is no sign of shadows that were crushed
        black = rng.uniform(0.02, 0.12)
        photo = np.minimum(photo, (photo - black) * 1.5).clip(0)
    kind = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
    dark, label, stops = kind(rng, photo)
    if dark is label or (label.mean() > 0.2 and rng.random() < 0.06):  # a result, which must not be lifted again
        return label, label
    if stops > 2.5 and rng.random() < 0.4:
        dark = veiled(rng, dark)
    return (dark + rng.uniform(0, 0.4) * LEVEL * rng.standard_normal(dark.shape, np.float32)).clip(0, 1), label


def veiled(rng: Generator, dark: Pixels) -> Pixels:
    return dark + black_offsets(rng) * (fault_scale(dark) * LEVEL) * (1 - dark)


def retouched(label: Pixels, share: float) -> Pixels:
    """With its black point set and its colours a little fuller."""
    grey = cv2.cvtColor(label, cv2.COLOR_RGB2GRAY)[..., None]
    pull = share * float(np.clip(np.quantile(grey[::2, ::2], 0.01) - BLACK_POINT, 0, MOST_PULL))
    deeper = grey - pull * ((1 - grey / MIDDLE).clip(0) / (1 - (pull + BLACK_POINT) / MIDDLE)) ** 2
    return (deeper + (label - grey) * (1 + share * MORE_COLOUR)).clip(0, 1)


def _with_black_cloth(rng: Generator, photo: Pixels) -> Pixels:
    """Something large that is dark by nature, which a shadow must be told from."""
    rows, columns = np.ogrid[0 : 1 : len(photo) * 1j, 0 : 1 : len(photo) * 1j]
    width, height = rng.uniform(0.13, 0.33, 2)
    distance = np.hypot((columns - rng.random()) / width, (rows - rng.uniform(0.3, 1)) / height)[..., None]
    inside = ((1 - distance - 0.15 * smooth_noise(rng, photo, len(photo) / 6)) * 12).clip(0, 1).astype(np.float32)
    cloth = rng.uniform(0.01, 0.07) + photo.mean(axis=2, keepdims=True) * rng.uniform(0.03, 0.16)
    return photo + (cloth - photo) * inside


def _fine(rng: Generator, photo: Pixels) -> Scene:
    """Except for dark ground under a bright sky, which users bring to have it lifted."""
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    third = len(grey) // 3
    if np.median(grey[-third:]) > 0.17 or np.median(grey[:third]) < 0.45:
        return Scene(photo, photo, 0)
    shadow = np.exp(-cv2.bilateralFilter(grey, 5, 0.1, 3) / 0.17)
    return Scene(photo, (photo * (1 + 3 * shadow[..., None])).clip(0, 1), 0)


def short(rng: Generator, photo: Pixels) -> Scene:
    """A camera's finished JPEG, too dark by a few stops."""
    stops = 0.8 + 2.4 * rng.random() ** 1.4
    if (draw := rng.random()) < 0.2:  # the light was lost before the camera's curve, whose toe takes still more
        stops += rng.uniform(0, 2) * (rng.random() < 0.5)
        contrast, brightness = _camera_curve(rng, rng.uniform(0.4, 1))
        dimmed = _less_light(_curved(photo, 1 / contrast, -brightness / contrast), stops)
        dark = _curved(dimmed, contrast, brightness)
    elif draw < 0.48:  # on a curve without sRGB's straight foot, such as Adobe RGB's
        dark = photo * np.float32(2 ** (-stops / 2.2))
    else:
        dark = darken.underexpose(rng, photo, stops) if draw < 0.56 else _less_light(photo, stops)
    return Scene(dark, retouched(photo, 0.4), stops)


def flat(rng: Generator, photo: Pixels) -> Scene:
    """As the sensor saw it: without some or all of a camera's curve, which brightens, and adds contrast and colour."""
    undone = min(1.0, rng.uniform(0.2, 1.4))
    contrast, brightness = _camera_curve(rng, undone)
    plain = _curved(photo, 1 / contrast, -brightness / contrast)
    grey = cv2.cvtColor(plain, cv2.COLOR_RGB2GRAY)[..., None]
    plain = (grey + rng.uniform(0.75, 1.05) * (plain - grey)).clip(0, 1)
    stops = rng.uniform(0, 3) + 0.8 * (1 - undone)
    balance = np.exp(np.array([1, 0, -1], np.float32) * rng.normal(0, 0.07) + rng.normal(0, 0.02, 3), dtype=np.float32)
    light = (srgb_to_linear(plain) + 0.015 * rng.random() ** 2) * balance  # flare
    return Scene(linear_to_srgb(light * 2.0**-stops), retouched(photo, 1), stops - 1)


def _camera_curve(rng: Generator, share: float) -> tuple[float, float]:
    return 1 + share * rng.uniform(0.2, 0.55), share * rng.uniform(0.3, 1)


def _curved(photo: Pixels, contrast: float, brightness: float) -> Pixels:
    """A slope and a shift in logits."""
    odds = ((photo + 0.002) / (1.012 - photo)) ** contrast * np.float32(np.exp(brightness))
    return odds / (1 + odds)


def _subject_against_light(rng: Generator, photo: Pixels) -> Scene:
    """Head and shoulders in shadow, before a bright background that stays as it is."""
    side = len(photo)
    rows, columns = np.ogrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    across, down, size = rng.uniform(0.3, 0.7), rng.uniform(0.25, 0.5), rng.uniform(0.12, 0.3)
    head = np.hypot((columns - across) / (size * rng.uniform(0.55, 1.1)), (rows - down) / size)
    body = np.hypot((columns - across) / (size * rng.uniform(1, 2)), (rows - 1.1) / (1.2 - down - size))
    ragged = 0.1 * smooth_noise(rng, photo, side / 8)
    subject, face = (
        ((1 - part[..., None] - ragged) * 12).clip(0, 1).astype(np.float32)
        for part in (np.minimum(head, body), 1.5 * head)
    )
    if rng.random() < 0.4:  # a lit face over a black coat needs nothing
        coat = rng.uniform(0.02, 0.08) + photo.mean(axis=2, keepdims=True) ** 2 * rng.uniform(0.03, 0.2)
        behind = photo[:, ::-1] ** rng.uniform(0.5, 1)
        fine = behind + (coat + (photo - coat) * face - behind) * subject
        return Scene(fine, fine, 0)
    behind = (
        photo[::-1, ::-1] ** rng.uniform(0.25, 0.55)
        if rng.random() < 0.6
        else darken.sky(rng, photo, rng.uniform(0.7, 1))
    )
    lit, stops = photo * rng.uniform(0.6, 0.9), rng.uniform(2, 4)
    return Scene(behind + (_less_light(lit, stops) - behind) * subject, behind + (lit - behind) * subject, stops - 2)


def _city_at_night(rng: Generator, photo: Pixels) -> Scene:
    """A sky that glows towards the horizon, over dark ground and perhaps a few lights. The label is still night."""
    side, share = len(photo), rng.uniform(0.3, 0.92)
    rows, columns = np.ogrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    distance = np.hypot(rows - share, (columns - rng.random()) * rng.random())[..., None].astype(np.float32)
    tint = darken.lamp_colour(rng) ** rng.uniform(0, 0.8)
    glow = log_uniform(rng, 8, 45) * LEVEL * np.exp(-distance * rng.uniform(0.5, 3.5)) * tint
    ground = darken.underexpose(rng, photo * tint, rng.uniform(3.5, 8))
    dark = ground + (glow - ground) * darken.sky_mask(rng, photo, share)
    gain = float(np.clip(0.2 / (dark.mean() + 1e-3), 1.5, 4.5))
    label = rolled_off(dark, gain)
    for _ in range(rng.integers(-2, 7)):
        top, left, height, width = (
            int(side * share) + rng.integers(-10, 8),
            rng.integers(side),
            *rng.integers(1, [8, 3]),
        )
        light = darken.lamp_colour(rng) * rng.uniform(0.3, 1)
        dark[top : top + height, left : left + width], label[top : top + height, left : left + width] = (
            light,
            light**0.6,
        )
    return Scene(dark, label, 2)


def _street_at_night(rng: Generator, photo: Pixels) -> Scene:
    """Lit by the lamps that it shows, through haze. The label keeps a low key, and so their contrast."""
    side, colour = len(photo), darken.lamp_colour(rng) ** rng.uniform(0.1, 1)
    rows, columns = np.ogrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    light = srgb_to_linear(photo) * np.exp(rng.uniform(0.3, 0.9) * smooth_noise(rng, photo, side / 3))
    if rng.random() < 0.7:
        light = light * (1 - rng.uniform(0.8, 1) * darken.sky_mask(rng, photo, rng.uniform(0.2, 0.55)))
    light = light / (light.mean() + 1e-4) + log_uniform(rng, 0.02, 0.5)
    lamps, horizon = np.zeros_like(photo), rng.uniform(0.3, 0.6)
    for _ in range(rng.integers(2, 10)):
        distance = np.hypot(rows - horizon + rng.normal(0.04, 0.13), columns - rng.random())[..., None]
        glow = (1 + (distance / log_uniform(rng, 0.005, 0.022)) ** 2) ** -rng.uniform(1, 1.6)
        lamps += glow * log_uniform(rng, 15, 150) * darken.lamp_colour(rng) ** rng.uniform(0, 1.5)
    light, stops = light * colour**2.2 + lamps, rng.uniform(2.2, 5.2)
    light = light * (rng.uniform(0.15, 0.23) / light.mean())
    label = retouched(linear_to_srgb(light / (1 + light)), 0.7)
    return Scene(linear_to_srgb((light * 2.0**-stops).clip(0, 1)), label, stops - 1)


def _lit_in_the_dark(rng: Generator, photo: Pixels) -> Scene:
    """Dim subjects, with deep shadows of their own, in a void that holds only the sensor's tint."""
    void = darken.sky_mask(rng, photo, rng.uniform(0.35, 0.8), horizon=rng.random() < 0.5)
    void = np.maximum(void, darken.sky_mask(rng, photo, rng.uniform(0.01, 0.5), horizon=False))
    lit, stops = photo ** rng.uniform(1, 1.8) * rng.uniform(0.7, 0.95) * (1 - void), rng.uniform(1.5, 4.5)
    tint = log_uniform(rng, 1, 6) * LEVEL * np.exp(0.35 * (rng.standard_normal(3, np.float32)))
    stray = tint * np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, photo, len(photo) / rng.uniform(2, 12))) * void
    return Scene(darken.underexpose(rng, lit, stops) + stray, lit + 1.5 * stray.mean(axis=2, keepdims=True), stops)


def _starry_sky(rng: Generator, photo: Pixels) -> Scene:
    """Stars, which a thumbnail shows as speckle, and perhaps the Milky Way. The label is still night."""
    side = len(photo)
    clouds = sum(smooth_noise(rng, photo, side / blobs) for blobs in (2, 6, 16)) * rng.uniform(0, 0.2)
    heavens = darken.sky(rng, photo, log_uniform(rng, 6, 55) * LEVEL) * np.exp(clouds)
    heavens = heavens * np.array([0.5, 0.7, 1], np.float32) ** rng.uniform(0, 1)
    stars = rng.pareto(rng.uniform(1.5, 3), (side, side, 1)) * log_uniform(rng, 0.4, 8) * LEVEL
    ground = darken.underexpose(rng, photo, rng.uniform(5, 10))
    dark = ground + (heavens + stars.clip(0, 0.8) - ground) * darken.sky_mask(rng, photo, rng.uniform(0.6, 1.2))
    dark = dark.clip(0, 1).astype(np.float32)
    return Scene(dark, rolled_off(dark, float(np.clip(0.17 / (dark.mean() + 1e-3), 1.3, 2.2))), 2)


def _well_lit_on_black(rng: Generator, photo: Pixels) -> Scene:
    """The moon, or a studio picture: most of it is black, and the rest needs nothing."""
    rows, columns = np.ogrid[0 : 1 : len(photo) * 1j, 0 : 1 : len(photo) * 1j]
    (down, across), size = rng.uniform(0.3, 0.7, 2), rng.uniform(0.15, 0.4)
    distance = np.hypot((columns - across) * rng.uniform(0.7, 1.6), rows - down)[..., None] / size
    ragged = max(0.0, rng.uniform(-0.1, 0.25)) * smooth_noise(rng, photo, len(photo) / 6)
    subject = ((1 - distance - ragged) * log_uniform(rng, 1.5, 20)).clip(0, 1).astype(np.float32)
    lit = photo if rng.random() < 0.7 else rng.uniform(0.35, 0.6) + 0.4 * photo[..., [1, 1, 1]]
    fine = lit * subject + log_uniform(rng, 0.3, 10) * LEVEL * (1 - subject)
    return Scene(fine, fine, 0)


def _ground_under_sky(rng: Generator, photo: Pixels) -> Scene:
    """The photo's own bright parts stay, and its dark ones sink, most of all near the bottom."""
    grey = cv2.blur(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (2, 2))[..., None]
    height = np.linspace(1, -1, len(photo), dtype=np.float32)[:, None, None] * rng.uniform(0.1, 0.5)
    is_lit = ((grey + height - np.quantile(grey + height, rng.uniform(0.25, 0.6))) / 0.1 + 0.5).clip(0, 1)
    label = photo + (photo ** rng.uniform(0.5, 1) - photo) * is_lit - photo * rng.uniform(0, 0.3) * (1 - is_lit)
    shaded = darken.underexpose(rng, label, rng.uniform(2, 4))
    return Scene(shaded + (label - shaded) * is_lit, label, 1)


def _less_light(photo: Pixels, stops: float) -> Pixels:
    return linear_to_srgb(srgb_to_linear(photo) * 2.0**-stops)


KINDS = {
    _fine: 0.165,
    short: 0.175,
    flat: 0.23,
    darken.low_light: 0.055,
    darken.backlit: 0.035,
    _ground_under_sky: 0.03,
    _subject_against_light: 0.06,
    darken.night: 0.035,
    _lit_in_the_dark: 0.035,
    _city_at_night: 0.025,
    _street_at_night: 0.075,
    _starry_sky: 0.02,
    _well_lit_on_black: 0.025,
    darken.lamp_lit: 0.035,
}
