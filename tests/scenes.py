"""Hard pictures made from scratch, each with the measurement that a photographer would care about.

They share no code with the darkening model that training uses.
"""

import colorsys

import cv2
import numpy as np
from skimage import data


def noisy(levels, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, levels.shape)
    return (levels + noise).round().clip(0, 255).astype(np.uint8)


def dark_photo(divisor=7, sigma=1.0, photo=data.coffee):
    return noisy(photo() / divisor, sigma)


def disc(shape, y, x, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - y, columns - x) <= radius


def low_pass(values, sigma):
    return cv2.GaussianBlur(values.astype(np.float32), (0, 0), sigma)


def chroma(rgb):
    return rgb - rgb.mean(axis=2, keepdims=True)


def lifted(enhance, dark):
    """Leaving a picture alone would pass most of these measures."""
    result = enhance(dark)
    assert result.mean() > 1.3 * dark.mean(), "the picture was not lifted"
    return result


def sky_patches(enhance):
    """The largest bump, in levels, in a clear dusk sky over a dark street."""
    scene = np.linspace(40, 75, 512)[:, None, None] * np.array([0.7, 0.85, 1]) * np.ones((512, 600, 3))
    scene[330:] = data.coffee()[100:282] / 8
    sky = lifted(enhance, noisy(scene, 0.8)).mean(axis=2)[:280]
    return np.abs(low_pass(sky, 4) - low_pass(sky, 24))[40:-40, 40:-40].max()


def night(enhance, ground=True):
    """The levels of a black sky (2) and of a moon (150)."""
    scene = np.full((400, 600, 3), 2.0)
    if ground:
        scene[270:] = data.coffee()[150:280] / 6
    scene[disc(scene.shape, 90, 450, 22)] = 150
    result = enhance(noisy(scene, 1.2))
    return result[20:220, 20:340].mean(), result[disc(scene.shape, 90, 450, 18)].mean()


def lamp(enhance):
    """The change of an orange lamp's hue in degrees, and the share of its pattern's contrast that is left."""
    scene = data.coffee() / 10
    shade, inner = disc(scene.shape, 130, 300, 55), disc(scene.shape, 130, 300, 45)
    pattern = np.broadcast_to(np.sin(np.arange(600) / 2.5), scene.shape[:2])
    scene[shade] = (np.array([215, 120, 30]) * (1 + 0.12 * pattern[..., None]))[shade]
    before = noisy(scene, 1)
    after = lifted(enhance, before)
    hues = [360 * colorsys.rgb_to_hsv(*picture[inner].mean(axis=0))[0] for picture in (before, after)]
    contrasts = [np.polyfit(pattern[inner], picture[inner].mean(axis=1), 1)[0] for picture in (before, after)]
    return abs(hues[1] - hues[0]), contrasts[1] / contrasts[0]


def backlit(enhance):
    """The gain of shadows under level 30, the sky's change in levels, and the share of pixels newly over 230."""
    scene = np.linspace(190, 225, 400)[:, None, None] * np.array([0.8, 0.9, 1]) * np.ones((400, 600, 3))
    scene[190:] = data.coffee()[120:330] / 5.5
    scene[60:190, 90:190] = data.chelsea()[100:230, 150:250] / 6
    before = noisy(scene, 0.8)
    after = enhance(before)
    shadows, sky = before.mean(axis=2) < 30, np.s_[10:150, 260:580]
    blown = ((after.mean(axis=2) > 230) & (before.mean(axis=2) <= 230)).mean()
    return after[shadows].mean() / before[shadows].mean(), abs(after[sky].mean() - before[sky].mean()), blown


def backlit_face(enhance):
    """The face's gain, the sky's change in levels, and how much more the sky changes right beside the subject."""
    portrait = cv2.resize(data.astronaut()[:300, 75:375], (400, 400))
    subject = disc(portrait.shape, 165, 200, 115) | disc(portrait.shape, 470, 200, 220)
    sky = np.linspace(205, 235, 400)[:, None, None] * np.array([0.85, 0.93, 1])
    before = noisy(np.where(subject[..., None], portrait / 3.3, sky), 0.8)
    after, face = enhance(before), disc(portrait.shape, 165, 200, 55)
    change, away = (
        (after - before.astype(float)).mean(axis=2),
        cv2.distanceTransform((~subject).view(np.uint8), cv2.DIST_L2, 5),
    )
    near, far = change[(away > 2) & (away < 12)].mean(), change[away > 50].mean()
    return after[face].mean() / before[face].mean(), abs(far), abs(near - far)


def dark_by_nature(enhance):
    """Dark skin and a black coat, two stops under: the level of each and the skin's saturation, over the true ones."""
    scene = data.astronaut().astype(float)
    face, coat = disc(scene.shape, 125, 225, 55), disc(scene.shape, 420, 150, 110)
    scene[face] *= np.array([0.5, 0.4, 0.35])
    scene[coat] = 10 + scene[coat].mean(axis=1, keepdims=True) / 9
    after = lifted(enhance, noisy(255 * ((scene / 255) ** 2.2 / 4) ** (1 / 2.2), 0.8))
    saturations = [colorsys.rgb_to_hsv(*picture[face].mean(axis=0))[1] for picture in (after, scene)]
    return (
        after[face].mean() / scene[face].mean(),
        after[coat].mean() / scene[coat].mean(),
        saturations[0] / saturations[1],
    )


def screenshot(background, size):
    """Lines of text in a dark theme, some on panels."""
    width, height = size
    pixels = np.full((height, width, 3), background, np.uint8)
    pixels[:, : width // 5] = np.add(background, 12)
    for number, top in enumerate(range(40, height, 46)):
        text = "def enhance(picture): return brighter"[: 12 + 7 * (number % 4)]
        cv2.putText(
            pixels, text, (width // 4, top), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (220, 220, 170 + 20 * (number % 4)), 2
        )
    return pixels


def newly_white(enhance):
    """The share of pixels pushed over 230, in a dim photo with a white page in it."""
    scene = data.coffee() / 3.5
    scene[60:260, 330:560] = 150 + 12 * np.sin(np.arange(230) / 9)[:, None]
    return (lifted(enhance, noisy(scene, 0.8)).mean(axis=2) > 230).mean()


def _room(side):
    """A dark photo with a plain grey wall in it, and the middle of that wall."""
    scene = cv2.resize(data.astronaut(), (side, side)) / np.float32(9)
    scene[side * 280 // 512 :, side * 200 // 512 :] = 11
    return scene, np.s_[-202:-20, -282:-20]


def veil(enhance, side=512):
    """The colour cast, in levels, that black offsets of 4, 0 and 5 leave on a grey wall."""
    scene, wall = _room(side)
    return np.ptp(lifted(enhance, noisy(scene + np.array([4, 0, 5]), 1.5))[wall].mean(axis=(0, 1)))


def blotches(enhance, size, side=512):
    """The share of colour blotches that is left, against a plain gain to the same brightness."""
    scene, wall = _room(side)
    field = np.random.default_rng(1).normal(0, 1.2, (side // size, side // size, 3))
    before = noisy(scene + chroma(cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC)), 1.5)
    spreads = [low_pass(chroma(p[wall]), 2).std(axis=(0, 1)).mean() / p[wall].mean() for p in (before, enhance(before))]
    return spreads[1] / spreads[0]


def banding(enhance, side=512):
    """The share of row banding that is left."""
    scene, wall = _room(side)
    before = noisy(scene + np.random.default_rng(2).normal(0, 1, (side // 2, 1, 1)).repeat(2, axis=0), 1.5)
    spreads = [p[wall].mean(axis=(1, 2)).std() / p[wall].mean() for p in (before, enhance(before))]
    return spreads[1] / spreads[0]


def blocks(enhance):
    """How much larger the steps are on JPEG's 8-pixel grid than off it; 1 means no blocks."""
    _, encoded = cv2.imencode(".jpg", dark_photo(6, 0.7)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 50])
    result = enhance(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)).mean(axis=2)
    steps = np.abs(np.diff(result, axis=1)).mean(axis=0)
    return steps[7::8].mean() / np.delete(steps, np.s_[7::8]).mean()


def texture(enhance):
    """The contrast left in the finest texture, over that left in coarse shapes: a tone curve changes both alike."""

    def bands(picture):
        light = picture.mean(axis=2)
        return (light - low_pass(light, 1.5)).ravel(), (low_pass(light, 3) - low_pass(light, 8)).ravel()

    shares = []
    for photo in (data.chelsea(), data.coffee(), data.grass()[..., None] * np.array([0.85, 1, 0.7])):
        fine, coarse = (f @ t / (t @ t) for f, t in zip(bands(enhance(noisy(photo / 6, 1))), bands(photo)))
        shares.append(fine / coarse)
    return np.mean(shares)


def _dark_photos():
    return [dark_photo(d, 1, photo) for photo in (data.coffee, data.astronaut, data.chelsea) for d in (4, 9)]


def shifted(enhance):
    """The mean change of brightness, in levels, when the frame moves by 1 to 3 thumbnail pixels."""
    changes = []
    for photo in _dark_photos():
        step = round(photo.shape[1] / 128)
        width = photo.shape[1] - 3 * step
        results = [
            lifted(enhance, photo[:, n * step :][:, :width])[:, (3 - n) * step : width - n * step] for n in range(4)
        ]
        changes += [abs(result.mean() - results[0].mean()) for result in results[1:]]
    return np.mean(changes)


def twice(enhance):
    """The mean difference, in levels, between enhancing once and twice."""
    once = [lifted(enhance, photo) for photo in _dark_photos()]
    return np.mean([cv2.absdiff(enhance(result), result).mean() for result in once])
