import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import load, names_in, start_lle, torchrun
from safetensors.torch import load_file

from lle import Enhancer, LleError, TrainingOptions, score, train
from lle.methods.table import METHODS
from lle.runtime.checkpoints import load_checkpoint
from lle.training.job import new_job
from lle.training.recipes import features

LEARNED = [name for name, info in METHODS.items() if info.kind == "learned"]


def deepcopy_of(job):
    parts = deepcopy(job.parts)
    return replace(job, parts=parts, network=parts["network"])


def same_weights(first, second):
    first, second = (load_file(Path(run) / "weights.safetensors") for run in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_run_learns_and_leaves_its_folder(lle, refused, folders, quick, pairs):
    result = lle("train", *folders, *quick, "--steps", "120")
    wanted = {"settings.json", "log.csv", "losses.png", "checkpoint.pt", "weights.safetensors", "previews/0000120.jpg"}
    assert wanted <= set(names_in("run")) and "held out" in result.out
    log = pd.read_csv("run/log.csv")
    assert list(log["step"]) == list(range(1, 121))
    assert list(log["stage"].unique()) == ["restore", "tone", "adapt", "adversarial", "wide"]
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
        ["--shape", "compact"],
        ["--mode", "unsupervised", "--shape", "compact"],
        ["--mode", "unsupervised", "--batch-size", "3"],
        ["--init", "unsupervised", "--mode", "supervised"],
        ["--shape", "compact", "--bottleneck-attention"],
        ["--init", "supervised"],
        ["--recipe", "long", "--init", "compact"],
        ["--init", "sci"],
        *(["--method", name] for name in LEARNED),
    ],
    ids=" ".join,
)
def test_every_recipe_moves_what_it_trains_and_gives_usable_weights(lle, folders, quick, pairs, more, monkeypatch):
    jobs = []
    monkeypatch.setattr(
        "lle.training.loop.new_job", lambda *given: jobs.append(new_job(*given)) or deepcopy_of(jobs[0])
    )
    lle("train", *folders, *quick, "--steps", "4", *more)
    (job,), after = jobs, torch.load("run/checkpoint.pt", weights_only=True)["parts"]
    moved = [name for name, before in job.parts.named_parameters() if not torch.equal(before, after.get(name, before))]
    for module in {module for stage in job.recipe.stages for plan in stage.optimisers for module in plan.modules}:
        assert any(name.startswith(f"{module}.") for name in moved), module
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
    command = ["train", *folders, *quick, "--method", "sci", "--steps", "99999"]
    with start_lle(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("Training")
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "lle train --resume -o run" in message
    assert torch.load("run/checkpoint.pt", weights_only=True)["step"] == len(pd.read_csv("run/log.csv")) > 0
    assert "--seed differs" in refused("train", "--resume", "-o", "run", "--seed", "5")
    assert "have changed" in refused("train", "--resume", "-o", "run", "--dark", folders[1] / "0.png")


def test_a_run_that_is_going_on_is_left_alone_until_it_is_killed(folders, quick):
    command = ["train", *folders, *quick, "--method", "sci", "--steps", "99999"]
    with start_lle(*command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Training")
            settings = Path("run/settings.json").read_bytes()
            second = train(TrainingOptions(steps=100000), "run", resume=True, device="cpu")
            with pytest.raises(LleError, match="another lle train is running in run"):
                next(second)
            assert Path("run/settings.json").read_bytes() == settings and process.poll() is None
        finally:
            process.kill()
    assert next(train(TrainingOptions(), "run", resume=True, device="cpu")).steps == 99999


def test_a_moved_run_leaves_alone_what_takes_its_name(lle, refused, folders, quick):
    options = TrainingOptions(dark=(folders[1],), method="sci", crop=32, batch_size=2, steps=4)
    first = train(options, "run", device="cpu")
    next(first)
    Path("run").rename("moved")
    lle("train", *folders[:2], *quick, "--method", "sci", "--steps", "2")
    second = {name: Path("run", name).read_bytes() for name in names_in("run")}
    with pytest.raises(LleError, match="run was moved"):
        list(first)
    assert {name: Path("run", name).read_bytes() for name in names_in("run")} == second
    lle("train", "--resume", "-o", "moved", "--device", "cpu")
    for name in ("checkpoint.pt", "log.csv"):
        Path("moved", name).replace(Path("run", name))
    assert "at step 4, but its run has 2" in refused("train", "--resume", "-o", "run")


def test_a_loss_that_is_not_finite_keeps_the_last_good_state(refused, folders, quick, monkeypatch):
    monkeypatch.setattr("lle.training.recipes.lsgan.paired.ssim", lambda output, _: output.mean() * torch.nan)
    assert "not finite at step 3" in refused("train", *folders, *quick, "--steps", "9", "--shape", "compact")
    state = torch.load("run/checkpoint.pt", weights_only=True)
    assert state["step"] == 2 and all(tensor.isfinite().all() for tensor in state["parts"].values())
    assert not Path("run/weights.safetensors").exists()


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_gan_trains_on_two_processes(folders, quick, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    torchrun("-m", "lle", "train", *folders, *quick, "--steps", "3", "--stage", "adversarial")
    assert pd.read_csv("run/log.csv")["discriminator"].notna().sum() == 3


def test_a_failed_download_says_what_to_do(refused, folders, here, monkeypatch):
    def offline(repository, name):
        raise OSError("no network")

    monkeypatch.setattr(features, "hf_hub_download", offline)
    line = refused("train", *folders, "--recipe", "paper", "-o", "run")
    assert "timm/vgg19.tv_in1k" in line and "--features FILE" in line


def test_a_finished_run_is_extended_as_if_it_had_been_longer(lle, refused, pairs, tiny_vgg, here):
    """The paper's recipe has a constant rate, so the two must agree: optimisers and discriminator included."""
    command = [
        "train",
        "--dark",
        pairs / "low",
        "--bright",
        pairs / "high",
        "--recipe",
        "paper",
        "--features",
        tiny_vgg,
    ]
    command += ["--crop", "32", "--batch-size", "4", "--device", "cpu", "--average", "0.9"]
    lle(*command, "--epochs", "2", "-o", "whole")
    lle(*command, "--steps", "3", "-o", "extended")
    lle("train", "--resume", "--steps", "4", "-o", "extended", "--device", "cpu")
    lle("train", "--resume", "--epochs", "2", "-o", "extended", "--device", "cpu")
    whole, extended = (pd.read_csv(f"{run}/log.csv")[["generator", "discriminator"]] for run in ("whole", "extended"))
    assert len(whole) == 6 and whole.equals(extended) and same_weights("whole", "extended")
    assert json.loads(Path("extended/settings.json").read_text())["options"]["epochs"] == 2
    assert "not shorter" in refused("train", "--resume", "--steps", "5", "-o", "extended")
    assert "either" in refused(*command, "--steps", "5", "--epochs", "1", "-o", "both")


def test_the_average_changes_what_a_run_delivers_and_not_how_it_learns(options, here):
    runs = {"first": (1, 0.05), "last": (2, 0), "averaged": (2, 0.05)}
    for run, (steps, average) in runs.items():
        list(train(replace(options, recipe="paper", steps=steps, average=average), run, device="cpu"))
    first, last, averaged = (
        torch.load(f"{run}/checkpoint.pt", weights_only=True)["average"]["backbone.head.weight"] for run in runs
    )
    assert not torch.allclose(averaged, last, 0, 1e-7)
    assert torch.allclose(averaged, 0.05 * first + 0.95 * last, 0, 1e-7) and not same_weights("last", "averaged")
    assert pd.read_csv("last/log.csv")["generator"].equals(pd.read_csv("averaged/log.csv")["generator"])


def test_more_epochs_are_those_of_the_last_stage(options, here):
    first = replace(options, method="kind", steps=None, epochs=1)
    once = Counter(progress.row.get("stage") for progress in train(first, "run", device="cpu"))
    more = Counter(progress.row.get("stage") for progress in train(replace(first, epochs=2), "run", True, "cpu"))
    *_, last = once
    assert len(once) > 2 and more == {None: 1, last: once[last]}
