"""What users stored with release 0.1 still opens, and means the same. released/make.py made it with that release."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, gap, load

from lle import Enhancer
from lle.base.stored import to_data
from lle.training.stored import stored_recipe

NO_WEIGHTS = ("name", "paired", "judged", "judged_side", "discriminator_kernel", "plain_discriminator")
RUNS = ["paired", "unpaired", "paired-unstarted", "unpaired-unstarted", "unpaired-without-curve", "paper", "sci"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests/released/0.1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, "compact") for name in ("metered", "plain", "none", "variant", "small")),
        *((name, "fast") for name in ("metered", "plain")),
    ],
)
def test_weights_give_the_same_pictures(stored, name, method):
    enhance = Enhancer(method, stored / f"weights/{name}.safetensors", device="cpu")
    assert gap(enhance(load(stored / "low/1.png")), load(stored / f"results/{name}-{method}.png")) <= 1


@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on_as_it_would_have(lle, here, stored, name):
    shutil.copytree(stored / "runs" / name, "run")
    moved = ["--dark", stored / "low", "--bright", stored / "high", "--features", stored / "vgg.safetensors"]
    lle("train", "--resume", "-o", "run", "--device", "cpu", *moved)
    times = ["seconds", "data_seconds"]
    expected = pd.DataFrame(json.loads((stored / f"runs/{name}.json").read_text())).drop(columns=times)
    found = pd.read_csv("run/log.csv").drop(columns=times)
    pd.testing.assert_frame_equal(found, expected, check_like=True, rtol=0.01, atol=1e-5)
    assert Enhancer(weights="run/weights.safetensors")(load(stored / "low/1.png")).std() > 0


def test_a_report_is_taken_up_again(lle, here, stored):
    shutil.copytree(stored / "report", "report")
    lle("compare", stored / "low/1.png", "--label", stored / "high/1.png", "-m", "gamma,he", "-o", "report")
    for table in ("quality.csv", "matching.csv", "noise.csv"):
        found, expected = (
            pd.read_csv(Path(root, "report", table)).filter(regex="^(?!Seconds)") for root in (".", stored)
        )
        pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=1e-4)


def test_every_stored_recipe_means_what_it_did(stored):
    """The runs above show that for the losses; this pins the keys of all others."""
    for options, data in json.loads((stored / "recipes.json").read_text()):
        again = to_data(stored_recipe(data, 1))
        for old, new in zip(data.pop("stages"), again.pop("stages"), strict=True):
            for own, found in zip(old.pop("optimisers"), new.pop("optimisers"), strict=True):
                assert own.items() <= found.items()
            if "mode" in options:
                weights = {value for job in new["loss"]["jobs"] for value in job.values()} | {1}
                assert {value for key, value in old.pop("loss").items() if value and key not in NO_WEIGHTS} <= weights
            assert old.items() <= new.items()
        assert data.items() <= again.items()
