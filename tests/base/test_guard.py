"""No command and no function of the API loses a file."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import load, names_in, output, run_lle, save
from scenes import dark_photo

from lle import Enhancer, LleError, TrainingOptions, train
from lle.enhancing.pictures import PictureEnhancer
from lle.methods.table import METHODS

DARK = dark_photo()[100:164, 200:296]
GAMMA = ("-m", "gamma")


def contents(folder="."):
    return {name: Path(folder, name).read_bytes() for name in names_in(folder)}


@pytest.fixture
def photos(here):
    for index, name in enumerate(["a.png", "b.png"]):
        save(Path("photos", name), DARK + index)
    return Path("photos")


@pytest.mark.parametrize("detour", ["new/..", "link/../photos/..", "new/deeper/../.."])
@pytest.mark.parametrize(
    "command",
    [
        "enhance photos -m gamma --overwrite -o {}/photos",
        "enhance photos/a.png -m gamma --overwrite -o {}/photos/a.png",
        "enhance photos/a.png -m gamma -o {}/photos/b.png",
        "enhance photos/a.png --weights w.png --overwrite -o {}/w.png",
        "match photos/a.png photos/a.png --plot {}/photos/b.png",
        "match photos photos --csv {}/w.png",
        "metrics photos --json {}/notes.json",
        "export -o {}/notes.json",
        "export --weights w.png --overwrite -o {}/w.png",
        "train --method sci --steps 1 --dark photos -o {}/photos",
        "compare photos -m gamma -o {}/photos",
    ],
)
def test_a_detour_through_a_folder_that_is_not_there_fools_no_command(refused, photos, command, detour):
    shutil.copy(METHODS["compact"].weights, "w.png")
    Path("notes.json").write_text('{"images": []}')
    Path("link").symlink_to("photos")
    before = contents()
    refused(*command.format(detour).split())
    assert contents() == before and not Path("new").exists()


def test_nor_does_it_fool_the_api(photos):
    before = contents()
    for target, overwrite in (("a.png", True), ("b.png", False)):
        with pytest.raises(LleError):
            Enhancer("gamma").enhance_file("photos/a.png", f"new/../photos/{target}", overwrite=overwrite)
    with pytest.raises(LleError, match="not empty"):
        next(train(TrainingOptions(dark=(photos,), method="sci"), "new/../photos"))
    assert contents() == before


def test_a_harmless_detour_makes_no_folder(lle, photos):
    lle("enhance", photos, "-o", "new/../out", *GAMMA)
    assert names_in("out") == ["a.png", "b.png"] and not Path("new").exists()


@pytest.mark.parametrize("name", ["a.png", "other.png"])
@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--skip-existing"]])
def test_a_folder_of_originals_within_the_source_is_no_output(refused, photos, name, flags):
    save(photos / "2023" / name, DARK // 2)
    before = contents()
    line = refused("enhance", photos, "-o", photos / "2023", *GAMMA, *flags)
    assert f"photos/2023/{name}" in line and "--overwrite" not in line
    assert "holds inputs" in refused("match", photos, photos, "--plot", photos / "2023")
    assert contents() == before


def test_earlier_results_within_the_source_are_known_even_after_a_copy(lle, refused, photos):
    lle("enhance", photos, "-o", "photos/out", *GAMMA)
    shutil.copytree(photos, "copy", copy_function=shutil.copyfile)
    assert "2 skipped" in lle("enhance", "copy", "-o", "copy/out", *GAMMA, "--skip-existing").out
    save("copy/out/a.png", DARK // 2)
    assert "copy/out/a.png" in refused("enhance", "copy", "-o", "copy/out", *GAMMA, "--overwrite")


def test_overwriting_a_link_spares_the_file_behind_it(lle, photos):
    kept = save("archive/old.png", DARK // 2).read_bytes()
    Path("out").mkdir()
    Path("out/a.png").symlink_to("../archive/old.png")
    lle("enhance", photos, "-o", "out", *GAMMA, "--overwrite")
    assert Path("archive/old.png").read_bytes() == kept and load("out/a.png").mean() > 2 * DARK.mean()


@pytest.mark.parametrize("option", ["--csv", "--json"])
@pytest.mark.parametrize(
    "content",
    [b"\x08\0\0\0\0\0\0\0{}", b"image,label\r\na.png,cat\r\n", b"image,sd,remark\r\n", b'{\n "images": []\n}'],
)
def test_a_table_replaces_no_other_file(refused, photos, option, content):
    Path("mine").write_bytes(content)
    Path("link").symlink_to("mine")
    for name in ("mine", "link"):
        assert "no table of lle's" in refused("metrics", photos, option, name)
    assert Path("mine").read_bytes() == content


def test_a_table_replaces_an_earlier_one_and_goes_through_a_link(lle, photos):
    Path("latest.csv").symlink_to("real.csv")
    lle("match", photos, photos, "--csv", "latest.csv")
    for metric in ("entropy", "sd"):
        lle("metrics", photos, "--metric", metric, "--csv", "latest.csv", "--json", "s.json")
    assert Path("latest.csv").is_symlink() and Path("real.csv").read_text().startswith("image,sd\n")
    assert list(json.loads(Path("s.json").read_text())["mean"]) == ["sd"]


def test_a_table_goes_through_a_pipe(lle, photos):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    lle("metrics", photos, "--metric", "sd", "--csv", "pipe")
    reader.join(10)
    assert received[0].startswith("image,sd\na.png,") and Path("pipe").is_fifo()


def test_a_table_on_stdout_stands_alone_and_can_be_appended(photos):
    done = run_lle("metrics", photos, "--metric", "sd", "--json", "/dev/stdout")
    assert len(json.loads(done.stdout)["images"]) == 2 and b"Mean of 2" in done.stderr
    Path("log").write_text("earlier\n")
    subprocess.run(
        f"{sys.executable} -m lle metrics photos --metric sd --csv /dev/stdout >> log", shell=True, check=True
    )
    assert Path("log").read_text().startswith("earlier\nimage,sd\n")


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_the_work_is_kept(lle, photos, monkeypatch, has_links):
    enhance = PictureEnhancer.changed

    def meanwhile(*arguments, **options):
        Path("out").mkdir(exist_ok=True)
        Path("out/a.png").write_text("theirs")
        return enhance(*arguments, **options)

    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(PictureEnhancer, "changed", meanwhile)
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_links)
    assert "out/a.png appeared" in lle("enhance", photos, "-o", "out", *GAMMA, code=1).err
    assert Path("out/a.png").read_text() == "theirs" and names_in("out") == ["a.png", "b.png"]


def test_what_is_made_from_a_private_photo_is_private(lle, photos):
    def mode(path):
        return stat.S_IMODE(Path(path).stat().st_mode)

    (photos / "a.png").chmod(0o600)
    lle("enhance", photos, "-o", "out", *GAMMA)
    lle("match", photos, photos, "--plot", "plots")
    lle("compare", photos, "-o", "report", *GAMMA, "--metric", "sd")
    lle("train", "--dark", photos, "--method", "sci", "--steps", "1", "-o", "run")
    made = ["out/a.png", "plots/a.png.matches.png", "report/pictures/gamma/a.png", "report/figures/grid_1.png"]
    assert {mode(path) for path in [*made, "run/previews/0000001.jpg"]} == {0o600}
    assert mode("out/b.png") == mode(photos / "b.png") != 0o600


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_live_one_writes(photos):
    script = "import sys; from pathlib import Path; from lle.base.guard import Guard\n"
    script += "with Guard().file(Path('out/x'), True).writing(): print(flush=True); sys.stdin.read()"
    with output("out/live").writing() as live:
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killed:
            killed.stdout.readline()
            killed.kill()
        assert len(names_in("out")) == 2
        run_lle("enhance", photos, "-o", "out", *GAMMA, check=True)
        assert names_in("out") == [live.name, "a.png", "b.png"]


def test_a_private_folder_or_another_group_keeps_a_result_private(lle, photos):
    save("secret/a.png", DARK).parent.chmod(0o700)
    lle("enhance", "secret", "-o", "open", *GAMMA)
    lle("enhance", "secret/a.png", "-o", "secret/b.png", *GAMMA)
    assert [stat.S_IMODE(Path(name).stat().st_mode) & 0o044 for name in ("open/a.png", "secret/b.png")] == [0, 0o044]
    if os.getuid() == 0:
        os.chown(photos / "a.png", -1, os.getgid() + 1)
        (photos / "a.png").chmod(0o640)
        lle("enhance", photos, "-o", "out", *GAMMA)
        assert stat.S_IMODE(Path("out/a.png").stat().st_mode) == 0o600


def test_two_outputs_cannot_meet_through_a_link(refused, photos):
    save(photos / "sub/a.png", DARK)
    Path("out").mkdir()
    Path("out/sub").symlink_to(".")
    assert "are one file" in refused("enhance", photos, "-o", "out", "--overwrite", *GAMMA)
