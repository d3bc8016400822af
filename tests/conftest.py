import os
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest
import torch
from helpers import SHARED, save
from hypothesis import settings
from safetensors.torch import save_file
from scenes import noisy
from skimage import data

from lle import Enhancer, TrainingOptions
from lle.cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests that import ONNX Runtime themselves
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def lle(monkeypatch, capsys):
    """Run the command line in this process, and check its exit code."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["lle", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        result = Result(stopped.value.code or 0, *capsys.readouterr())
        assert result.code == code, result
        return result

    return run


@pytest.fixture(autouse=True, scope="session")
def empty_cache(tmp_path_factory):
    """Weights that the developer has downloaded must not change a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def refused(lle):
    """Run a command that must fail with one line, and return that line."""

    def run(*arguments):
        (line,) = lle(*arguments, code=1).err.splitlines()
        assert line.startswith("Error: ")
        return line

    return run


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the shared data beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def compact():
    return Enhancer(device="cpu")


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """Twelve different scenes in low/ and high/."""
    root = tmp_path_factory.mktemp("pairs")
    for index in range(12):
        photo = np.rot90((data.astronaut, data.coffee, data.chelsea)[index % 3](), index // 3)
        photo = cv2.resize(photo, (208, 112), interpolation=cv2.INTER_AREA)
        save(root / "high" / f"{index}.png", photo)
        save(root / "low" / f"{index}.png", noisy(photo / 6, 1, index))
    return root


@pytest.fixture(scope="session")
def tiny_vgg(tmp_path_factory):
    """VGG's layout with four channels a layer."""
    generator, tensors, index = torch.Generator().manual_seed(0), {}, 0
    for convs in (2, 2, 3, 3, 3):
        for _ in range(convs):
            tensors[f"features.{index}.weight"] = 0.25 * torch.randn(4, 4 if index else 3, 3, 3, generator=generator)
            tensors[f"features.{index}.bias"] = torch.full((4,), 0.1)
            index += 2
        index += 1
    path = tmp_path_factory.mktemp("vgg") / "tiny.safetensors"
    save_file(tensors, path)
    return path


@pytest.fixture
def options(pairs, tiny_vgg):
    return TrainingOptions((pairs / "low",), (pairs / "high",), batch_size=2, crop=32, features=str(tiny_vgg))
