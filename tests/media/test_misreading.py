"""Files as cameras and programs really save them give the picture that they show."""

import io
import re
import struct
import zlib
from pathlib import Path

import clips
import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import gap, load, names_in, save
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, IptcImagePlugin, PngImagePlugin
from scenes import dark_photo

from lle import Enhancer, LleError, read_picture, write_picture
from lle.base.pixels import srgb_to_linear
from lle.media.profiles import profile_of_code_points
from lle.training.data.dataset import Store

Tag = ExifTags.Base
DARK = np.ascontiguousarray(dark_photo()[100:164, 200:296])
PHOTO = DARK * 6
GAMMA, COPY = Enhancer("gamma"), Enhancer("gamma", strength=0)
SRGB = imagecodecs.cms_profile("srgb")


def shown(path):
    """In sRGB, by LittleCMS."""
    with Image.open(path) as image:
        icc = io.BytesIO(image.info.get("icc_profile") or SRGB)
        return np.asarray(
            ImageCms.profileToProfile(image.convert("RGB"), icc, io.BytesIO(SRGB), flags=ImageCms.Flags.NOOPTIMIZE)
        )


def with_chunk(path, kind, content):
    data = Path(path).read_bytes()
    chunk = len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)
    Path(path).write_bytes(data[:33] + chunk + data[33:])


def with_segment(path, marker, content):
    data = Path(path).read_bytes()
    Path(path).write_bytes(data[:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + data[2:])


@given(
    st.sampled_from([None, "lzw", "zlib", "zstd", "packbits", "lzma"]),
    st.sampled_from("BHf"),
    st.integers(1, 4),
    st.sampled_from(["contig", "separate"]),
    st.sampled_from([None, (16, 32)]),
    st.sampled_from("<>"),
    st.booleans(),
)
def test_tiff_in_any_layout(tmp_path_factory, compression, kind, channels, planes, tile, order, big):
    pixels = (np.dstack([PHOTO, PHOTO])[:21, :37, :channels] * {"B": 1, "H": 257.0, "f": 1 / 255}[kind]).astype(kind)
    stored = pixels[..., 0] if channels == 1 else pixels if planes == "contig" else pixels.transpose(2, 0, 1)
    options = {"photometric": "minisblack" if channels < 3 else "rgb", "extrasamples": [2] * (1 - channels % 2)}
    options |= {"compression": compression, "planarconfig": planes if channels > 1 else None, "tile": tile}
    path = tmp_path_factory.mktemp("tiff") / "a.tif"
    tifffile.imwrite(path, stored, byteorder=order, bigtiff=big, extratags=[(315, "s", 0, "Someone")], **options)
    picture = read_picture(path)
    assert picture.colour.dtype == kind and gap(picture.stacked(), pixels) == 0
    assert b"Someone" in picture.metadata.exif


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("1", "group4"),
        ("P", "tiff_lzw"),
        ("CMYK", None),
        ("YCbCr", None),
        ("YCbCr", "jpeg"),
        ("RGB", "jpeg"),
        ("LAB", None),
    ],
)
def test_tiff_in_any_colour_model(here, mode, compression):
    Image.fromarray(PHOTO).convert(mode).save("a.tif", compression=compression)
    expected = np.asarray(Image.open("a.tif").convert("RGB"))
    assert np.abs(read_picture("a.tif").rgb8().astype(int) - expected).mean() < 1


def test_a_spare_channel_is_no_transparency(here):
    tifffile.imwrite("a.tif", np.dstack([PHOTO, PHOTO[..., 0] * 0]), photometric="rgb", extrasamples=[0])
    assert COPY.enhance_file("a.tif", "b.png") == ["left out its spare channel"]
    assert gap(load("b.png"), PHOTO) == 0


@pytest.mark.parametrize("bits", [10, 12])
def test_sensor_values_in_sixteen_bits_are_brightened(here, compact, bits):
    values = (PHOTO[..., 1] / 255 * (2**bits - 1)).round().astype(np.uint16)
    tifffile.imwrite("a.tif", values)
    assert f"{bits} bits" in compact.enhance_file("a.tif", "b.tif")[0]
    assert abs(tifffile.imread("b.tif").mean() / 257 - compact(PHOTO[..., 1]).mean()) < 2
    COPY.enhance_file("a.tif", "same.tif")
    assert gap(tifffile.imread("same.tif"), values) == 0


def test_a_deep_picture_that_is_simply_dark_is_not_taken_for_one(compact):
    assert compact(np.random.default_rng(0).normal(500, 100, (200, 300)).astype(np.uint16)).mean() / 257 < 25
    assert gap(compact(DARK // 3 * np.uint16(257)) / 257, compact(DARK // 3)) <= 1


@pytest.mark.parametrize(("bits", "channels"), [(8, 3), (8, 1), (10, 3), (16, 4)])
def test_jpeg_xl(lle, here, bits, channels):
    values = (np.dstack([PHOTO, PHOTO])[..., :channels] / 255 * (2**bits - 1)).round().astype("B" if bits == 8 else "H")
    Path("dark").mkdir()
    Path("dark/a.JXL").write_bytes(imagecodecs.jpegxl_encode(values.squeeze(), lossless=True, bitspersample=bits))
    lle("enhance", "dark", "-o", "out", "-m", "gamma", "--strength", "0")
    result = np.atleast_3d(imagecodecs.imread("out/a.png"))
    assert gap(result / np.iinfo(result.dtype).max, values / (2**bits - 1)) < 1e-5


def test_jpeg_xl_keeps_its_curve_and_a_repacked_jpeg_its_metadata(here):
    light = srgb_to_linear(PHOTO / 255).astype(np.float32)  # imagecodecs marks floats as linear
    Path("linear.jxl").write_bytes(imagecodecs.jpegxl_encode(light, lossless=True))
    COPY.enhance_file("linear.jxl", "b.tif", strip_metadata=True)
    assert gap(tifffile.imread("b.tif") * 255, PHOTO) < 1
    jpeg = save("a.jpg", PHOTO, comment="Kept", icc_profile=imagecodecs.cms_profile("adobergb")).read_bytes()
    Path("a.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(jpeg))
    COPY.enhance_file("a.jxl", "b.jpg")
    before, after = Image.open("a.jpg"), Image.open("b.jpg")
    assert gap(np.asarray(after), np.asarray(before)) == 0
    assert (after.info["comment"], after.info["icc_profile"]) == (b"Kept", before.info["icc_profile"])


@given(st.floats(0.3, 0.7), st.integers(1000, 3000), st.booleans())
@example(0.44140625, 1793, True)  # it ends within a table between two scans
def test_a_jpeg_with_a_hole_is_refused(tmp_path_factory, share, size, progressive):
    path = save(
        tmp_path_factory.mktemp("hole") / "a.jpg", dark_photo(1)[:128, :128], quality=95, progressive=progressive
    )
    data = path.read_bytes()
    start = int(len(data) * share)
    path.write_bytes(data[:start] + data[start + size :])
    with pytest.raises(LleError, match="damaged"):
        read_picture(path)


def test_padding_and_odd_chroma_are_no_damage(here, capfd):
    data = save("a.jpg", PHOTO).read_bytes()
    Path("padded.jpg").write_bytes(data[:20] + bytes(5) + data[20:-2] + bytes(300) + data[-2:] + bytes(99))
    assert gap(read_picture("padded.jpg").colour, load("a.jpg")) == 0
    cv2.imwrite("odd.jpg", PHOTO, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411])
    assert gap(read_picture("odd.jpg").colour, load("odd.jpg")) == 0
    assert not capfd.readouterr().err


@pytest.mark.parametrize("method", ["compact", "he"])
def test_invisible_pixels_have_no_say_and_stay(method):
    enhance, visible = Enhancer(method), np.hypot(*np.ogrid[-32:32, -48:48]) < 30
    cutouts = [
        np.dstack([np.where(visible[..., None], DARK, hidden), visible * 255]).astype("B") for hidden in (0, 255)
    ]
    black, white = map(enhance, cutouts)
    assert gap(black[visible], white[visible]) == 0 and (white[~visible][:, :3] == 255).all()
    framed = np.pad(np.dstack([DARK, np.full(DARK.shape[:2], 255, "B")]), ((50, 9), (70, 0), (0, 0)))
    assert gap(enhance(framed)[50:-9, 70:, :3], enhance(DARK)) == 0


def test_a_camera_s_mark_for_adobe_rgb(here):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {Tag.ColorSpace: 65535, ExifTags.IFD.Interop: {1: "R03"}}
    save("marked.jpg", PHOTO, exif=exif.tobytes())
    save("twin.jpg", PHOTO, icc_profile=imagecodecs.cms_profile("adobergb"))
    for target, strip in (("b.tif", False), ("b.png", True)):
        COPY.enhance_file("marked.jpg", target, strip_metadata=strip)
        assert gap(shown(target), shown("twin.jpg")) <= 1 < gap(load("marked.jpg"), shown("twin.jpg"))


def table_profile(with_matrix):
    """Linear light with sRGB's primaries, as a look-up table. A matrix beside it says otherwise."""
    primaries = np.array([[0.4361, 0.2225, 0.0139], [0.3851, 0.7169, 0.0971], [0.1431, 0.0606, 0.7141]])
    corners = np.array(list(np.ndindex(2, 2, 2))) @ primaries * 32768
    straight = struct.pack(">6H", *[0, 65535] * 3)
    table = b"mft2" + bytes(4) + bytes([3, 3, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes() + b"\0\2\0\2"
    tags = {b"A2B0": table + straight + corners.round().astype(">u2").tobytes() + straight}
    for at in range(132, 132 + 12 * SRGB[131], 12):
        name, start, size = struct.unpack_from(">4sII", SRGB, at)
        if with_matrix or name == b"wtpt":
            tags[name] = SRGB[start : start + size] + bytes(-size % 4)
    index, start = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, content in tags.items():
        index, start = index + struct.pack(">4sII", name, start, len(content)), start + len(content)
    return start.to_bytes(4) + SRGB[4:128] + index + b"".join(tags.values())


@pytest.mark.parametrize("with_matrix", [False, True])
def test_a_profile_of_look_up_tables(here, compact, with_matrix):
    save(
        "a.png", (srgb_to_linear(DARK * 2 / 255) * 255).round().astype(np.uint8), icc_profile=table_profile(with_matrix)
    )
    assert shown("a.png").mean() > 3 * load("a.png").mean()
    COPY.enhance_file("a.png", "bare.png", strip_metadata=True)
    assert "icc_profile" not in Image.open("bare.png").info and gap(load("bare.png"), shown("a.png")) <= 2
    compact.enhance_file("a.png", "b.png")
    assert shown("b.png").mean() == pytest.approx(compact(shown("a.png")).mean(), abs=2)


@pytest.mark.parametrize("primaries", [9, 12], ids=["BT.2020", "P3"])
@pytest.mark.parametrize("tint", [(1, 0.35, 0.1), (0.15, 0.3, 1), (1, 1, 1)])
def test_a_wide_gamut_is_exposed_as_srgb_is(request, here, compact, primaries, tint):
    if (primaries, tint[2]) == (9, 0.1):
        request.applymarker(pytest.mark.xfail(strict=True, reason="45 for 50: the curve runs in the file's primaries"))
    dark, wide = (DARK[..., 1:2] * 4 * np.array(tint)).astype(np.uint8), profile_of_code_points(primaries, 13, None)
    ImageCms.profileToProfile(Image.fromarray(dark), ImageCms.createProfile("sRGB"), io.BytesIO(wide)).save("a.png")
    compact.enhance_file("a.png", "b.png")
    assert shown("b.png").mean() == pytest.approx(compact(dark).mean(), rel=0.06)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".bmp"])
def test_a_curve_named_by_number(here, suffix):
    with_chunk(save("a.png", DARK), b"cICP", bytes([1, 8, 0, 1]))
    write_picture(f"b{suffix}", read_picture("a.png"))
    assert gap(srgb_to_linear(shown(f"b{suffix}") / 255) * 255, DARK) < 1.5


@pytest.mark.parametrize("keyword", ["APP1", "exif"])
def test_exif_as_png_text(here, keyword):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[Tag.Orientation] = 6
    text.add_text(
        f"Raw profile type {keyword}", f"\n{keyword}\n{len(exif.tobytes()):8}\n{exif.tobytes().hex()}\n", zip=True
    )
    write_picture("b.png", read_picture(save("a.png", DARK, pnginfo=text)))
    assert gap(load("b.png"), np.rot90(DARK, -1)) == 0 and Image.open("b.png").getexif()[Tag.Orientation] == 1


def test_premultiplied_heic(here):
    halved = np.dstack([PHOTO // 2, np.full(PHOTO.shape[:2], 128, np.uint8)])
    pillow_heif.encode("RGBa", (96, 64), halved.tobytes(), "a.heic", quality=-1, chroma=444, matrix_coefficients=0)
    COPY.enhance_file("a.heic", "b.png")
    assert gap(load("b.png")[..., :3], PHOTO) <= 2


IPTC = b"\x1c\x02\x19\0\x07evening"
PATH = struct.pack(">4sHHI", b"8BIM", 2000, 0, 12) + b"clipping way"


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".bmp"])
def test_each_piece_is_carried_over_or_named(here, suffix):
    save("a.jpg", DARK, comment="By the pier", xmp=b"<x:xmpmeta>five stars</x:xmpmeta>", dpi=(300, 300))
    with_segment("a.jpg", 0xED, b"Photoshop 3.0\0" + struct.pack(">4sHHI", b"8BIM", 0x404, 0, 12) + IPTC + PATH)
    with_segment("a.jpg", 0xE5, b"the maker's own")
    notes = "; ".join(GAMMA.enhance_file("a.jpg", f"b{suffix}"))
    GAMMA.enhance_file(f"b{suffix}", "back.jpg")
    pieces = {"IPTC": IPTC, "Photoshop": PATH, "comment": b"By the pier", "XMP": b"five stars", "APP5": b"maker's own"}
    named = {name for name in pieces if name in notes}
    assert named == {name for name, content in pieces.items() if content not in Path("back.jpg").read_bytes()}
    assert len(named) == {".jpg": 0, ".png": 1, ".tif": 1, ".bmp": 5}.get(suffix, 3)
    assert Image.open("back.jpg").info["dpi"] == pytest.approx((300, 300), abs=0.5)
    if suffix in (".jpg", ".tif"):
        assert IptcImagePlugin.getiptcinfo(Image.open(f"b{suffix}")) == {(2, 25): b"evening"}


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp", ".avif"])
def test_png_text_finds_its_place(here, suffix):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("Copyright", "© Zoë 夜", zip=True)
    text.add_text("Lens", "50 mm")
    assert GAMMA.enhance_file(save("a.png", DARK, pnginfo=text), f"b{suffix}") == []
    assert Image.open(f"b{suffix}").getexif()[Tag.Copyright].encode("latin-1").decode() == "© Zoë 夜"
    assert b"Lens: 50 mm" in Path(f"b{suffix}").read_bytes()
    assert "PNG text Copyright" in GAMMA.enhance_file("a.png", "b.bmp")[0]


def test_metadata_over_a_jpeg_s_64_kb(here):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {Tag.MakerNote: bytes(70_000), Tag.ISOSpeedRatings: 6400}
    xmp = b"<x:xmpmeta><rdf:RDF><rdf:Description>%s</rdf:Description></rdf:RDF></x:xmpmeta>" % (b"history " * 20_000)
    notes = GAMMA.enhance_file(save("a.webp", DARK, exif=exif.tobytes(), xmp=xmp), "b.jpg")
    assert "MakerNote" in notes[0] and "extended XMP" in notes[1]
    assert Image.open("b.jpg").getexif().get_ifd(ExifTags.IFD.Exif) == {Tag.ISOSpeedRatings: 6400}
    GAMMA.enhance_file("b.jpg", "back.webp")
    assert b"history " * 20_000 in Image.open("back.webp").info["xmp"]


def test_a_motion_clip_comes_along_or_is_named(here):
    items = [
        f'<rdf:li><Container:Item Item:Semantic="{kind}"/></rdf:li>' for kind in ("Primary", "GainMap", "MotionPhoto")
    ]
    xmp = f'<rdf:Description GCamera:MotionPhoto="1"><Container:Directory>{"".join(items)}</Container:Directory>'
    clip = clips.write("clip.mp4", clips.pan(2)).read_bytes()
    gain_map = save("map.jpg", DARK[..., 0], xmp=b'<rdf:Description hdrgm:Version="1.0"/>').read_bytes()
    Path("a.jpg").write_bytes(save("a.jpg", DARK, xmp=xmp.encode()).read_bytes() + gain_map + clip)
    assert GAMMA.enhance_file("a.jpg", "b.jpg") == ["left out its gain map"]
    assert Path("b.jpg").read_bytes().endswith(b"\xff\xd9" + clip)
    assert Image.open("b.jpg").info["xmp"] == xmp.replace(items[1], "").encode()
    for target, strip in (("b.png", False), ("bare.jpg", True)):
        assert "motion clip" in COPY.enhance_file("a.jpg", target, strip_metadata=strip)[1]
        assert not any(trace in Path(target).read_bytes() for trace in (b"ftyp", b"MotionPhoto"))


def test_training_reads_colour_as_enhancing_does(lle, here, tiny_vgg):
    ramp = np.linspace(4200, 5200, 105).astype(np.uint16)[None, :, None] * np.ones((40, 1, 3), np.uint16)
    tifffile.imwrite("deep.tif", ramp)
    assert len(np.unique(Store()[Path("deep.tif")])) == 105
    for folder in ("low", "high"):
        Path(folder).mkdir()
    for turn in range(2):
        linear = (srgb_to_linear(np.rot90(DARK, 2 * turn) / 255) * 65535).round().astype(np.uint16)
        Path(f"low/{turn}.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(linear)))
        with_chunk(f"low/{turn}.png", b"gAMA", (10**5).to_bytes(4))
        save(f"high/{turn}.png", np.rot90(PHOTO, 2 * turn))
    assert gap(Store()[Path("low/0.png")] / 257, DARK) < 0.1
    quick = ["--steps", "8", "--crop", "32", "--batch-size", "8", "--features", tiny_vgg]
    lle("train", "--dark", "low", "--bright", "high", "--bright", "high", *quick, "-o", "run")
    assert gap(load("run/previews/0000008.jpg")[:240].mean(axis=(0, 1)), DARK.mean(axis=(0, 1))) < 2
    assert "weights.safetensors" in names_in("run")


def test_png_profiles_as_exiftool_names_them(here):
    record, text = b"\x1c\x02\x50\x00\x03Ann", PngImagePlugin.PngInfo()
    text.add_text("Raw profile type iptc", f"\nIPTC profile\n{len(record):8}\n{record.hex()}\n", zip=True)
    GAMMA.enhance_file(save("a.png", DARK, pnginfo=text), "b.jpg")
    assert IptcImagePlugin.getiptcinfo(Image.open("b.jpg"))[2, 80] == b"Ann"


def test_a_tiff_s_picture_may_hide_behind_its_thumbnail_or_be_a_stack(here):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(DARK[::4, ::4], subfiletype=1, subifds=1)
        file.write(DARK)
    assert gap(read_picture("a.tif").colour, DARK) == 0
    tifffile.imwrite("b.tif", np.stack([DARK[..., 0]] * 5), imagej=True, truncate=True)
    with pytest.raises(LleError, match="5 pages"):
        read_picture("b.tif")


def test_ycbcr_tiff_of_studio_range(here):
    """Black, white and red in BT.601's codes."""
    codes, limits = (
        np.array([[[16, 128, 128], [235, 128, 128], [81, 90, 240]]], np.uint8),
        (16, 235, 128, 240, 128, 240),
    )
    tifffile.imwrite("a.tif", codes, photometric="ycbcr", subsampling=(1, 1))
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["ReferenceBlackWhite"].overwrite(tuple(part for limit in limits for part in (limit, 1)))
    assert gap(read_picture("a.tif").colour, np.array([[[0, 0, 0], [255, 255, 255], [255, 0, 0]]])) <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_marked_face_turns_with_a_picture_that_only_xmp_orients(here, orientation):
    pixels = np.zeros((10, 20), np.uint8)
    pixels[2, 15] = 255
    area = '<mwg-rs:Area stArea:x="0.775"><stArea:y>0.25</stArea:y></mwg-rs:Area>'
    xmp = f'<d tiff:Orientation="{orientation}"><mwg-rs:Regions>{area}</mwg-rs:Regions></d>'.encode()
    tifffile.imwrite("a.tif", pixels, extratags=[(700, 1, len(xmp), xmp, True)])
    picture = read_picture("a.tif")
    x, y = (float(re.search(rb"stArea:%c\W+([\d.]+)" % axis, picture.metadata.xmp)[1]) for axis in b"xy")
    height, width = picture.colour.shape[:2]
    assert (height > width) == (orientation > 4) and picture.colour[int(y * height), int(x * width)] == 255
