"""Makes 0.1.tar.xz. It runs on release 0.1 (commit 108c180) only: PYTHONPATH=that/checkout python -P make.py FOLDER

Weights follow a short pattern, and runs stop before their large parts have trained, so that the archive is small.
"""

import json
import os
import subprocess
import sys
import tarfile
import threading
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from skimage import data

from lle import Enhancer, Picture, TrainingOptions, read_picture, train, write_picture
from lle.checkpoints import Checkpoint, save_checkpoint
from lle.gan.generator import Generator
from lle.gan.settings import SHAPES
from lle.training import job
from lle.training.recipes import choose_recipe, recipe_to_data

WEIGHTS = {
    "metered": SHAPES["compact"],
    "plain": replace(SHAPES["compact"], curve="plain", bottleneck_attention=True),
    "none": SHAPES["paper"],
    "variant": replace(SHAPES["paper"].variant("mbcmhsa"), kernel=3),
    "small": replace(SHAPES["compact"], widths=(12, 8, 8)),
}
SMALL = {"init": Path("weights/small.safetensors"), "steps": 6}
# The options of each run, and the step at which it stops.
RUNS = {
    "paired": (SMALL | {"stages": ("meter", "restore", "adversarial")}, 2),
    "unpaired": (SMALL | {"mode": "unsupervised", "stages": ("denoise", "adversarial")}, 2),
    "paired-unstarted": ({"steps": 5}, 0),
    "unpaired-unstarted": ({"steps": 4, "mode": "unsupervised"}, 0),
    "unpaired-without-curve": ({"steps": 3, "mode": "unsupervised", "shape": "paper"}, 0),
    "paper": ({"steps": 2, "recipe": "paper", "kernel": 3, "discriminator": "cnn"}, 0),
    "sci": ({"steps": 4, "method": "sci"}, 2),
}
RIVALS = ("zero-dce", "sci", "retinexnet", "gladnet", "mbllen", "kind", "enlightengan")


@torch.no_grad()
def patterned(module):
    pattern = torch.randn(251, generator=torch.Generator().manual_seed(0)).half().float()
    for number, (name, tensor) in enumerate(module.named_parameters()):
        values = pattern[(torch.arange(tensor.numel()) + 7 * number) % 251].view(tensor.shape)
        if "features" in name:
            continue
        if tensor.ndim > 1:
            gain = 1.6 if "backbone" in name and "head" not in name else 0.5
            tensor.copy_(values * gain / tensor[0].numel() ** 0.5)
        else:
            tensor.copy_((tensor == 1).float() + 0.05 * values)
    return module


def pictures():
    for index in range(6):
        photo = np.rot90((data.astronaut, data.coffee, data.chelsea)[index % 3](), index // 3)
        photo = cv2.resize(photo, (104, 72), interpolation=cv2.INTER_AREA)
        dark = np.random.default_rng(index).normal(photo / 6, 1).round().clip(0, 255).astype(np.uint8)
        write_picture(f"high/{index}.png", Picture(photo))
        write_picture(f"low/{index}.png", Picture(dark))


def feature_network():
    generator, tensors, index = torch.Generator().manual_seed(0), {}, 0
    for convs in (2, 2, 3, 3, 3):
        for _ in range(convs):
            tensors[f"features.{index}.weight"] = 0.25 * torch.randn(4, 4 if index else 3, 3, 3, generator=generator)
            tensors[f"features.{index}.bias"] = torch.full((4,), 0.1)
            index += 2
        index += 1
    save_file(tensors, "vgg.safetensors")


def weights():
    for name, settings in WEIGHTS.items():
        path = Path(f"weights/{name}.safetensors")
        save_checkpoint(path, Checkpoint("lsgan", patterned(Generator(settings)).state_dict(), asdict(settings)))
        for method in ("compact", "fast")[: 1 + (settings.curve != "none")]:
            result = Enhancer(method, path, device="cpu")(read_picture("low/1.png").colour)
            write_picture(f"results/{name}-{method}.png", Picture(result))


def runs():
    build = job._build
    job._build = lambda *arguments: tuple(map(patterned, build(*arguments)))
    for name, (changes, end) in RUNS.items():
        common = {"batch_size": 2, "crop": 32, "features": "vgg.safetensors"}
        options, stop = TrainingOptions((Path("low"),), (Path("high"),), **common, **changes), threading.Event()
        rows = [progress.row for progress in train(options, f"../whole/{name}", device="cpu")][1:]
        Path("runs").mkdir(exist_ok=True)
        Path(f"runs/{name}.json").write_text(json.dumps(rows))
        for progress in train(options, f"runs/{name}", device="cpu", stop=stop):
            if not end:
                break
            if progress.step + 1 == end:
                stop.set()


def recipes():
    chosen = [{"method": method, "recipe": recipe} for method, recipe in product(RIVALS, ("default", "paper"))]
    for mode, recipe, shape in product(("supervised", "unsupervised"), ("default", "long", "paper"), SHAPES):
        chosen += [{"mode": mode, "recipe": recipe, "shape": shape}] * ((mode, recipe) != ("unsupervised", "long"))
    stored = [[options, recipe_to_data(choose_recipe(TrainingOptions(**options), None))] for options in chosen]
    Path("recipes.json").write_text(json.dumps(stored))


if __name__ == "__main__":
    archive, folder = Path(__file__).resolve().with_name("0.1.tar.xz"), Path(sys.argv[1], "0.1")
    folder.mkdir(parents=True)
    os.chdir(folder)
    for part in (pictures, feature_network, weights, runs, recipes):
        part()
    compare = ["compare", "low/1.png", "--label", "high/1.png", "-m", "gamma,he", "-o", "report"]
    subprocess.run([sys.executable, "-m", "lle", *compare], check=True)
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        tar.add(".")
