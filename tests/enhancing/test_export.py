import numpy as np
import onnxruntime
import pytest
from helpers import ROOT, gap
from scenes import dark_photo
from skimage import data

from lle import Enhancer

DARK = dark_photo()
PICTURES = [
    DARK[:333, :517],
    DARK[100:164, 200:264],
    DARK[200:201, 300:301],
    DARK[150:157, :290],
    DARK[:99, :131, [1, 1, 1]],
    np.pad(DARK[100:201, 100:303], ((30, 30), (0, 0), (0, 0))),
    data.astronaut()[:301],
    DARK[:20, :30] * 0,
]


@pytest.mark.parametrize(
    ("method", "controls"),
    [
        ("compact", {}),
        ("compact", {"denoise": 0.5, "exposure": 0.7, "shadows": 0.3, "warmth": -0.5}),
        ("fast", {"strength": 0.6}),
        ("supervised", {"strength": 0.8, "saturation": 0.2}),
    ],
)
@pytest.mark.slow
def test_onnx_runtime_gives_the_same_pictures(lle, tmp_path, method, controls):
    lle("export", "-o", tmp_path / "model.onnx", "--method", method, *(f"--{k}={v}" for k, v in controls.items()))
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", providers=["CPUExecutionProvider"])
    enhance = Enhancer(method, device="cpu", **controls)
    for pixels in PICTURES:
        (output,) = session.run(["enhanced"], {"image": pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255})
        assert gap((output[0].transpose(1, 2, 0) * 255).round(), enhance(pixels)) <= 1


def test_refusals(refused, tmp_path):
    assert "its own generator" in refused("export", "-o", tmp_path / "a.onnx", "--method", "sci")
    (tmp_path / "a.onnx").touch()
    assert "--overwrite" in refused("export", "-o", tmp_path / "a.onnx")
