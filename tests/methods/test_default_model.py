"""What a photographer expects of the default weights. weights/README.md lists the values."""

import cv2
import numpy as np
import pytest
import scenes
from helpers import gap, results_on
from skimage import data

from lle import Enhancer, match, read_picture, score


@pytest.mark.parametrize(
    "measure", [scenes.sky_patches, scenes.lamp, scenes.newly_white, scenes.veil, scenes.shifted, scenes.twice]
)
def test_doing_nothing_passes_no_measure(measure):
    with pytest.raises(AssertionError, match="not lifted"):
        measure(np.copy)


def test_a_clear_sky_has_no_patches(compact):
    assert scenes.sky_patches(compact) < 1


@pytest.mark.parametrize("ground", [True, False])
def test_night_stays_night(compact, ground):
    sky, moon = scenes.night(compact, ground)
    assert sky <= 25
    assert 145 <= moon < 245


def test_a_lamp_keeps_its_hue_and_detail(compact):
    hue_change, contrast = scenes.lamp(compact)
    assert hue_change < 5
    assert contrast > 0.3


@pytest.mark.parametrize("method", ["compact", "supervised"])
def test_highlights_are_not_newly_blown(method):
    assert scenes.newly_white(Enhancer(method, device="cpu")) < 0.01


@pytest.mark.parametrize("name", ["darkface_1482.png", "darkface_252.png", "exdark_2015_02057.jpg", "lime_1.bmp"])
def test_a_night_street_is_lifted_but_not_to_daylight(shared, compact, name):
    before = read_picture(shared / "data/dark" / name).colour
    assert 1.5 * before.mean() < compact(before).mean() < 90


def test_a_dim_dusk_is_not_taken_for_a_good_photo(shared, compact):
    scenes.lifted(compact, read_picture(shared / "data/dark/lsrw_2062.jpg").colour)


def test_a_room_around_a_large_lamp_is_lifted(shared, compact):
    before = read_picture(shared / "data/hard/lamp_hue.bmp").colour
    room = before.mean(axis=2) < 30
    assert compact(before)[room].mean() >= 3 * before[room].mean()


def test_backlit_shadows_are_lifted_and_the_sky_is_kept(compact):
    gain, sky_change, blown = scenes.backlit(compact)
    assert gain >= 2.2
    assert sky_change < 5
    assert blown < 0.01


@pytest.mark.parametrize("photo", [data.astronaut, data.coffee, data.chelsea, data.camera])
def test_a_well_lit_photo_is_left_alone(compact, photo):
    assert score(compact(photo()), label=photo(), metrics=["psnr"])["psnr"] >= 40


def test_a_backlit_face_is_lifted_without_a_halo(compact):
    gain, sky_change, halo = scenes.backlit_face(compact)
    assert gain >= 1.6
    assert sky_change < 5
    assert halo < 2


def test_dark_skin_keeps_its_depth_and_colour(compact):
    skin, _, saturation = scenes.dark_by_nature(compact)
    assert 0.75 < skin < 1.25
    assert 0.85 < saturation < 1.2


def test_a_black_coat_stays_black(compact):
    assert scenes.dark_by_nature(compact)[1] < 1.4


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (200, 30, 40), (0, 0, 0)])
@pytest.mark.parametrize(
    "widths", [((30, 30), (30, 30)), ((25, 110), (25, 25)), ((0, 0), (90, 90))], ids=["even", "instant", "pillars"]
)
def test_a_plain_border_does_not_set_the_exposure(colour, widths):
    enhance, dark = Enhancer("fast"), scenes.dark_photo()
    framed = np.dstack([np.pad(dark[..., n], widths, constant_values=level) for n, level in enumerate(colour)])
    inside = enhance(framed)[widths[0][0] :, widths[1][0] :][:400, :600]
    assert inside.mean() == pytest.approx(enhance(dark).mean(), rel=0.1)


@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 30, 40)])
@pytest.mark.parametrize(("below", "right"), [(4, 0), (15, 0), (60, 0), (0, 120), (40, 40)])
@pytest.mark.parametrize("turns", [0, 2])
def test_nor_does_a_strip_at_one_edge(request, colour, below, right, turns):
    if turns and below > 4 and min(colour) < 255:
        request.applymarker(missed("a coloured strip at the top is taken for a sky"))
    enhance, dark = Enhancer("fast"), scenes.dark_photo()
    framed = cv2.copyMakeBorder(dark, 0, below, 0, right, cv2.BORDER_CONSTANT, value=colour)
    cv2.putText(framed, "Night, 35 mm", (20, 437), cv2.FONT_HERSHEY_SIMPLEX, 0.6 * (below == 60), (0, 0, 0), 1)
    inside = np.rot90(enhance(np.rot90(framed, turns)), -turns)[:400, :600]
    assert inside.mean() == pytest.approx(enhance(dark).mean(), rel=0.1)


@pytest.mark.parametrize("background", [(18, 18, 18), (40, 44, 52), (0, 43, 54), (0, 0, 0)])
@pytest.mark.parametrize("size", [(1280, 720), (390, 844)])
def test_a_dark_screenshot_comes_back_unchanged(compact, background, size):
    pixels = scenes.screenshot(background, size)
    as_jpeg = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)
    assert gap(compact(pixels), pixels) == gap(compact(as_jpeg), as_jpeg) == 0


@pytest.mark.parametrize("width", [1, 4, 8])
def test_nor_does_a_thin_white_one(width):
    enhance, dark = Enhancer("fast"), scenes.dark_photo(12)
    framed = enhance(np.pad(dark, ((width, width), (width, width), (0, 0)), constant_values=255))
    assert framed[width:-width, width:-width].mean() == pytest.approx(enhance(dark).mean(), rel=0.1)


@pytest.mark.parametrize("mark", ["caption", "keyline", "outline"])
def test_nor_does_a_white_mount_with_marks_on_it(mark):
    enhance, dark = Enhancer("fast"), scenes.dark_photo()
    mounted = np.pad(dark, ((40, 110), (40, 40), (0, 0)), constant_values=255)
    if mark == "caption":
        cv2.putText(mounted, "Vienna, the morning after", (90, 505), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (0, 0, 0), 2)
    else:
        inset = 20 if mark == "keyline" else 0
        cv2.rectangle(mounted, (inset, inset), (679 - inset, 549 - inset), (0, 0, 0), 2)
    result = enhance(mounted)
    assert result[40:440, 40:640].mean() == pytest.approx(enhance(dark).mean(), rel=0.1)
    assert result[8:14, 60:600].min() == 255


def test_a_starry_sky_stays_night(compact):
    rng = np.random.default_rng(0)
    scene = np.linspace(0.8, 1.3, 600)[:, None, None] * np.array([11, 17, 39]) * np.ones((600, 900, 3))
    scene += 6 * scenes.low_pass((rng.random((600, 900)) < 0.002) * rng.uniform(30, 255, (600, 900)), 1)[..., None]
    scene[510:] = data.coffee()[200:290, :450].repeat(2, axis=1) / 30
    assert compact(scenes.noisy(scene, 1.5))[:480].mean() < 70


def test_a_well_lit_subject_on_black_is_left_alone(compact):
    moon = np.where(scenes.disc((512, 512), 256, 256, 170), data.moon() * 1.3, 2)[..., None] * np.ones(3)
    assert gap(compact(before := scenes.noisy(moon, 1)), before) <= 8


def test_the_magenta_veil_goes(compact):
    assert scenes.veil(compact) <= 10


@pytest.mark.parametrize("size", [8, 32, 64])
def test_colour_blotches_fade(compact, size):
    assert scenes.blotches(compact, size) < 0.2


def test_banding_and_blocks_fade_and_texture_stays(compact):
    assert scenes.banding(compact) < 0.25
    assert scenes.blocks(compact) < 1.5
    assert scenes.texture(compact) > 0.87


@pytest.mark.slow
def test_noise_fades_as_much_at_12_megapixels(compact):
    assert scenes.veil(compact, side=3520) <= 10
    assert scenes.blotches(compact, 32, side=3520) < 0.2


@pytest.mark.slow
def test_so_does_banding(compact):
    assert scenes.banding(compact, side=3520) < 0.25


def test_exposure_is_steady(compact):
    assert scenes.shifted(compact) < 1
    assert scenes.twice(compact) < 2


@pytest.mark.parametrize("method", ["compact", "fast"])
def test_safeguards(method):
    enhance, dark = Enhancer(method), scenes.dark_photo()
    assert enhance(np.zeros((50, 70, 3), np.uint8)).max() == 0
    assert enhance(scenes.noisy(np.full((200, 300, 3), 2.0), 1.2)).mean() <= 25
    grey = enhance(dark[..., [1, 1, 1]])
    assert grey.mean() > 60
    assert np.ptp(grey, axis=2).max() == 0
    boxed = enhance(np.pad(dark, ((100, 100), (0, 0), (0, 0))))
    assert abs(boxed[100:-100].mean() - enhance(dark).mean()) < 3
    assert boxed[:80].mean() < 8


@pytest.mark.parametrize("method", ["compact", "fast", "supervised", "gamma"])
def test_strength(method):
    dark = scenes.dark_photo()[:160, :200]
    results = [Enhancer(method, strength=strength)(dark) for strength in (0, 0.5, 1, 2)]
    assert gap(results[0], dark) == 0
    assert (np.diff([result.mean() for result in results]) > 10).all()


def test_the_hard_backlit_photo(shared, compact):
    before = read_picture(shared / "data/hard/backlit.jpg").colour
    after, level = compact(before), before.mean(axis=2)
    assert after[level < 30].mean() >= 2.2 * before[level < 30].mean()
    assert abs(after[level > 130].mean() - before[level > 130].mean()) < 15


def missed(scores):
    return pytest.mark.xfail(strict=True, reason=scores)


@pytest.mark.parametrize(
    ("method", "folder", "psnr", "ssim"),
    [
        pytest.param("compact", "lol/test", 22.4, 0.83, marks=missed("22.15 / 0.823")),
        pytest.param("compact", "fivek", 21.5, 0.75, marks=missed("21.17 / 0.818")),
        ("unsupervised", "lol/test", 18.5, 0.65),
        ("unsupervised", "fivek", 17.5, 0.7),
        pytest.param("unsupervised", "lol/test", 20.5, 0.78, marks=missed("18.89 / 0.769")),
        pytest.param("unsupervised", "fivek", 19.5, 0.7, marks=missed("19.17 / 0.777")),
        ("supervised", "lol/test", 21.5, 0.81),
    ],
)
@pytest.mark.slow
def test_floors(shared, method, folder, psnr, ssim):
    results = results_on(shared / "data" / folder, Enhancer(method))
    means = np.mean([list(score(out, label=label, metrics=["psnr", "ssim"]).values()) for out, label in results], 0)
    assert means[0] >= psnr
    assert means[1] >= ssim


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="45.9%")
def test_match_rate_floor(shared, compact):
    assert np.mean([match(*pair).match_rate for pair in results_on(shared / "data/lol/test", compact)]) >= 0.47


@pytest.fixture
def well_lit_scores(shared, compact):
    photos = [read_picture(path).colour for path in (shared / "data/well_lit").iterdir()]
    return [score(compact(photo), label=photo, metrics=["psnr"])["psnr"] for photo in photos]


def test_most_well_lit_photos_are_left_alone(well_lit_scores):
    assert np.median(well_lit_scores) >= 40


@pytest.mark.xfail(strict=True, reason="a low-key portrait is lifted from a mean of 67 to 91: 19 dB")
def test_none_is_changed_much(well_lit_scores):
    assert min(well_lit_scores) >= 25
