"""A whole camera roll: what is copied, what is marked, and what a second run does."""

import os
import shutil
from pathlib import Path

import clips
import numpy as np
import pandas as pd
import pytest
from helpers import gap, load, names_in, save
from PIL import ExifTags, Image
from scenes import dark_photo
from skimage import data

from lle import Enhancer, __version__, read_picture, write_picture

DARK, GOOD = dark_photo()[100:190, 200:320], data.astronaut()[::3, ::3]
RUN = ("enhance", "roll", "-o", "out", "-m", "fast")
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description {}/></rdf:RDF></x:xmpmeta>'
RATING, EDITS = XMP.format('xmp:Rating="5"'), XMP.format('crs:Exposure2012="+2.0"')
LONG_AGO = 1_300_000_000_123_000_000


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.fixture
def roll(here):
    save("roll/dark.jpg", DARK)
    save("roll/night.png", DARK[::-1])
    save("roll/good.jpg", np.rot90(GOOD), exif=turned(6))
    clips.write("roll/clip.mp4", clips.pan())
    for path in Path("roll").iterdir():
        os.utime(path, ns=(LONG_AGO, LONG_AGO))
    return Path("roll")


def state(folder):
    return {name: (Path(folder, name).read_bytes(), Path(folder, name).stat().st_ctime_ns) for name in names_in(folder)}


def test_a_run_copies_what_needs_nothing_and_keeps_dates(lle, roll):
    os.utime(clips.write("roll/day.mkv", [GOOD[:170, :170]] * 3), ns=(LONG_AGO, LONG_AGO))
    assert lle(*RUN).out.endswith(": 3 brightened, 2 unchanged, 0 skipped, 0 failed\n")
    for name in ("good.jpg", "day.mkv"):
        assert Path("out", name).read_bytes() == (roll / name).read_bytes()
    assert {path.stat().st_mtime_ns for path in Path("out").iterdir()} == {LONG_AGO}
    assert "5 skipped" in lle(*RUN).out
    lle("enhance", roll, "-o", "changed", "-m", "fast", "--only-changed")
    assert names_in("changed") == ["clip.mp4", "dark.jpg", "night.png"]


def test_a_dry_run_writes_nothing_and_foretells_the_run(lle, roll):
    (roll / "bad.jpg").write_text("no")
    (roll / "dark.xmp").write_text(EDITS)
    before = state(".")
    result = lle(*RUN, "--dry-run", "--csv", "a.csv", "--preview", "a.html", code=1)
    assert state(".") == before and list(Path().iterdir()) == [roll]
    *lines, last = result.out.splitlines()
    assert "brighten  roll/dark.jpg -> out/dark.jpg" in lines and "unchanged roll/good.jpg -> out/good.jpg" in lines
    real = lle(*RUN, code=1)
    assert last.replace("Would write", "Wrote") == real.out.strip()
    assert set(real.err.splitlines()) < set(result.err.splitlines())


def test_a_rerun_does_only_the_new_and_keeps_a_correction(lle, roll):
    lle(*RUN)
    lle("enhance", roll / "dark.jpg", "-o", "out", "-m", "fast", "--exposure", "-1", "--overwrite")
    before = state("out")
    save("roll/new.png", DARK)
    result = lle(*RUN)
    assert "1 brightened, 0 unchanged, 4 skipped" in result.out and "keeping out/dark.jpg" in result.err
    assert state("out").items() > before.items()


@pytest.mark.parametrize("kind", ["foreign", "backup", "new source", "new settings", "stripped"])
def test_anything_else_stops_the_run(lle, refused, roll, kind):
    lle(*RUN)
    more = {"new settings": ["--warmth", "0.2"], "stripped": ["--strip-metadata"]}.get(kind, [])
    if kind == "foreign":
        save("out/dark.jpg", GOOD)
    elif kind == "backup":
        shutil.copytree("roll", "out", dirs_exist_ok=True)
    elif kind == "new source":
        save("roll/dark.jpg", DARK[:50])
    save("roll/new.png", DARK)
    before = state("out")
    assert "--overwrite" in refused(*RUN, *more)
    assert state("out") == before


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_a_result_is_marked_and_not_lifted_twice(lle, here, suffix):
    first, gamma = Path(f"first{suffix}"), ("-m", "gamma", "--strength", "0.5")
    lle("enhance", save("a.png", DARK), "-o", first, *gamma)
    assert f"made by lle {__version__}".encode() in first.read_bytes() and b"gamma strength=0.5" in first.read_bytes()
    assert "1 skipped" in lle("enhance", "a.png", "-o", first, *gamma).out
    assert "--again" in lle("enhance", first, "-o", f"second{suffix}", *gamma).err
    assert Path(f"second{suffix}").read_bytes() == first.read_bytes()
    lle("enhance", first, "-o", "converted.tiff", *gamma)
    assert "1 unchanged" in lle("enhance", "converted.tiff", "-o", "third.png", *gamma).out
    lle("enhance", first, "-o", "again.png", "--again", *gamma)
    assert load("again.png").mean() > 1.3 * load("third.png").mean()
    assert Path("again.png").read_bytes().count(b"made by lle") == 1
    lle("enhance", "a.png", "-o", f"bare{suffix}", "--strip-metadata", *gamma)
    assert b"made by lle" not in Path(f"bare{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts", ".3gp"])
def test_so_is_a_clip(lle, here, suffix):
    command = ("enhance", clips.write("a.mp4", clips.pan()), "-o", f"b{suffix}", "-m", "gamma")
    lle(*command)
    assert "1 skipped" in lle(*command).out
    assert "1 unchanged" in lle("enhance", f"b{suffix}", "-o", f"c{suffix}", "-m", "gamma").out


def test_the_mark_travels_through_the_api_and_controls_still_apply(here):
    write_picture("a.png", Enhancer("gamma").enhance_picture(read_picture(save("dark.png", DARK // 3))))
    marked = read_picture("a.png")
    assert Enhancer("fast").enhance_picture(marked) is marked
    expected = Enhancer("fast", strength=0, exposure=1)(marked.colour)
    assert gap(Enhancer("fast", exposure=1).enhance_picture(marked).colour, expected) == 0


def test_sidecars_come_along_unless_their_edits_no_longer_fit(lle, roll):
    contents = {"DARK.XMP": RATING, "dark.AAE": "<key>adjustmentData</key>", "night.png.xmp": EDITS, "good.xmp": EDITS}
    for name, content in (contents | {"clip.xmp": RATING, "orphan.xmp": RATING}).items():
        (roll / name).write_text(content)
    notes = lle(*RUN).err
    assert [name for name in names_in("out") if name.lower().endswith(("xmp", "aae"))] == [
        "clip.xmp",
        "dark.XMP",
        "good.xmp",
    ]
    assert Path("out/dark.XMP").read_text() == RATING
    assert "dark.AAE" in notes and "night.png.xmp" in notes and "1 other file" in notes
    lle("enhance", roll / "good.jpg", "-o", "out", "-m", "fast", "--exposure", "1", "--overwrite")
    assert not Path("out/good.xmp").exists() and (roll / "good.xmp").exists()
    lle("enhance", roll, "-o", "bare", "-m", "fast", "--strip-metadata")
    assert len(names_in("bare")) == 4


def test_a_sidecar_does_not_turn_the_result_again_nor_replace_another(lle, refused, here):
    save("roll/a.jpg", DARK, exif=turned(6))
    Path("roll/a.xmp").write_text(XMP.format('tiff:Orientation="6"'))
    lle(*RUN)
    assert Path("out/a.xmp").read_text() == XMP.format('tiff:Orientation="1"')
    Path("out/a.jpg").unlink()
    lle(*RUN)
    Path("out/a.jpg").unlink()
    Path("out/a.xmp").write_text(RATING)
    assert "out/a.xmp is already there" in refused(*RUN)
    lle(*RUN, "--skip-existing")
    assert Path("out/a.xmp").read_text() == RATING


def test_no_sidecar_is_lost(lle, here):
    save("roll/a.png", DARK)
    Path("roll/a.xmp").write_text(EDITS)
    shutil.copytree("roll", "out")
    assert "stays" in lle(*RUN, "--format", "jpeg").err
    Path("roll/a.xmp").write_text(RATING)
    assert "kept out/a.xmp" in lle(*RUN, "--format", "jpeg", "--overwrite").err
    assert Path("out/a.xmp").read_text() == EDITS


def test_stripping_leaves_no_earlier_copy_behind(lle, roll):
    (roll / "good.xmp").write_text(RATING)
    lle(*RUN)
    lle(*RUN, "--strip-metadata", "--only-changed", "--overwrite")
    assert not Path("out/good.xmp").exists() and not Image.open("out/good.jpg").getexif()


@pytest.mark.parametrize("out", ["out", "roll/out"])
@pytest.mark.parametrize("correction", [("--exposure", "-1"), ("--strength", "0")])
def test_a_correction_finds_its_result(lle, roll, out, correction):
    save("roll/day 2/dark.jpg", DARK[:60])
    lle("enhance", roll, "-o", out, "-m", "fast")
    before = state(out)
    lle("enhance", "roll/day 2/dark.jpg", "-o", out, "-m", "fast", *correction, "--overwrite")
    assert {name for name, _ in state(out).items() - before.items()} - {".lle-results"} == {"day 2/dark.jpg"}
    assert "5 skipped" in lle("enhance", roll, "-o", out, "-m", "fast").out


def test_a_camera_s_jpeg_is_not_replaced_by_its_twin_s_result(refused, roll):
    save("roll/dark.tif", DARK)
    assert "may be an original" in refused("enhance", "roll/dark.tif", "-o", roll, "--format", "jpeg", "--overwrite")


def test_the_account(lle, refused, roll):
    (roll / "=bad.png").touch()
    lle("enhance", roll, "-o", "out", "--strength", "0", "--exposure", "1", "--csv", "a.csv", code=1)
    table = pd.read_csv("a.csv", index_col="file")
    assert list(table.columns) == ["output", "outcome", "lift_stops", "seconds", "notes"]
    assert table.lift_stops[["roll/dark.jpg", "roll/clip.mp4"]].tolist() == pytest.approx([1, 1], abs=0.15)
    assert table.outcome["roll/=bad.png"] == "failed" and "empty" in table.notes["roll/=bad.png"]
    assert (table.seconds.drop("roll/=bad.png") > 0).all()
    Path("mine.csv").write_text("file,mine\n")
    for option, name in (("--csv", "mine.csv"), ("--csv", "out/new.jpg"), ("--preview", "mine.csv")):
        assert name in refused(*RUN, option, name)


def test_the_version_and_the_help(lle):
    assert lle("--version").out == f"lle {__version__}\n"
    text = lle("enhance", "--help").out
    assert text.count("lle enhance ") == 4 and "A camera roll" in text
