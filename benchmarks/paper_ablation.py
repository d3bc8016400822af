"""The paper's ablation (section 4.3): each variant in its recipe, with pairs, from several seeds."""

import math
import shutil
from argparse import Namespace
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from running import run_all
from scipy.special import stdtrit

WHOLE = "With both"
VARIANTS = {
    "Backbone": ["--variant", "backbone"],
    "With MBCMHSA": ["--variant", "mbcmhsa"],
    "With attention map": ["--variant", "attention-map"],
    WHOLE: ["--variant", "both"],
    "3x3 kernels": ["--kernel", "3"],
    "CNN discriminator": ["--discriminator", "cnn"],
}
# The variant that the paper prefers, and the one that it should beat.
CLAIMS = {
    "MBCMHSA helps": ("With MBCMHSA", "Backbone"),
    "The attention map helps": ("With attention map", "Backbone"),
    "Both beat MBCMHSA alone": (WHOLE, "With MBCMHSA"),
    "Both beat the map alone": (WHOLE, "With attention map"),
    "5x5 beats 3x3": (WHOLE, "3x3 kernels"),
    "The Transformer beats a CNN": (WHOLE, "CNN discriminator"),
}
AVERAGE = 0.995  # at the paper's constant rate, the last weights' PSNR swings by more than the variants differ
STEADY_CHECKS = 3
SCORES = ("psnr", "ssim", "niqe")
CURVES = {"perceptual": "Perceptual loss", "validation_psnr": "Held-out PSNR, dB", "validation_ssim": "Held-out SSIM"}


def ablation(arguments: Namespace) -> None:
    seeds, crop = range(arguments.seeds), arguments.crop
    output = arguments.output / "ablation" / f"batch-{arguments.batch_size}-crop-{crop}-rate-{arguments.rate_scale:g}"
    runs = {(name, seed): output / f"{name}, seed {seed}" for seed, name in product(seeds, VARIANTS)}
    recipe = ["--recipe", "paper", "--dark", arguments.train[0], "--bright", arguments.train[1]]
    recipe += ["--epochs", arguments.epochs, "--rate-scale", arguments.rate_scale, "--features", arguments.features]
    recipe += ["--batch-size", arguments.batch_size, *["--crop", crop] * bool(crop), "--average", AVERAGE]
    run_all(
        (
            ["train", *recipe, *VARIANTS[name], "--seed", seed, "-o", run, *["--resume"] * run.exists()]
            for (name, seed), run in runs.items()
        ),
        arguments.at_once,
    )
    scoring = ["--label", arguments.lol[1], "--metric", ",".join(SCORES), "--table", "quality"]
    rows = {
        seed: [f"--method={name}={runs[name, seed] / 'weights.safetensors'}" for name in VARIANTS] for seed in seeds
    }
    reports = {seed: output / f"seed-{seed}" for seed in seeds}
    run_all((["compare", arguments.lol[0], *scoring, *rows[s], "-o", reports[s]] for s in seeds), arguments.at_once)
    scores = {seed: pd.read_csv(report / "quality.csv", index_col="Method") for seed, report in reports.items()}
    logs = {key: pd.read_csv(run / "log.csv", index_col="step") for key, run in runs.items()}
    summarise(pd.concat(scores, names=["seed"]), pd.concat(logs, names=["variant", "seed"]), output)
    shutil.copyfile(min(reports[0].glob("figures/grid_*.pdf")), output / "figure10.pdf")


def summarise(scores: pd.DataFrame, logs: pd.DataFrame, output: Path) -> None:
    """The ranking shows whether the runs were long enough. The loss, averaged over a run, shows how fast it fell."""
    measures = {title: scores[title].unstack("Method")[list(VARIANTS)] for title in map(str.upper, SCORES)}
    measures["Mean loss"] = logs["perceptual"].groupby(["seed", "variant"]).mean().unstack()[list(VARIANTS)]
    # Runs of one seed see the same batches, so a difference is taken within each seed.
    gaps = {
        title: pd.DataFrame({claim: by_seed[own] - by_seed[other] for claim, (own, other) in CLAIMS.items()})
        for title, by_seed in measures.items()
    }
    for name, heading, values in (("ablation", "Variant", measures), ("claims", "Claim", gaps)):
        table = _with_intervals(values).rename_axis(heading)
        table.to_csv(output / f"{name}.csv", float_format="%.4f")
        print(table.round(3).to_string(), end="\n\n")
    logs = logs.reindex(columns=list(CURVES))  # of a few pairs, none is held out
    held_out = logs[["validation_psnr", "validation_ssim"]].dropna().groupby(["step", "variant"]).mean()
    ranks = held_out.groupby("step").rank(ascending=False)
    held_out.join(ranks.add_suffix("_rank")).to_csv(output / "ranking.csv")
    for column in ranks if len(ranks) else ():
        print(f"{CURVES[column]}: {_steadiness(ranks[column].unstack())}")
    figure = _curves(logs)
    for suffix in ("pdf", "png"):
        figure.savefig(output / f"curves.{suffix}")


def _steadiness(ranks: pd.DataFrame) -> str:
    """`ranks` has a row for each check."""
    is_final = ranks.eq(ranks.iloc[-1]).all(axis=1)
    held = ranks.index[is_final[::-1].cummin()[::-1]]
    if len(held) < STEADY_CHECKS:
        return f"the ranking has not held for {STEADY_CHECKS} checks; give more --epochs"
    return f"the ranking has held since step {held[0]}"


def _with_intervals(measures: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each mean over the seeds, and the reach of its 95% Student interval."""
    columns = {}
    for title, by_seed in measures.items():
        columns[title] = by_seed.mean()
        columns[f"{title} ±"] = stdtrit(len(by_seed) - 1, 0.975) * by_seed.std() / math.sqrt(len(by_seed))
    return pd.DataFrame(columns)


def _curves(logs: pd.DataFrame) -> Figure:
    """The mean over the seeds. The two kernel sizes also show their seeds' range."""
    figure = Figure(figsize=(10, 3.4), dpi=110, layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items()):
        for name in VARIANTS:
            by_seed = logs[column][name].unstack("seed").dropna()
            by_seed = by_seed.rolling(max(1, len(by_seed) // 30), min_periods=1).mean()
            is_kernel = name in (WHOLE, "3x3 kernels")
            (line,) = axes.plot(by_seed.mean(axis=1), label=name, linewidth=2 if is_kernel else 0.8)
            if is_kernel:
                ends = by_seed.min(axis=1), by_seed.max(axis=1)
                axes.fill_between(by_seed.index, *ends, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.set(xlabel="Step", title=title, yscale="log" if column == "perceptual" else "linear")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(VARIANTS), frameon=False)
    return figure
