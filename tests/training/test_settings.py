import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import output
from hypothesis import given
from hypothesis import strategies as st

from lle import TrainingOptions
from lle.base.stored import to_data
from lle.methods.table import METHODS
from lle.runtime.checkpoints import load_checkpoint, save_checkpoint
from lle.training.recipes.lsgan.forward import Jobs
from lle.training.recipes.lsgan.published import Contest, Likeness, MapLikeness, Smoothness
from lle.training.settings import decide_settings
from lle.training.stored import stored_recipe

LEARNED = [name for name, info in METHODS.items() if info.kind == "learned"]


def test_the_paper_s_recipe():
    recipe = decide_settings(TrainingOptions(recipe="paper")).recipe
    (stage,) = recipe.stages
    assert (recipe.settings["shape"], recipe.features, stage.resize) == ("paper", "vgg19", (540, 360))
    assert (stage.batch_size, stage.epochs, stage.crop) == (8, 50, None)
    assert [(o.rate, o.betas, o.decay) for o in stage.optimisers] == [(1e-4, (0.9, 0.999), 0)] * 2
    assert stage.loss == Jobs(True, (MapLikeness(1), Smoothness(1), Likeness(1), Contest(1, kernel=5, plain=False)))
    assert recipe.sized(700, None, 1).stages[0].steps == 50 * 88


@given(
    st.sampled_from(["compact", "unsupervised", *LEARNED]), st.sampled_from(["default", "paper"]), st.integers(1, 999)
)
def test_recipes_are_plain_data_and_share_out_their_steps(method, name, steps):
    recipe = decide_settings(TrainingOptions(method=method, recipe=name)).recipe.sized(100, steps, 1)
    assert stored_recipe(json.loads(json.dumps(to_data(recipe))), 2) == recipe
    assert sum(stage.steps for stage in recipe.stages) == steps and all(stage.steps > 0 for stage in recipe.stages)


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
        (["--init", "compact", "--variant", "backbone"], "use --init supervised, or no --init"),
        (["--init", "compact", "--recipe", "paper"], "--init supervised"),
        (["--init", "compact", "--kernel", "5"], "takes no --kernel"),
        (["--init", "lime"], "no bundled weights"),
        (["--init", "sci", "--method", "zero-dce"], "do not fit"),
        (["--tone-only", "elsewhere"], "none of the"),
    ],
)
def test_bad_options(refused, folders, quick, more, cause):
    assert cause in refused("train", *folders, *quick, "--steps", "1", *more)


def recipe_of(**options):
    return decide_settings(TrainingOptions(**options)).recipe


def state_of(run):
    return torch.load(f"{run}/checkpoint.pt", weights_only=True)


def test_the_ablation_s_switches_reach_the_networks_and_outlast_an_init(lle, folders, quick):
    switches = ["--variant", "mbcmhsa", "--kernel", "3", "--discriminator", "cnn"]
    lle(
        "train",
        *folders,
        *quick,
        "--recipe",
        "paper",
        "--mode",
        "unsupervised",
        "--steps",
        "1",
        "--rate-scale",
        "3",
        *switches,
    )
    lle(
        "train",
        *folders,
        *quick,
        "--init",
        "run/weights.safetensors",
        "--recipe",
        "paper",
        "--steps",
        "1",
        "-o",
        "again",
    )
    for run, rates in (("run", [3e-4, 3e-4]), ("again", [0.4e-4, 1e-4])):
        parts = state_of(run)["parts"]
        assert any("backbone.attention" in name for name in parts)
        assert not any("guide" in name or "transformer" in name for name in parts)
        assert parts["discriminator.encoder.0.weight"].shape[-1] == parts["network.backbone.head.weight"].shape[-1] == 3
        assert [each["param_groups"][0]["lr"] for each in state_of(run)["optimisers"]] == pytest.approx(rates)
        assert json.loads(Path(run, "settings.json").read_text())["recipe"]["stages"][0]["data"] == "unpaired"


def test_the_discriminator_trains_the_unpaired_tone_and_can_be_left_out(lle, folders, quick):
    command = ["train", *folders, *quick, "--mode", "unsupervised", "--stage", "tone", "--steps", "2"]
    lle(*command)
    lle(*command, "--discriminator", "none", "-o", "alone")
    terms = [set(Path(run, "log.csv").read_text().splitlines()[0].split(",")) for run in ("run", "alone")]
    assert terms[0] - terms[1] == {"adversarial", "discriminator"}
    assert not any("discriminator" in name for name in state_of("alone")["parts"])
    with_it, without = (state_of(run)["parts"]["network.guide.adjustments.weight"] for run in ("run", "alone"))
    assert not torch.allclose(with_it, without)
    lle(*command, "--batch-size", "1", "-o", "one-contest")


def test_added_parts_get_statistics_and_dropped_ones_are_named(lle, folders, quick):
    command = ["train", *folders, *quick, "--stage", "restore", "--steps", "2"]
    dropped = lle(*command, "--init", "supervised", "--variant", "backbone").err
    assert "dropped" in dropped and "backbone.attention, guide" in dropped
    added = lle(*command, "--init", "run/weights.safetensors", "--variant", "both", "-o", "both").err
    assert "start fresh: backbone.attention, guide" in added
    before, after = state_of("run")["average"], state_of("both")["average"]
    for name in (name for name in after if name.endswith("running_mean")):
        assert torch.equal(after[name], before[name]) if name in before else after[name].any()


def test_an_explicit_option_comes_first_and_then_the_file():
    assert recipe_of(variant="both", bottleneck_attention=False).settings["bottleneck_attention"] is False
    assert recipe_of(init="unsupervised").mode == "unsupervised"
    assert recipe_of(init=METHODS["unsupervised"].weights).mode == "unsupervised"
    assert recipe_of(init="unsupervised", mode="supervised").mode == "supervised"
    assert recipe_of(init="supervised", method="compact").settings["shape"] == "paper"
    assert [
        recipe_of(**options).settings["shape"] for options in ({}, {"curve": "plain"}, {"method": "supervised"})
    ] == ["slim", "compact", "paper"]


@pytest.mark.parametrize(("alias", "name"), [("SCI", "sci"), ("zerodce", "zero-dce"), ("lsgan", "compact")])
def test_fine_tuning_lowers_the_rates_and_fixes_batch_norm(alias, name):
    tuned, fresh = recipe_of(init=alias).stages[0], recipe_of(method=name).stages[0]
    assert tuned.frozen_norm and tuned.optimisers[0].rate == pytest.approx(0.4 * fresh.optimisers[0].rate)


def test_init_checks_a_file_as_weights_does(refused, folders, quick):
    whole = load_checkpoint(METHODS["supervised"].weights)
    save_checkpoint(output("part"), replace(whole, tensors=dict(list(whole.tensors.items())[:1])))
    save_checkpoint(output("unset"), replace(whole, settings={}))
    for name in ("part", "unset"):
        assert "does not fit" in refused("train", *folders, *quick, "--init", name)


def test_a_run_from_bundled_weights_resumes_from_any_folder(lle, folders, quick, monkeypatch):
    lle("train", *folders, *quick, "--init", "sci", "--steps", "1")
    monkeypatch.chdir("run/previews")
    assert "from step 1 to 1" in lle("train", "--resume", "--init", "SCI", "-o", "..").out
