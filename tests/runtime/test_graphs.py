"""The bundled graphs against their one definition in torch. After a change to that, run `make graphs`."""

import ctypes
import json
import os
import sys

import numpy as np
import pytest
from helpers import ROOT, gap, in_torch, names_in, run_lle, save
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo
from skimage import data

from lle import Enhancer
from lle.base.pixels import to_depth
from lle.methods.lsgan import tracing
from lle.methods.lsgan.traced import FACTS, GRAPHS
from lle.runtime.drivers import means_cpu
from lle.runtime.graph_runner import GraphRunner

DARK = dark_photo()
PICTURES = [
    DARK[:203, :317],
    DARK[:99, :131, 1],
    np.pad(DARK[100:201, 100:303], ((30, 30), (20, 20), (0, 0)), constant_values=255),
    to_depth(DARK[:70, :90], np.uint16),
    to_depth(DARK[:70, :90], np.float32),
    data.astronaut()[::3, ::3],
    DARK[:20, :30] * 0,
]
EVERY = {"exposure": 0.7, "shadows": 0.3, "highlights": -0.4, "blacks": -0.2, "saturation": 0.3, "warmth": -0.5}


@pytest.fixture(scope="module")
def definition():
    return in_torch()


@pytest.mark.parametrize(
    ("name", "controls"),
    [
        ("compact", {}),
        ("compact", EVERY | {"strength": 1.4}),
        ("compact", {"denoise": 0}),
        ("compact", {"strength": 0, "denoise": 0.6}),
        ("fast", {"strength": 0.6}),
        ("fast", {"strength": 0, "exposure": 2}),
    ],
)
def test_the_graphs_give_torch_s_pictures(name, controls):
    traced, defined = Enhancer(name, device="cpu", **controls), in_torch(name, **controls)
    assert isinstance(traced.runner, GraphRunner) and not isinstance(defined.runner, GraphRunner)
    for pixels in PICTURES:
        found, expected = (to_depth(enhance(pixels), np.float32) * 255 for enhance in (traced, defined))
        assert gap(found, expected) <= 1.001 and np.abs(found - expected).mean() < 0.01


@given(st.integers(1, 330), st.integers(1, 330), st.sampled_from([64 * 64, 10**6]))
def test_the_graphs_take_any_size_and_tile(definition, compact, height, width, tile_pixels):
    runner, dark = compact.runner, DARK[:height, :width]
    usual, runner.tile_pixels = runner.tile_pixels, tile_pixels
    try:
        assert gap(compact(dark), definition(dark)) <= 1
    finally:
        runner.tile_pixels = usual


def test_the_graphs_are_of_today_s_weights_and_hold_no_path():
    assert json.loads((GRAPHS / FACTS).read_bytes()) == json.loads(json.dumps(tracing.facts()))
    assert not [path for path in GRAPHS.iterdir() if any(w in path.read_bytes() for w in (bytes(ROOT), b".py"))]


def test_onnx_runtime_keeps_no_identifier_for_its_telemetry(tmp_path):
    (home := tmp_path / "home").mkdir()
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    arguments = ("enhance", save(tmp_path / "a.png", DARK), "-o", tmp_path / "out", "--device", "cpu")
    assert run_lle(*arguments, env=plain | {"HOME": str(home)}).returncode == 0
    assert not names_in(home)


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac's GPU needs no driver")
def test_a_gpu_s_driver_leaves_the_choice_to_torch(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: object())
    assert [means_cpu(device) for device in ("auto", "CPU", "cuda")] == [False, True, False]
