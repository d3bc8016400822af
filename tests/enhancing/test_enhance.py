import errno
import os
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import gap, load, modules_loaded_by, names_in, save, torchrun
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from scenes import dark_photo

from lle import Enhancer, LleError
from lle.enhancing.plan import plan_batch
from lle.enhancing.tasks import Choices
from lle.methods.table import METHODS

DARK = dark_photo()[100:190, 200:320]


@pytest.fixture
def dark(here):
    for name in ("a.png", "B.JPG", "trip/夜 [red].webp"):
        save(Path("dark") / name, DARK)
    return Path("dark")


def test_a_folder_is_mirrored_and_strays_are_passed_over(lle, dark, compact):
    for stray in ("notes.txt", "._a.png", ".DS_Store", "trip/Thumbs.db"):
        (dark / stray).write_bytes(b"x")
    result = lle("enhance", dark, "-o", "out", "--device", "cpu")
    assert names_in("out") == ["B.JPG", "a.png", "trip/夜 [red].webp"]
    assert gap(load("out/a.png"), compact(DARK)) == 0
    assert load("out/a.png").mean() > 2.5 * DARK.mean()
    assert (
        result.out.splitlines()[-1]
        == "Wrote 3 pictures to out/ with compact on cpu: 3 brightened, 0 unchanged, 0 skipped, 0 failed"
    )
    assert "2 other files" in result.err


def test_one_file_goes_to_one_name(lle, refused, dark):
    lle("enhance", dark / "a.png", "-o", "new/night.tif", "-m", "gamma")
    assert names_in("new") == ["night.tif"]
    assert "several inputs" in refused("enhance", dark, "-o", "night.png")
    assert "contradicts" in refused("enhance", dark / "a.png", "-o", "night.png", "--format", "jpg")


def test_several_folders_keep_their_names(lle, dark):
    save("more/a.png", DARK)
    lle("enhance", dark / "trip", "more", dark / "a.png", "-o", "out", "-m", "gamma")
    assert names_in("out") == ["a.png", "more/a.png", "trip/夜 [red].webp"]


def test_existing_outputs_stop_the_run_before_any_work(lle, refused, dark):
    save("out/a.png", DARK[:5])
    line = refused("enhance", dark, "-o", "out")
    assert "--overwrite" in line and "--skip-existing" in line
    assert names_in("out") == ["a.png"]
    assert "1 skipped" in lle("enhance", dark, "-o", "out", "-m", "gamma", "--skip-existing").out
    assert len(load("out/a.png")) == 5
    lle("enhance", dark, "-o", "out", "-m", "gamma", "--overwrite")
    assert len(load("out/a.png")) == len(DARK)


def test_an_input_is_never_overwritten(refused, dark):
    Path("link").symlink_to(dark)
    Path("hard").mkdir()
    Path("hard/a.png").hardlink_to(dark / "a.png")
    for source, output in ((dark, dark), (dark, "link"), (dark, "hard"), (dark / "a.png", dark / "a.png")):
        assert "never overwritten" in refused("enhance", source, "-o", output, "--overwrite")
    with pytest.raises(LleError, match="never overwritten"):
        Enhancer("gamma").enhance_file(dark / "a.png", "link/a.png", overwrite=True)
    assert gap(load(dark / "a.png"), DARK) == 0


def test_an_output_folder_inside_the_source_is_not_read_back(lle, dark):
    (dark / "trip/loop").symlink_to(dark.resolve())
    for _ in range(2):
        lle("enhance", dark, "-o", dark / "out", "-m", "gamma", "--overwrite")
    assert names_in(dark / "out") == [".lle-results", "B.JPG", "a.png", "trip/夜 [red].webp"]


@given(
    st.sets(
        st.tuples(st.sampled_from(["a", "A", "a.jpg", "é", "e\u0301"]), st.sampled_from([".jpg", ".png", ".PNG"])),
        min_size=1,
    )
)
def test_two_inputs_never_share_an_output(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for stem, suffix in names:
        (folder / (stem + suffix)).touch()
    targets = [task.target.name for task in plan_batch([folder], folder / "out", Choices(), "png").tasks]
    assert len({name.lower().replace("e\u0301", "é") for name in targets}) == len(list(folder.iterdir()))
    assert all(name.endswith(".png") for name in targets)


def test_bad_files_are_named_and_the_rest_go_on(lle, dark):
    (dark / "empty.png").touch()
    for name in ("a.png", "B.JPG"):
        content = (dark / name).read_bytes()
        (dark / f"[bold]half {name}").write_bytes(content[: len(content) * 3 // 4])
    result = lle("enhance", dark, "-o", "out", "-m", "gamma", code=1)
    assert len(names_in("out")) == len(result.err.splitlines()) == 3
    assert all(name in result.err for name in ("empty.png", "[bold]half a.png", "[bold]half B.JPG"))
    assert "3 failed" in result.out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_that_is_not_utf8(lle, here):
    name = os.fsdecode(b"caf\xe9.png")
    save(Path("dark") / name, DARK)
    lle("enhance", "dark", "-o", "out", "-m", "gamma")
    lle("metrics", "out", "--ref", "dark", "--csv", "scores.csv")
    assert names_in("out") == [name]


@pytest.mark.parametrize("side", [18_000, 60_000])
def test_too_large_a_picture_is_refused_from_its_header(lle, here, side):
    content = bytearray(save("huge.png", DARK).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
    Path("huge.png").write_bytes(content)
    assert "300 megapixels" in lle("enhance", "huge.png", "-o", "out", "-m", "gamma", code=1).err


@pytest.mark.parametrize(("error", "code"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)])
def test_a_broken_write_leaves_the_old_file_and_nothing_else(lle, dark, monkeypatch, error, code):
    old = save("out/a.png", DARK[:5]).read_bytes()

    def half(path, content):
        with path.open("wb") as file:
            file.write(content[:50])
        raise error

    monkeypatch.setattr(Path, "write_bytes", half)
    lle("enhance", dark, "-o", "out", "-m", "gamma", "--overwrite", code=code)
    assert names_in("out") == ["a.png"]
    assert Path("out/a.png").read_bytes() == old


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "magic"], "unknown method"),
        (["--method", "hvi-cidnet"], "lle download hvi-cidnet"),
        (["--strength", "3"], "from 0 to 2"),
        (["--strength", "nan"], "from 0 to 2"),
        (["--format", "gif"], "unknown format"),
        (["--device", "tpu"], "unknown device"),
        (["--device", "cuda:99"], "not available"),
        (["--weights", "absent"], "does not exist"),
        (["--weights", "dark/a.png"], "not an lle weights file"),
        (["--method", "lime", "--weights", "dark/a.png"], "takes no weights"),
        (["--method", "sci", "--weights", METHODS["compact"].weights], "do not fit sci"),
        (["--method", "fast", "--weights", METHODS["supervised"].weights], "no tone curve"),
        (["--overwrite", "--skip-existing"], "either"),
    ],
)
def test_bad_options(refused, dark, options, cause):
    assert cause in refused("enhance", dark, "-o", "out", *options)
    assert not Path("out").exists()


def test_no_pictures_is_an_error(refused, here):
    Path("empty").mkdir()
    assert "no pictures" in refused("enhance", "empty", "-o", "out")
    assert "does not exist" in refused("enhance", "absent", "-o", "out")


def test_weights_of_a_later_format_say_so(refused, dark):
    save_file({"x": torch.zeros(1)}, "new.safetensors", {"format_version": "2"})
    assert "upgrade lle" in refused("enhance", dark, "-o", "out", "--weights", "new.safetensors")


def test_our_weights_need_no_method(lle, dark):
    lle("enhance", dark / "a.png", "-o", "out.png", "--weights", METHODS["sci"].weights)
    assert gap(load("out.png"), Enhancer("sci")(DARK)) == 0


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([(), (1,), (2,), (3,), (4,)]), st.sampled_from("BHfd"))
def test_arrays_keep_their_shape_type_and_alpha(compact, height, width, channels, kind):
    values = np.random.default_rng(0).random((height, width, *channels)) / 8
    pixels = (values * {"B": 255, "H": 65535}.get(kind, 1)).astype(kind)
    before = pixels.copy()
    result = compact(pixels)
    assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
    assert (pixels == before).all() and not np.shares_memory(result, pixels)
    if channels in ((2,), (4,)):
        assert np.allclose(result[..., -1], pixels[..., -1])


def test_depth_and_memory_layout_do_not_change_the_result(compact):
    expected, deep = compact(DARK), compact(DARK.astype(np.uint16) * 257)
    assert gap(deep / 257, expected) <= 0.6
    assert len(np.unique(deep)) > 1000
    assert gap(compact(DARK / 255) * 255, expected) <= 0.6
    assert gap(compact(np.asfortranarray(DARK)), expected) == 0


@pytest.mark.parametrize("pixels", [DARK.astype(int), DARK * 1.0, DARK.transpose(2, 0, 1), DARK[:0], DARK * np.nan])
def test_arrays_that_are_no_picture(compact, pixels):
    with pytest.raises(LleError, match="expected"):
        compact(pixels)


def test_ranks_share_a_folder(pairs, tmp_path):
    lines = torchrun("-m", "lle", "enhance", pairs / "low", "-o", tmp_path, "--method", "gamma")
    assert names_in(tmp_path) == names_in(pairs / "low")
    assert lines.count("Wrote 6 pictures") == 2
    assert "rank 1 of 2, which takes 6 of 12 files" in lines


def test_a_rank_checks_only_its_own_outputs(dark, monkeypatch):
    save("out/B.JPG", DARK)
    for name, value in {"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "a"}.items():
        monkeypatch.setenv(name, value)
    assert [task.source.name for task in plan_batch([dark], "out", Choices()).tasks] == ["a.png"]


def test_only_what_needs_torch_loads_it(dark):
    picture = dark / "a.png"
    assert not {"torch", "numpy"} & modules_loaded_by("--help")
    for command in (["methods"], ["metrics", picture], ["match", picture, picture]):
        assert "torch" not in modules_loaded_by(*command)
    assert "torch" not in modules_loaded_by("enhance", picture, "-o", "lime", "-m", "lime")
    assert "torch" not in modules_loaded_by("enhance", picture, "-o", "default", "--exposure", 1, "--device", "cpu")
    assert "torch" in modules_loaded_by("enhance", picture, "-o", "sci", "-m", "sci")


def test_a_new_namesake_is_not_skipped_for_the_other_s_result(lle, here):
    command = ["enhance", "dark", "-o", "out", "-m", "gamma", "--format", "png", "--skip-existing"]
    save("dark/a.jpg", DARK)
    lle(*command)
    save("dark/a.png", DARK[:7])
    assert "0 skipped" in lle(*command).out
    assert len(load("out/a.png.png")) == 7
