import os
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import gap, load, output, save
from scenes import dark_photo
from test_default_model import results_on

from lle import Enhancer, score
from lle.runtime.checkpoints import Checkpoint, save_checkpoint
from lle.methods import load_method
from lle.methods.classical import base
from lle.methods.learned.enlightengan import _doubled
from lle.methods.networks import load_network, network_class
from lle.methods.table import METHODS

PUBLISHED_SIZES = {
    "zero-dce": 79_416,
    "sci": 258,
    "retinexnet": 444_613,
    "gladnet": 931_523,
    "mbllen": 450_171,
    "kind": 8_016_008,
    "enlightengan": 8_636_675,
}
DARK = dark_photo()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Bundled weights, or untrained ones for the two networks that have none."""
    files = {name: info.weights for name, info in METHODS.items()}
    for name in ("kind", "enlightengan"):
        torch.manual_seed(0)
        files[name] = tmp_path_factory.mktemp("untrained") / name
        save_checkpoint(output(files[name]), Checkpoint(name, network_class(METHODS[name])().state_dict()))
    return files


@pytest.mark.parametrize("name", METHODS)
def test_every_method_takes_any_picture(name, weights):
    enhance = Enhancer(name, weights[name], device="cpu")
    flat = [np.full((20, 30, 3), level, np.float32) for level in (0, 0.5, 1)]
    odd = [DARK[:1, :1], DARK[:1, :37], DARK[:33, :2], DARK[:45, :67, 0], DARK[:17, :19].astype(np.uint16) * 257]
    for pixels in (*flat, *odd):
        result = enhance(pixels)
        assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
        assert pixels.dtype.kind != "f" or 0 <= result.min() <= result.max() <= 1
    if METHODS[name].is_ready:
        assert enhance(DARK[100:228, 200:392]).mean() > 1.5 * DARK[100:228, 200:392].mean()


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if info.kind != "classical"])
def test_parameter_counts(name, weights):
    network = load_network(name, weights[name])[1]
    count = sum(parameter.numel() for parameter in network.parameters())
    assert count == METHODS[name].parameters == PUBLISHED_SIZES.get(name, count)


@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_tiles_leave_no_seams(name, weights):
    method = load_method(name, weights[name], "cpu")[1]
    side = 3 * method.network.geometry.halo + 75
    for dark in (DARK[:side, :45], DARK[:45, :side]):
        analysis, method.tile_pixels = method.analyse(dark), 10**7
        whole = method.render(dark, *analysis, 1)
        method.tile_pixels = 64 * 45
        assert gap(method.render(dark, *analysis, 1), whole) <= 1


def test_enlightengan_upsamples_as_old_pytorch_did():
    features = torch.rand(2, 3, 5, 7)
    expected = torch.nn.functional.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
    assert torch.allclose(_doubled(features, torch.tensor([[0.0, 0, 80, 100]]), 16), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["lime", "mf", "srie"])
def test_illumination_solved_at_a_lower_resolution_gives_a_like_picture(name, monkeypatch):
    dark = dark_photo(6, 0.3)[:200, :300]
    full = Enhancer(name)(dark)
    monkeypatch.setattr(base, "SOLVED_PIXELS", 150 * 100)
    assert 0 < np.abs(Enhancer(name)(dark).astype(int) - full).mean() < 8


def test_plain_references_against_their_formulas():
    levels = np.array([[0, 10, 10, 64, 255]], np.uint8)
    assert Enhancer("gamma")(levels).tolist() == [[0, 59, 59, 136, 255]]
    assert Enhancer("he")(levels).tolist() == [[0, 128, 128, 191, 255]]
    assert Enhancer("SIRE").name == "srie"


def psnr_on_lol(shared, enhance):
    results = results_on(shared / "data/lol/test", enhance)
    return np.mean([score(result, label=label, metrics=["psnr"])["psnr"] for result, label in results])


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("lime", 16.26, 17.26),
        ("srie", 11.36, 12.36),
        ("mf", 16, 30),
        ("zero-dce", 13.4, 30),
        ("sci", 13.3, 30),
        ("retinexnet", 15.3, 30),
        ("gladnet", 17.5, 30),
        ("mbllen", 16.4, 30),
    ],
)
def test_scores_on_lol(shared, name, low, high):
    assert low <= psnr_on_lol(shared, Enhancer(name)) <= high


@pytest.mark.parametrize(
    ("name", "file", "expected"),
    [
        ("zero-dce", "zero-dce_Epoch99.pth", 14.86),
        ("sci", "sci_medium.pt", 14.85),
        ("mbllen", "mbllen_LOL_img_lowlight.h5", 18.76),
    ],
)
def test_the_authors_weights_give_their_scores(shared, name, file, expected):
    enhance = Enhancer(name, shared / "official_checkpoints" / file)
    assert psnr_on_lol(shared, enhance) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["zero-dce", "enlightengan"])
def test_a_state_dict_with_the_authors_names_loads(name, weights, tmp_path):
    network = load_network(name, weights[name])[1]
    theirs = {ours: official for official, ours in network.official_names().items()}
    state = {}
    for key, tensor in network.state_dict().items():
        layer, _, part = key.rpartition(".")
        if part != "num_batches_tracked":  # which the authors' PyTorch did not have
            state[f"module.{theirs[layer]}.{part}"] = tensor
    torch.save(state, tmp_path / "theirs.pth")
    dark = DARK[:32, :48]
    assert gap(Enhancer(name, tmp_path / "theirs.pth")(dark), Enhancer(name, weights[name])(dark)) == 0


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_a_checkpoint_s_code_never_runs(refused, here):
    torch.save({"e_conv1.weight": MakesAFolder()}, "a.pth")
    line = refused("enhance", save("a.png", DARK[:9, :9]), "-o", "b.png", "-m", "zero-dce", "--weights", "a.pth")
    assert "more than plain tensors" in line and not Path("unpickled").exists()
    assert load("a.png").shape == (9, 9, 3)


def test_the_listing(lle):
    rows = {line.split()[0]: line for line in lle("methods").out.splitlines()[2:]}
    assert rows.keys() == METHODS.keys()
    assert all(text in rows["zero-dce"] for text in ("learned", "Guo et al. 2020", "79,416", "retrained"))
    assert "train your own" in rows["kind"]
