"""The experiments of the paper's section 4. Run it again to resume.

Each set is looked for under DATA. To use a full set as it is published, name its folders.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from paper_ablation import ablation
from paper_tables import tables

from lle import LleError

# Of the dark pictures, and of their labels.
SETS = {
    "darkface": ("dark",),
    "lsrw": ("lsrw/low", "lsrw/high"),
    "lol": ("lol/test/low", "lol/test/high"),
    "single": ("lol/table3/low", "lol/table3/high"),
    "sid": (),
    "sice": ("sice/low", "sice/high"),
    "train": ("lol/train/low", "lol/train/high"),
}
NEEDS = {tables: [name for name in SETS if name != "train"], ablation: ["train", "lol"]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", choices=["tables", "ablation"])
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side")
    parser.add_argument("--weights", action="append", default=[], metavar="NAME=FILE", help="as in lle compare")
    parser.add_argument("--seeds", type=int, default=3, help="for each variant of the ablation (%(default)s)")
    parser.add_argument("--epochs", type=int, default=50, help="for each of its runs (%(default)s); more extend them")
    parser.add_argument("--batch-size", type=int, default=8, help="(%(default)s)")
    parser.add_argument("--crop", type=int, default=96, help="(%(default)s); 0 for the paper's whole 540x360")
    parser.add_argument("--rate-scale", type=float, default=1, help="times the paper's learning rate")
    parser.add_argument("--features", default="vgg16", help="as in lle train")
    for name, folders in SETS.items():
        default = " ".join(f"DATA/{folder}" for folder in folders) or "the darkest of --lol"
        sides = ("DARK", "LABELS")[: len(folders) or 2]
        parser.add_argument(f"--{name}", type=Path, nargs=len(sides), metavar=sides, help=f"{default} by default")
    arguments = parser.parse_args()
    for name, folders in SETS.items():
        setattr(arguments, name, getattr(arguments, name) or [arguments.data / folder for folder in folders])
    experiments = [each for each in NEEDS if arguments.only in (None, each.__name__)]
    folders = {folder: None for each in experiments for name in NEEDS[each] for folder in getattr(arguments, name)}
    if missing := [str(folder) for folder in folders if not folder.exists()]:
        sys.exit(f"not found: {', '.join(missing)}; docs/paper.md lists the sets")
    try:
        for experiment in experiments:
            experiment(arguments)
    except LleError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:  # lle has said why
        sys.exit(error.returncode)
