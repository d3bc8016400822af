import json
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import load, names_in, save, torchrun
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from skimage import data

from lle import Enhancer, TrainingOptions, score, train
from lle.runtime.checkpoints import load_checkpoint
from lle.methods.lsgan.discriminator import Discriminator
from lle.methods.table import METHODS
from lle.training import features, losses
from lle.training.data.darken import darken
from lle.training.data.dataset import Store, prepare_data
from lle.training.recipes.lsgan_losses import GanLoss
from lle.training.recipes import choose_recipe, recipe_from_data, recipe_to_data

LEARNED = [name for name, info in METHODS.items() if info.kind == "learned"]


@pytest.fixture
def quick(tiny_vgg, here):
    return ["--batch-size", "2", "--crop", "32", "--features", tiny_vgg, "--device", "cpu", "-o", "run"]


@pytest.fixture
def folders(pairs):
    return ["--dark", pairs / "low", "--bright", pairs / "high"]


def same_weights(first, second):
    first, second = (load_file(Path(run) / "weights.safetensors") for run in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_run_learns_and_leaves_its_folder(lle, refused, folders, quick, pairs):
    result = lle("train", *folders, *quick, "--steps", "40")
    wanted = {"settings.json", "log.csv", "losses.png", "checkpoint.pt", "weights.safetensors", "previews/0000040.jpg"}
    assert wanted <= set(names_in("run")) and "held out" in result.out
    log = pd.read_csv("run/log.csv")
    assert list(log["step"]) == list(range(1, 41))
    assert list(log["stage"].unique()) == ["guide", "meter", "restore", "adversarial"]
    assert str(pairs).encode() not in Path("run/weights.safetensors").read_bytes()
    lle("enhance", pairs / "low/0.png", "-o", "a.png", "--weights", "run/weights.safetensors")
    before, after = (
        score(load(path), label=load(pairs / "high/0.png"))["psnr"] for path in (pairs / "low/0.png", "a.png")
    )
    assert after > before + 6
    assert "--resume" in refused("train", *folders, *quick)


@pytest.mark.parametrize(
    "more",
    [
        ["--mode", "unsupervised"],
        ["--mode", "unsupervised", "--shape", "paper"],
        ["--recipe", "paper", "--mode", "unsupervised"],
        ["--recipe", "paper", "--variant", "backbone", "--kernel", "3", "--discriminator", "cnn"],
        ["--variant", "attention-map", "--bfloat16"],
        ["--init", "compact", "--bottleneck-attention"],
        ["--init", "supervised"],
        ["--recipe", "long", "--init", "compact"],
        ["--init", "sci"],
        *(["--method", name] for name in LEARNED),
    ],
    ids=" ".join,
)
def test_every_recipe_steps_its_optimisers_and_gives_usable_weights(lle, folders, quick, pairs, more):
    lle("train", *folders, *quick, "--steps", "4", *more)
    state = torch.load("run/checkpoint.pt", weights_only=True)
    assert all(optimiser["state"] for optimiser in state["optimisers"])
    assert np.isfinite(pd.read_csv("run/log.csv")["generator"]).all()
    dark = load(pairs / "low/0.png")[:40, :50]
    assert Enhancer(weights="run/weights.safetensors")(dark).shape == dark.shape


def test_fine_tuning_starts_from_the_given_weights(lle, pairs, quick):
    lle("train", "--bright", pairs / "high", *quick, "--init", "compact", "--stage", "restore", "--steps", "1")
    before, after = (
        load_checkpoint(path).tensors for path in (METHODS["compact"].weights, Path("run/weights.safetensors"))
    )
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved and all(name.startswith(("backbone", "guide.gates")) for name in moved)
    assert all(torch.allclose(before[name], after[name], atol=5e-3) for name in before)


def test_the_paper_s_recipe():
    recipe = choose_recipe(TrainingOptions(recipe="paper"), None)
    (stage,) = recipe.stages
    assert (recipe.settings["shape"], recipe.features, stage.resize) == ("paper", "vgg19", (540, 360))
    assert (stage.batch_size, stage.epochs, stage.crop) == (8, 50, None)
    assert [(o.rate, o.betas, o.decay) for o in stage.optimisers] == [(1e-4, (0.9, 0.999), 0)] * 2
    assert stage.loss == GanLoss(paired=True, perceptual=1, attention_map=1, adversarial=1, tv=1)
    assert recipe.sized(700, None, 1).stages[0].steps == 50 * 88


@given(
    st.sampled_from(["compact", "unsupervised", *LEARNED]), st.sampled_from(["default", "paper"]), st.integers(1, 999)
)
def test_recipes_are_plain_data_and_share_out_their_steps(method, name, steps):
    recipe = choose_recipe(TrainingOptions(method=method, recipe=name), None).sized(100, steps, 1)
    assert recipe_from_data(json.loads(json.dumps(recipe_to_data(recipe)))) == recipe
    assert sum(stage.steps for stage in recipe.stages) == steps and all(stage.steps > 0 for stage in recipe.stages)


@pytest.mark.parametrize(("changes", "stops"), [({"steps": 9}, (1, 2, 5)), ({"steps": 4, "recipe": "paper"}, (2,))])
def test_an_interrupted_run_equals_an_uninterrupted_one(options, here, changes, stops):
    options = replace(options, **changes)
    for _ in train(options, "whole", device="cpu"):
        pass
    for index, end in enumerate((*stops, None)):
        stop = threading.Event()
        for progress in train(TrainingOptions() if index else options, "parts", bool(index), "cpu", stop):
            if progress.step + 1 == end:
                stop.set()
        assert progress.step == (end or options.steps)
    assert same_weights("whole", "parts")
    assert pd.read_csv("whole/log.csv")["generator"].equals(pd.read_csv("parts/log.csv")["generator"])


def test_ctrl_c_saves_and_says_how_to_resume(refused, folders, quick):
    command = [sys.executable, "-m", "lle", "train", *map(str, folders + quick), "--method", "sci", "--steps", "99999"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("Training")
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "lle train --resume -o run" in message
    assert torch.load("run/checkpoint.pt", weights_only=True)["step"] == len(pd.read_csv("run/log.csv")) > 0
    assert "--seed differs" in refused("train", "--resume", "-o", "run", "--seed", "5")
    assert "have changed" in refused("train", "--resume", "-o", "run", "--dark", folders[1] / "0.png")


def test_a_loss_that_is_not_finite_keeps_the_last_good_state(refused, folders, quick, monkeypatch):
    monkeypatch.setattr("lle.training.recipes.lsgan_losses.ssim", lambda output, _: output.mean() * torch.nan)
    assert "not finite at step 3" in refused("train", *folders, *quick, "--steps", "9")
    state = torch.load("run/checkpoint.pt", weights_only=True)
    assert state["step"] == 2 and all(tensor.isfinite().all() for tensor in state["parts"].values())
    assert not Path("run/weights.safetensors").exists()


def test_two_processes_equal_one_with_their_whole_batch(lle, folders, here, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    common = [*folders, "--method", "zero-dce", "--steps", "4", "--crop", "32", "--device", "cpu"]
    assert torchrun("-m", "lle", "train", *common, "--batch-size", "2", "-o", "two").count("Wrote") == 1
    lle("train", *common, "--batch-size", "4", "-o", "one")
    lle("train", *common, "--batch-size", "2", "-o", "half")
    one, two, half = (
        torch.load(f"{run}/checkpoint.pt")["parts"]["network.convs.6.weight"] for run in ("one", "two", "half")
    )
    assert (two - one).abs().mean() < 0.01 * (half - one).abs().mean()


def test_the_gan_trains_on_two_processes(folders, quick, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    torchrun("-m", "lle", "train", *folders, *quick, "--steps", "3", "--stage", "adversarial")
    assert pd.read_csv("run/log.csv")["discriminator"].notna().sum() == 3


def test_bad_data_is_named_before_the_first_step(refused, pairs, quick):
    shutil.copytree(pairs, "data")
    command = ["train", *quick, "--dark", "data/low", "--bright", "data/high"]
    assert "swapped" in refused("train", *quick, "--dark", "data/high", "--bright", "data/low")
    assert "--bright" in refused("train", *quick, "--dark", "data/low")
    assert "--dark" in refused("train", *quick, "--bright", "data/high", "--mode", "unsupervised")
    save("data/high/3.png", data.coffee())
    assert "differ in size: data/low/3.png and data/high/3.png" in refused(*command)
    Path("data/low/4.png").write_bytes(b"")
    assert "data/low/4.png" in refused(*command)
    Path("data/high/5.png").unlink()
    assert "no partner in data/high for data/low/5.png" in refused(*command)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--method", "lime"], "classical"),
        (["--method", "sci", "--kernel", "3"], "our generator"),
        (["--method", "sci", "--mode", "supervised"], "only in the unsupervised"),
        (["--kernel", "4"], "odd"),
        (["--recipe", "best"], "unknown recipe"),
        (["--recipe", "long", "--mode", "unsupervised"], "for supervised training of our generator"),
        (["--recipe", "long", "--method", "sci"], "for supervised training of our generator"),
        (["--stage", "polish"], "unknown stage"),
        (["--init", "supervised", "--shape", "compact"], "another shape"),
        (["--features", "absent"], "neither"),
    ],
)
def test_bad_options(refused, folders, quick, more, cause):
    assert cause in refused("train", *folders, *quick, *more)


def test_a_failed_download_says_what_to_do(refused, folders, here, monkeypatch):
    def offline(repository, name):
        raise OSError("no network")

    monkeypatch.setattr(features, "hf_hub_download", offline)
    line = refused("train", *folders, "--recipe", "paper", "-o", "run")
    assert "timm/vgg19.tv_in1k" in line and "--features FILE" in line


@pytest.mark.parametrize(("name", "places"), [("vgg16", (0, 5, 10, 17)), ("vgg19", (0, 5, 10, 19))])
def test_features_are_torchvision_s_conv1_1_to_conv4_1(tmp_path, name, places):
    from torchvision.models import vgg

    layers = vgg.make_layers(vgg.cfgs["D" if name == "vgg16" else "E"])
    torch.save({f"features.{key}": tensor for key, tensor in layers.state_dict().items()}, tmp_path / "vgg.pth")
    image = torch.rand(1, 3, 32, 32)
    normal = (image - torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)) / torch.tensor([0.229, 0.224, 0.225]).view(
        3, 1, 1
    )
    found = features.Features(str(tmp_path / "vgg.pth"), ((1, 1), (2, 1), (3, 1), (4, 1)))(image)
    assert all(torch.allclose(tap, layers[: at + 1](normal), atol=1e-4) for tap, at in zip(found, places, strict=True))


def test_losses_by_hand():
    assert losses.relativistic(torch.tensor([1.0, 3.0]), torch.tensor([0.0, 0.0])) == (0 + 4) / 2 + 4
    assert losses.total_variation(torch.tensor([[[[0.0, 1], [0, 1]]]])) == 1
    image = torch.rand(1, 3, 16, 16)
    assert losses.ssim(image, image) == pytest.approx(1) and losses.ssim(image, 1 - image) < 0


def test_curvature_ignores_slopes_and_roughness_ignores_place():
    across = torch.arange(17.0).expand(1, 3, 17, 17)
    assert losses.curvature(2 * across + across.mT).abs().max() == 0
    assert losses.curvature(across**2).mean((0, 2, 3)).tolist() == [0, 2, 0]
    stripes = 0.5 * (across % 2)
    assert torch.allclose(losses.roughness(stripes), torch.full((2, 2), 0.5), atol=1e-4)
    assert torch.equal(losses.roughness(stripes), losses.roughness(0.5 - stripes))


def test_each_side_of_the_contest_trains_only_itself():
    discriminator, fake = Discriminator(plain=True), torch.rand(2, 3, 32, 32, requires_grad=True)
    fooling, judging = losses.contest(discriminator, torch.rand(2, 3, 32, 32), fake)
    weight = discriminator.patch_embedding.weight
    for loss, reached in ((fooling, [True, False]), (judging, [False, True])):
        assert [grad is not None for grad in torch.autograd.grad(loss, [fake, weight], allow_unused=True)] == reached


@pytest.fixture
def bursts(pairs, tmp_path):
    """Each scene three times, at different exposures."""
    for scene in range(12):
        photo = load(pairs / f"high/{scene}.png")
        for shot in range(3):
            save(tmp_path / f"low/{scene}-{shot}.png", photo // (4 + 2 * shot))
            save(tmp_path / f"high/{scene}-{shot}.png", photo)
            save(tmp_path / f"high/extra/{scene}-copy{shot}.png", photo)
    for shot in range(3, 30):
        for side, divisor in (("low", 5), ("high", 1)):
            save(tmp_path / f"{side}/0-{shot}.png", load(pairs / "high/0.png") // divisor)
    return [tmp_path / "low"], [tmp_path / "high"], tmp_path / "run"


def scenes_of(paths):
    return {path.name.split("-")[0] for path in paths}


def test_validation_holds_out_whole_scenes(bursts):
    dataset = prepare_data("paired", *bursts, Store())
    held_out = scenes_of(example.dark for example in dataset.held_out)
    assert held_out and not held_out & scenes_of(dark for dark, _ in dataset.pairs)


def test_unsupervised_training_never_sees_both_sides_of_a_scene(bursts):
    dataset = prepare_data("unpaired", *bursts, Store())
    assert dataset.dark and dataset.bright and not scenes_of(dataset.dark) & scenes_of(dataset.bright)


def test_a_set_larger_than_the_cache_streams(pairs):
    store, paths = Store(budget=100_000), sorted((pairs / "low").iterdir())
    assert all((store[path] == load(path)).all() for path in paths)
    assert sum(store[path] is store[path] for path in paths) == 1


@given(st.integers(0, 10**6), st.integers(32, 90))
def test_darkening_is_seeded_and_never_much_brighter(seed, side):
    photo = np.ascontiguousarray(data.coffee()[100 : 100 + side, 100:190])
    dark, label = darken(np.random.default_rng(seed), photo)
    assert dark.shape == label.shape == photo.shape and dark.dtype == label.dtype == np.uint8
    assert dark.mean() < label.mean() + 8
    assert (darken(np.random.default_rng(seed), photo)[0] == dark).all()
