"""One clear line, whatever the terminal, the file system, the memory or the caller."""

import importlib
import os
import random
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import gap, in_torch, names_in, run_lle, save
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from scenes import dark_photo

import lle as api
from lle import Enhancer, LleError, Picture, TrainingOptions
from lle.methods.learned.sci import SCI
from lle.methods.lsgan.generator import Generator
from lle.methods.table import METHODS
from lle.runtime.checkpoints import load_checkpoint
from lle.runtime.graph_runner import GraphRunner
from lle.training.recipes.sci import Calibrator
from lle.training.run import RunFolder

DARK = dark_photo()[100:164, 200:296]
LONG = "n" * 300
CPU_IS_FULL = "[enforce fail at alloc_cpu.cpp:127] err == 0. DefaultCPUAllocator: can't allocate memory: you tried"


@pytest.fixture
def dark(here):
    for name in ("a.png", "夜.png"):
        save(Path("dark", name), DARK)
    return Path("dark")


def test_ranks_left_in_the_environment_share_nothing(lle, dark, monkeypatch):
    for name, value in {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert "Wrote 2 pictures" in lle("enhance", dark, "-o", "out", "-m", "gamma").out
    assert "Wrote" in lle("train", "--dark", dark, "--method", "sci", "--steps", "1", "-o", "run").out


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    "command", ["metrics dark", "compare dark -m he -o 夜", "enhance dark -m he -o 夜", "train -h"]
)
def test_a_terminal_without_unicode(dark, encoding, command):
    done = run_lle(*command.split(), env=os.environ | {"PYTHONIOENCODING": encoding})
    assert done.returncode == 0 and b"Traceback" not in done.stderr
    assert rb"\u591c" in done.stdout or command == "train -h"


@pytest.mark.parametrize("bad", ["loop.png", "loop.png/in.png", LONG + ".png", "pipe.png"], ids=lambda name: name[:15])
@pytest.mark.parametrize(
    "command",
    [
        "enhance {} -m gamma -o out",
        "enhance dark/a.png -m gamma -o {}",
        "enhance dark -o out --weights {}",
        "metrics dark/a.png --label {}",
        "match dark/a.png dark/a.png --plot {}",
        "compare {} -m gamma -o report",
        "compare dark -m gamma -o {}",
        "export -o {}",
        "train --method sci --dark {} -o run",
        "train --method sci --dark dark --init {} -o run",
        "train --method sci --dark dark -o {}",
        "train --resume -o {}",
    ],
)
def test_loops_pipes_and_long_names(refused, dark, command, bad):
    Path("loop.png").symlink_to("loop.png")
    os.mkfifo("pipe.png")
    assert bad[:8] in refused(*command.format(bad).split())


def test_a_pipe_or_a_loop_in_a_folder_costs_only_itself(lle, dark):
    os.mkfifo(dark / "pipe.mp4")
    (dark / "loop.jpg").symlink_to("loop.jpg")
    assert len(lle("enhance", dark, "-o", "out", "-m", "gamma", code=1).err.splitlines()) == 2
    assert names_in("out") == ["a.png", "夜.png"]


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError(CPU_IS_FULL),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("Failed to allocate memory for requested buffer of size 1024"),
        MemoryError(),
        cv2.error("Insufficient memory"),
    ],
    ids=["cpu", "mps", "onnx", "numpy", "opencv"],
)
def test_lack_of_memory_means_smaller_tiles_and_then_one_line(refused, dark, compact, monkeypatch, error):
    photo, render, room = dark_photo(), GraphRunner._render_tile, [150_000]
    expected = compact(photo)

    def small_machine(self, guide, controls, is_idle, tile, *rest):
        if tile[..., 0].size > room[0]:
            raise error
        return render(self, guide, controls, is_idle, tile, *rest)

    monkeypatch.setattr(GraphRunner, "_render_tile", small_machine)
    assert gap(Enhancer(device="cpu")(photo), expected) <= 1
    room[0] = 0
    assert "out of memory" in refused("enhance", dark / "a.png", "-o", "out", "--device", "cpu")


def test_the_cpu_s_allocator_is_understood(dark, monkeypatch):
    monkeypatch.setattr(Generator, "analyse", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(LleError, match="out of memory"):
        in_torch()(DARK)


@pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs a machine without a GPU"
)
@pytest.mark.parametrize("claims_to_work", [False, True])
def test_a_gpu_that_is_counted_but_does_not_work(refused, dark, monkeypatch, claims_to_work):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: claims_to_work)
    assert Enhancer("sci").device == "cpu"
    assert "not available" in refused("enhance", dark, "-o", "out", "--device", "cuda")


@pytest.mark.parametrize(
    "call",
    [
        "TrainingOptions(steps=-1)",
        "TrainingOptions(steps=1.5)",
        "TrainingOptions(dark='d')",
        "TrainingOptions(dark=(1,))",
        "TrainingOptions(stages='guide')",
        "TrainingOptions(rate_scale=np.nan)",
        "TrainingOptions(crop=8)",
        "TrainingOptions(seed=-1)",
        "TrainingOptions(method=3)",
        "api.train({}, 'run')",
        "api.train(TrainingOptions(), 'run', device='banana')",
        "next(api.train(TrainingOptions(dark=['dark'], method='sci'), LONG))",
        "Picture(DARK.astype(np.int32))",
        "Picture(DARK, alpha=DARK[:5, :, 0])",
        "Picture(DARK * 1.0)",
        "Enhancer('gamma', strength='1')",
        "Enhancer('gamma', device='banana')",
        "Enhancer(device=0)",
        "Enhancer(method=1)",
        "Enhancer(weights=LONG)",
        "Enhancer('gamma')([[1], [1, 2]])",
        "Enhancer('gamma').enhance_picture(DARK)",
        "Enhancer('gamma').enhance_file('dark/a.png', LONG + '.png')",
        "Enhancer('gamma').enhance_file(LONG + '.mp4', 'b.mp4')",
        "Enhancer('gamma').enhance_file(None, 'b.png')",
        "Enhancer('gamma').enhance_file('dark/a.png', 'dark/夜.png', overwrite='no')",
        "api.read_picture('a\\0.png')",
        "api.write_picture('b.png', DARK)",
        "api.write_picture(LONG + '.png', Picture(DARK))",
        "api.score(DARK, metrics=[1])",
        "api.match(DARK, 'label.png')",
    ],
)
def test_the_api_raises_its_one_error(dark, call):
    with pytest.raises(LleError) as raised:
        eval(call, {"api": api, "np": np, "Picture": Picture, "TrainingOptions": TrainingOptions} | globals())
    assert "\n" not in str(raised.value) and names_in(".") == ["dark/a.png", "dark/夜.png"]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".bmp"])
def test_pillow_s_limit_is_neither_changed_nor_ours(here, monkeypatch, suffix):
    path = save(f"a{suffix}", DARK)
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", 10)
    reader = importlib.reload(importlib.import_module("lle.media.read"))
    assert reader.read_picture(path).colour.shape == DARK.shape
    assert sys.modules["PIL.Image"].MAX_IMAGE_PIXELS == 10


def test_a_failed_row_puts_no_folder_into_the_report(lle, dark):
    private = Path("Secret Home/drafts").absolute()
    save(private / "theirs/a.png", DARK)
    (private / "broken.safetensors").write_bytes(b"x")
    rows = ["-m", f"sci={private}/broken.safetensors", "--results", "theirs=Secret Home/drafts/theirs"]
    result = lle("compare", dark.absolute(), "-o", "report", "--metric", "sd", *rows, code=1)
    assert str(private) in result.err and "broken.safetensors" in Path("report/quality.csv").read_text()
    for name in names_in("report"):
        assert not any(part.encode() in Path("report", name).read_bytes() for part in ("Secret", Path.cwd().name)), name


def flipped(content, place, bit):
    return content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :]


@pytest.mark.parametrize("name", sorted({info.bundled for info in METHODS.values() if info.bundled}))
def test_a_flipped_bit_in_weights_is_noticed(here, name):
    whole, chance = METHODS[name].weights.read_bytes(), random.Random(0)
    good = load_checkpoint(METHODS[name].weights)
    for place in chance.sample(range(len(whole)), 5) + chance.sample(range(1000), 10):
        Path("w").write_bytes(flipped(whole, place, chance.randrange(8)))
        try:
            found = load_checkpoint(Path("w"))
        except LleError:
            continue
        assert (found.network, found.settings) == (good.network, good.settings)  # the bit was in padding
        assert all(torch.equal(found.tensors[key], tensor) for key, tensor in good.tensors.items())


def test_weights_without_a_checksum_open(here):
    with safe_open(METHODS["sci"].weights, "pt") as file:
        metadata = {name: text for name, text in file.metadata().items() if name != "sha256"}
    save_file(load_file(METHODS["sci"].weights), "old", metadata)
    assert gap(Enhancer(weights="old")(DARK), Enhancer("sci")(DARK)) == 0


def test_a_flipped_bit_in_a_run_is_noticed(lle, dark):
    lle("train", "--dark", dark, "--method", "sci", "--steps", "1", "-o", "run")
    whole, chance = Path("run/checkpoint.pt").read_bytes(), random.Random(0)

    def state_of(run):
        parts, average = torch.nn.ModuleDict({"network": SCI(), "calibrator": Calibrator()}), SCI()
        optimisers, _ = RunFolder.claim(Path(run), resume=True).load(parts, average)
        return [parts.state_dict(), average.state_dict(), optimisers]

    good, refusals = state_of("run"), 0
    shutil.copytree("run", "bad")
    for place in chance.sample(range(len(whole)), 150):
        Path("bad/checkpoint.pt").write_bytes(flipped(whole, place, chance.randrange(8)))
        try:
            found = state_of("bad")
        except LleError:
            refusals += 1
        else:
            torch.testing.assert_close(found, good, rtol=0, atol=0)
    assert refusals > 75


def test_a_clip_metric_gets_as_far_as_its_download(dark):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "TORCH_HOME": "dark/a.png/cache"}  # no folder can be made there
    error = run_lle("metrics", dark, "--metric", "clipiqa", env=offline).stderr.decode()
    assert "may need to download" in error and "pkg_resources" not in error
