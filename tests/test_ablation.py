"""What `make paper` concludes from the ablation's runs."""

import importlib
from itertools import product

import pandas as pd
import pytest
from helpers import ROOT


def test_intervals_cover_the_seeds_and_a_late_change_of_rank_is_reported(monkeypatch, tmp_path, capsys):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    ablation = importlib.import_module("paper_ablation")
    runs = list(product(enumerate(ablation.VARIANTS), range(3)))
    scores = pd.DataFrame(
        [(seed, name, 20 + seed + place, 0.8, 4) for (place, name), seed in runs],
        columns=["seed", "Method", "PSNR", "SSIM", "NIQE"],
    )
    # Each order is reversed at one check: PSNR's at step 200, and SSIM's at 400.
    logs = pd.DataFrame(
        [
            (name, seed, step, 1, -place if step == 200 else place, -place if step == 400 else place)
            for ((place, name), seed), step in product(runs, range(100, 600, 100))
        ],
        columns=["variant", "seed", "step", *ablation.CURVES],
    )
    ablation.summarise(scores.set_index(["seed", "Method"]), logs.set_index(["variant", "seed", "step"]), tmp_path)
    variants, claims = (pd.read_csv(tmp_path / f"{name}.csv", index_col=0) for name in ("ablation", "claims"))
    # Student's t for two degrees of freedom is 4.303. Within a seed, the variants always differ by the same.
    assert variants.loc["Backbone", ["PSNR", "PSNR ±"]].tolist() == pytest.approx([21, 4.303 / 3**0.5], abs=1e-3)
    assert claims.loc["The attention map helps", ["PSNR", "PSNR ±"]].tolist() == [2, 0]
    psnr, ssim = capsys.readouterr().out.splitlines()[-2:]
    assert psnr.endswith("held since step 300") and ssim.endswith("give more --epochs")
