"""The experiments of the paper's section 4. Run it again to resume.

DATA holds pairs in low/ and high/ under lol/train, lol/test, lol/table3 and fivek; other folders can be named.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from lle import read_picture
from lle.media.folders import list_pictures

DARKEST = 5
ABLATION = {
    "Backbone": ["--variant", "backbone"],
    "With MBCMHSA": ["--variant", "mbcmhsa"],
    "With attention map": ["--variant", "attention-map"],
    "With both": ["--variant", "both"],
    "Both, 3x3 kernels": ["--kernel", "3"],
    "Both, CNN discriminator": ["--discriminator", "cnn"],
}
# The paper's recipe, cut to what two CPU cores do in minutes. Every variant gets the same.
BUDGET = ["--recipe", "paper", "--features", "vgg16", "--crop", "64", "--batch-size", "4", "--rate-scale", "10"]


def lle(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "lle", *map(str, arguments)], check=True)


def compare(dark: Path, label: Path, report: Path, *more: object) -> None:
    print(f"\n{report.name}", flush=True)
    lle("compare", dark, "--label", label, "-o", report, *more)


def darkest(folder: Path, copies: Path) -> Path:
    for path in sorted(list_pictures(folder).paths(), key=lambda path: read_picture(path).rgb8().mean())[:DARKEST]:
        (copy := copies / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return copies


def light_levels(arguments: argparse.Namespace) -> None:
    output, low, single, uneven = arguments.output, arguments.low, arguments.single, arguments.uneven
    weights = [part for given in arguments.weights for part in ("--weights", given)]
    resized = ["--resize", "540x360", *weights]
    compare(single / "low", single / "high", output / "table3", *resized)
    compare(low / "low", low / "high", output / "low", *weights)
    compare(darkest(low / "low", output / "darkest"), low / "high", output / "extreme", *resized)
    compare(uneven / "low", uneven / "high", output / "uneven", *resized)


def ablation(arguments: argparse.Namespace) -> None:
    rows = []
    for number, (name, switches) in enumerate(ABLATION.items()):
        run = arguments.output / f"runs/{arguments.steps}-steps-{number}"
        if not (run / "weights.safetensors").exists():
            folders = ["--dark", arguments.train / "low", "--bright", arguments.train / "high"]
            resume = ["--resume"] if run.exists() else []
            lle("train", *folders, *BUDGET, *switches, "--steps", arguments.steps, "-o", run, *resume)
        rows += ["--method", f"{name}={run / 'weights.safetensors'}"]
    compare(arguments.low / "low", arguments.low / "high", arguments.output / "ablation", *rows)


if __name__ == "__main__":
    folders = {"train": "lol/train", "low": "lol/test", "single": "lol/table3", "uneven": "fivek"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", choices=["light", "ablation"])
    parser.add_argument("--steps", type=int, default=250, help="for each variant of the ablation")
    parser.add_argument("--weights", action="append", default=[], metavar="NAME=FILE", help="as in lle compare")
    for name, folder in folders.items():
        parser.add_argument(f"--{name}", type=Path, help=f"pairs in low/ and high/; DATA/{folder} by default")
    arguments = parser.parse_args()
    vars(arguments).update({n: getattr(arguments, n) or arguments.data / folder for n, folder in folders.items()})
    try:
        for name, experiment in (("light", light_levels), ("ablation", ablation)):
            if arguments.only in (None, name):
                experiment(arguments)
    except subprocess.CalledProcessError as error:  # lle has said why
        sys.exit(error.returncode)
