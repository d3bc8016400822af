import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers import load, save
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from lle.base.errors import LleError
from lle.training.data.darken import darken
from lle.training.data.dataset import Store, prepare_data
from lle.training.data.unfinish import to_be_finished
from lle.training.job import new_job, sampler_of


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


@pytest.mark.parametrize("batch_size", [4, 5])
def test_each_unpaired_contest_has_its_own_folders(here, options, batch_size):
    """The first folders are red, and the others green."""
    grey = data.camera()[::4, ::4, None]
    for number, (folder, divisor) in enumerate({"dark": 6, "bright": 1, "more dark": 6, "more bright": 1}.items()):
        colour = np.uint8([0, 1, 0] if "more" in folder else [1, 0, 0])
        save(f"{folder}/{number}.png", np.rot90(grey, number) * colour // divisor)
    folders = {"dark": ("dark", "more dark"), "bright": ("bright", "more bright")}
    job = new_job(replace(options, **folders, mode="unsupervised", batch_size=batch_size), Path("run"), 1, on_gpu=False)
    for step, side in product((0, 1), ("dark", "bright")):
        colours = sampler_of(job, job.recipe.stages[0])[step][side].mean((1, 2)).argmax(1)
        assert colours.tolist() == [0, 1, 0, 1, 0][:batch_size]


def test_unpaired_denoising_learns_from_dark_pictures_alone(here, options):
    job = new_job(replace(options, mode="unsupervised", batch_size=16), Path("run"), 1, on_gpu=False)
    batch = sampler_of(job, job.recipe.stages[1])[0]
    dark, quiet = batch["dark"], batch["quiet"]
    assert quiet.min() >= 0 and abs(quiet.mean() - dark.mean()) < 0.01 and quiet.mean() < 0.12
    assert quiet.diff(dim=1).abs().mean() < 0.8 * dark.diff(dim=1).abs().mean()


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


@given(st.integers(0, 10**6))
def test_unfinishing_never_asks_for_a_much_darker_picture(seed):
    dark, label = to_be_finished(np.random.default_rng(seed), data.coffee()[100:356:4, 100:356:4] / np.float32(255))
    assert dark.dtype == label.dtype == np.float32 and dark.shape == label.shape == (64, 64, 3)
    assert dark.min() >= 0 and dark.max() <= 1 and dark.mean() < label.mean() + 0.03


def test_a_later_stage_without_pictures_is_refused_before_the_first(here, options):
    with pytest.raises(LleError, match="settle has nothing to learn from"):
        new_job(replace(options, shape="paper", steps=8, tone_only=options.bright), Path("run"), 1, on_gpu=False)


def test_each_kind_of_folder_serves_its_stage(here, options):
    """Red brackets teach only tone, and green pairs of one brightness only noise."""
    grey = data.camera()[::4, ::4, None]
    for shot, divisor in enumerate((3, 6)):
        save(f"brackets/Scene 1/{shot}.png", grey * np.uint8([1, 0, 0]) // divisor)
    save("labels/scene 1.jpg", grey * np.uint8([1, 0, 0]))
    for side in ("noisy", "clean"):
        save(f"{side}/a.png", grey[::-1] * np.uint8([0, 1, 0]))
    folders = {"dark": ("brackets", "noisy"), "bright": ("labels", "clean"), "tone_only": ("labels",)}
    job = new_job(replace(options, **folders, batch_size=8), Path("run"), 1, on_gpu=False)
    assert sorted(label.name for _, label in job.dataset.pairs) == ["a.png", "scene 1.jpg", "scene 1.jpg"]
    for stage in job.recipe.stages:
        labels = sampler_of(job, stage)[0]["bright_summary"]
        assert set(labels[..., :3].mean((1, 2)).argmax(1).tolist()) == {0 if stage.name == "tone" else 1}
