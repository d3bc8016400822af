import io
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import rawpy
import tifffile
from helpers import SHARED, gap, load, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps
from scenes import dark_photo

from lle import Enhancer, LleError, Picture, read_picture, write_picture
from lle.base.pixels import linear_to_srgb, srgb_to_linear
from lle.media.formats import RAW_SUFFIXES, STILL_SUFFIXES
from lle.media.picture import Metadata
from lle.media.profiles import profile_of_code_points

Tag = ExifTags.Base
DARK = dark_photo()[100:164, 200:296]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6" hdrgm:Version="1.0" xmp:Rating="5">'
    b"<xmp:Thumbnails><rdf:li/></xmp:Thumbnails></rdf:Description></x:xmpmeta>"
)
REFUSED = {
    "seine_hdr_rec2020.avif": "PQ",
    "10ct_32bit_128.tiff": "photometric",
    "multipage.tiff": "3 pages",
    "rotating-squares.webp": "animation",
}
BEYOND_PILLOW = {"shapes_lzw_12bps.tif": 4095, "shapes_lzw_predictor3.tif": 1}  # the white of each
STILLS = sorted(path for path in SHARED.glob("files/*/*") if path.suffix.lower() in STILL_SUFFIXES)


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif.update({Tag.Model: "Night 1", Tag.Orientation: orientation})
    exif[ExifTags.IFD.Exif] = {Tag.DateTimeOriginal: "2026:01:02 03:04:05"}
    exif[ExifTags.IFD.GPSInfo] = {1: "N"}
    return exif.tobytes()


def as_others_show(path):
    """Upright RGBA in 0..255, by LibRaw or Pillow."""
    if path.suffix.lower() in RAW_SUFFIXES:
        with rawpy.imread(str(path)) as raw:
            options = {"use_camera_wb": True, "no_auto_bright": True, "gamma": (1, 1), "adjust_maximum_thr": 0}
            image = Image.fromarray(
                (255 * linear_to_srgb(raw.postprocess(output_bps=16, **options) / 65535)).round().astype(np.uint8)
            )
        return np.asarray(image.convert("RGBA"), float)
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode == "CMYK" and "icc_profile" in image.info:
            image = ImageCms.profileToProfile(
                image, io.BytesIO(image.info["icc_profile"]), io.BytesIO(SRGB), outputMode="RGB"
            )
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(
                (np.asarray(image) * (255 if image.mode == "F" else 1 / 257)).round().astype(np.uint8)
            )
        return np.asarray(image.convert("RGBA"), float)


def opened(path):
    return pillow_heif.open_heif(path).to_pillow() if Path(path).suffix == ".heic" else Image.open(path)


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(1, 4),
    st.sampled_from([("B", ".png"), ("H", ".png"), ("B", ".tif"), ("H", ".tif")]),
)
def test_round_trip(tmp_path_factory, height, width, channels, form):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(form[0]).max, (height, width, channels), form[0])
    path = tmp_path_factory.mktemp("trip") / f"a{form[1]}"
    write_picture(path, Picture.of(pixels))
    again = read_picture(path).stacked()
    assert again.dtype == pixels.dtype and gap(again, pixels) == 0
    if form[1] == ".tif":
        assert gap(tifffile.imread(path).reshape(pixels.shape), pixels) == 0
    elif form[0] == "B":
        assert gap(load(path).reshape(pixels.shape), pixels) == 0


@given(st.integers(1, 8), st.sampled_from([".png", ".jpg", ".webp", ".avif", ".tif"]), st.integers(2, 30))
def test_orientation_is_applied_exactly_once(tmp_path_factory, orientation, suffix, width):
    source = save(tmp_path_factory.mktemp("turn") / f"a{suffix}", DARK[:9, :width] * 6, exif=camera_exif(orientation))
    target = source.with_name("out.png")
    write_picture(target, read_picture(source))
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(source.read_bytes()))))
    assert gap(load(target), expected) == 0
    assert Image.open(target).getexif().get(Tag.Orientation, 1) == 1


@pytest.mark.parametrize("layout", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
def test_deep_tiff_layouts_and_orientation(tmp_path, layout, order):
    pixels = DARK.astype(np.uint16) * 1001
    stored = pixels if layout == "contig" else pixels.transpose(2, 0, 1)
    turned = [(Tag.Orientation, "H", 1, 6)]
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout, byteorder=order, extratags=turned
    )
    assert gap(read_picture(tmp_path / "a.tif").colour, np.rot90(pixels, -1)) == 0


def test_float_tiff(tmp_path):
    values = (DARK / 255).astype(np.float32)
    tifffile.imwrite(tmp_path / "a.tif", values, bigtiff=True, photometric="rgb")
    Enhancer("gamma").enhance_file(tmp_path / "a.tif", tmp_path / "b.tif")
    assert gap(tifffile.imread(tmp_path / "b.tif"), values ** (1 / 2.2)) < 1e-6
    tifffile.imwrite(tmp_path / "a.tif", values * 100, photometric="rgb")
    with pytest.raises(LleError, match="scale them"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_metadata_is_kept_or_stripped(lle, here, suffix):
    save("a.jpg", DARK, exif=camera_exif(6), icc_profile=SRGB, xmp=XMP)
    lle("enhance", "a.jpg", "-o", f"kept{suffix}", "-m", "gamma")
    image = opened(f"kept{suffix}")
    exif, xmp = image.getexif(), image.info["xmp"]
    assert (image.size, image.info["icc_profile"]) == ((64, 96), SRGB)
    assert (exif[Tag.Model], exif.get(Tag.Orientation, 1)) == ("Night 1", 1)
    assert exif.get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] == "2026:01:02 03:04:05"
    assert exif.get_ifd(ExifTags.IFD.GPSInfo)[1] == "N"
    assert b'Rating="5"' in xmp and not any(stale in xmp for stale in (b'"6"', b"hdrgm", b"Thumbnails"))
    lle("enhance", f"kept{suffix}", "-o", f"bare{suffix}", "-m", "gamma", "--strength", "0", "--strip-metadata")
    assert not any(trace in Path(f"bare{suffix}").read_bytes() for trace in (b"Night 1", b"2026:", b"Rating"))
    assert not opened(f"bare{suffix}").info.get("icc_profile")


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".bmp"])
def test_strength_zero_keeps_the_pixels_of_lossy_files(lle, here, suffix):
    save(f"a{suffix}", DARK * 6, quality=60)
    lle("enhance", f"a{suffix}", "-o", f"b{suffix}", "--strength", "0")
    assert gap(load(f"b{suffix}"), load(f"a{suffix}")) == 0


@pytest.mark.parametrize("suffix", [".avif", ".heic"])
def test_ten_bits_stay(tmp_path, suffix):
    ramp = np.linspace(0, 65535, 64 * 64 * 3).astype(np.uint16).reshape(64, 64, 3)
    write_picture(tmp_path / f"a{suffix}", Picture(ramp), exact=True)
    assert gap(read_picture(tmp_path / f"a{suffix}").colour, ramp) <= 64


def test_a_linear_file_gives_the_same_picture_as_an_srgb_one(tmp_path, compact):
    linear = (srgb_to_linear(DARK / 255) * 65535).round().astype(np.uint16)
    write_picture(tmp_path / "a.png", Picture(linear, metadata=Metadata(png_chunks=((b"gAMA", (10**5).to_bytes(4)),))))
    Enhancer("gamma", strength=0).enhance_file(tmp_path / "a.png", tmp_path / "profiled.tif")
    for name in ("a.png", "profiled.tif"):
        compact.enhance_file(tmp_path / name, tmp_path / "out.png", overwrite=True, strip_metadata=True)
        assert gap(read_picture(tmp_path / "out.png").rgb8(), compact(DARK)) <= 2


def test_stripping_a_profile_keeps_the_colours(lle, here):
    p3 = profile_of_code_points(12, 13, None)
    save("a.png", DARK * 5, icc_profile=p3)
    lle("enhance", "a.png", "-o", "b.png", "-m", "gamma", "--strength", "0", "--strip-metadata")
    expected = np.asarray(ImageCms.profileToProfile(Image.open("a.png"), io.BytesIO(p3), io.BytesIO(SRGB)))
    assert gap(load("b.png"), expected) <= 1 < gap(load("a.png"), expected)


def test_transparency_is_not_dropped(lle, here):
    save("a.png", np.dstack([DARK, DARK[..., 0]]))
    assert "transparency" in lle("enhance", "a.png", "-o", "b.jpg", "-m", "gamma", code=1).err


def test_broken_exif_does_not_cost_the_picture(tmp_path):
    for exif in (b"Exif\0\0nonsense", camera_exif()[:30]):
        Enhancer("gamma").enhance_file(save(tmp_path / "a.jpg", DARK, exif=exif), tmp_path / "b.jpg", overwrite=True)
        assert load(tmp_path / "b.jpg").shape == DARK.shape


@given(st.sampled_from([".png", ".jpg", ".webp", ".avif", ".tif", ".bmp"]), st.floats(0, 0.9))
def test_a_file_cut_short_is_always_refused(tmp_path_factory, suffix, share):
    path = save(tmp_path_factory.mktemp("cut") / f"a{suffix}", DARK * 6)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(LleError, match=f"a{suffix}"):
        read_picture(path)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.heic", "pillow_heif", "heic"), ("a.NEF", "rawpy", "raw"), ("a.mov", "av", "video")],
)
def test_a_missing_extra_is_a_failure_that_names_it(lle, here, monkeypatch, name, module, extra):
    save("dark/b.png", DARK)
    Path("dark", name).write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    monkeypatch.setitem(sys.modules, module, None)
    result = lle("enhance", "dark", "-o", "out", "-m", "gamma", code=1)
    assert f'pip install ".[{extra}]"' in result.err and name in result.err
    assert "1 picture" in result.out


@pytest.mark.parametrize("source", STILLS, ids=lambda path: path.name)
def test_real_files_come_back_whole(lle, tmp_path, source):
    options = ["--format", "tif"] if source.name == "arrow.heic" else []  # lossless HEIC of 12 megapixels is slow
    command = ("enhance", source, "-o", tmp_path, "-m", "gamma", "--strength", "0", *options)
    if source.name in REFUSED:
        assert REFUSED[source.name] in lle(*command, code=1).err
        return
    lle(*command)
    (target,) = tmp_path.iterdir()
    if target.read_bytes() == source.read_bytes():  # a copy, which would leave the writer untried
        write_picture(target, read_picture(source), exact=True)
    before, after = read_picture(source), read_picture(target)
    recoded = target.suffix == ".jpg" and before.jpeg is None  # turned or CMYK
    if white := BEYOND_PILLOW.get(source.name):
        shown = [tifffile.imread(source) * (255 / white), tifffile.imread(target) * (255 if white == 1 else 1 / 257)]
    else:
        shown = [
            np.dstack([rgba[..., :3] * rgba[..., 3:] / 255, rgba[..., 3]])
            for rgba in map(as_others_show, (source, target))
        ]
    assert np.abs(shown[0] - shown[1]).mean() <= 1
    assert after.colour.dtype == before.colour.dtype
    assert gap(after.stacked(), before.stacked()) <= (4 if recoded else 0)
    assert (after.metadata.icc, after.metadata.xmp) == (before.metadata.icc, before.metadata.xmp)
    assert bool(after.metadata.exif) == bool(before.metadata.exif)


@pytest.mark.parametrize(
    ("name", "twin", "levels"),
    [
        *((f"orientation/Portrait_{n}.jpg", "orientation/Portrait_1.jpg", 4) for n in (0, 2, 3, 4, 6, 8)),
        ("orientation/g4_orientation_6.tif", "orientation/g4_orientation_1.tif", 1),
        ("tiff/shapes_lzw_12bps.tif", "tiff/shapes_lzw_tiled.tif", 0.5),
        ("tiff/shapes_lzw_predictor3.tif", "tiff/shapes_lzw_tiled.tif", 0.5),
        ("tiff/tiff_strip_planar_16bit_RGB.tiff", "tiff/tiff_16bit_RGB.tiff", 0),
        ("png/basi2c16.png", "png/basn2c16.png", 0),
    ],
)
def test_real_files_equal_their_plain_twins(shared, name, twin, levels):
    first, second = (read_picture(shared / "files" / each).rgb8() for each in (name, twin))
    assert np.abs(first.astype(int) - second).mean() <= levels


def test_raw_is_developed_in_full_without_brightening(shared):
    picture = read_picture(shared / "files/raw/colorchart.dng")
    assert (picture.colour.shape, picture.colour.dtype) == ((1156, 1734, 3), np.uint16)
    with rawpy.imread(str(shared / "files/raw/colorchart.dng")) as raw:
        options = {"no_auto_bright": True, "use_camera_wb": True, "adjust_maximum_thr": 0}
        light = raw.postprocess(output_bps=16, gamma=(1, 1), **options) / 65535
    assert gap(srgb_to_linear(picture.colour / 65535), light) < 1e-3
    assert b"Canon" in picture.metadata.exif


@pytest.mark.parametrize("more", [[], ["--strength", "0", "--strip-metadata"]])
@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("apple_gainmap_new.jpg", "gain map"),
        ("frozenpond.mpo", "second picture"),
        ("seine_sdr_gainmap_srgb.jpg", "gain map"),
    ],
)
def test_thumbnails_are_dropped_and_gain_maps_named(lle, shared, tmp_path, name, lost, more):
    source = shared / "files/mpo" / name
    assert f"{name}: left out its {lost}" in lle("enhance", source, "-o", tmp_path / "a.jpg", "-m", "gamma", *more).err
    content = (tmp_path / "a.jpg").read_bytes()
    assert content.count(b"\xff\xd8\xff") == 1 and b"hdrgm:Version" not in content
    assert not lle("enhance", source, "-o", tmp_path / "same.jpg", "-m", "gamma", "--strength", "0").err
    assert (tmp_path / "same.jpg").read_bytes() == source.read_bytes()


def test_names_and_keywords_survive_tiff(tmp_path):
    exif, iptc = Image.Exif(), b"\x1c\x02\x19\0\x07evening"
    exif[Tag.Copyright] = "© Zoë 夜".encode()
    tags = [
        (Tag.IPTCNAA, "I", 3, tuple(np.frombuffer(iptc, "<u4").tolist())),
        (Tag.Copyright, "s", 0, exif[Tag.Copyright]),
    ]
    tifffile.imwrite(tmp_path / "0.tif", DARK, extratags=tags)
    for source, target in (("0.tif", "1.jpg"), ("1.jpg", "2.tif"), ("2.tif", "3.tif")):
        Enhancer("gamma").enhance_file(tmp_path / source, tmp_path / target)
        assert all(text in (tmp_path / target).read_bytes() for text in (exif[Tag.Copyright], iptc))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("I", {"photometric": "rgb", "planarconfig": "separate"}),
        ("H", {"photometric": "minisblack", "planarconfig": "separate"}),
        ("b", {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_tiff_layouts_of_unknown_meaning_are_refused(tmp_path, dtype, options):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((3, 32, 32), dtype), **options)
    with pytest.raises(LleError, match="must"):
        read_picture(tmp_path / "a.tif")
