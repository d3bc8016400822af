"""The paper's Tables 1 to 7 and its Figures 8, 9 and 11 to 13, each from a report of `lle compare`."""

import shutil
from argparse import Namespace
from pathlib import Path

import pandas as pd
from running import run_all

from lle import read_picture
from lle.media.folders import list_pictures

DARKEST = 5
TITLES = {"sice": "SICE", "darkface": "DarkFace", "lsrw": "LSRW", "lol": "LOL", "single": "LOL's pair 485"}
QUALITY = ["Method", "NIQE", "CEIQ", "LOE", "EN", "SD"]
MATCHING = ["Match Mode", "Feature Points", "Match Points", "Match Rate"]
NOISE = ["Image", "Local Variance Noise Estimation"]
# Its report, that report's table, and the paper's columns.
TABLES = {
    "table1": ("darkface", "quality", QUALITY),
    "table1_lsrw": ("lsrw", "quality", QUALITY),
    "table2": ("extreme", "quality", QUALITY),
    "table3": ("single", "matching", MATCHING),
    "table3_lol": ("lol", "matching", MATCHING),
    "table4": ("single", "noise", NOISE),
    "table4_lol": ("lol", "noise", NOISE),
    "table5": ("extreme", "matching", MATCHING),
    "table6": ("extreme", "noise", NOISE),
    "table7": ("sice", "matching", MATCHING),
}
FIGURES = {
    "figure8": ("darkface", "grid"),
    "figure9": ("extreme", "grid"),
    "figure11": ("single", "matches"),
    "figure12": ("extreme", "matches"),
    "figure13": ("sice", "matches"),
}


def tables(arguments: Namespace) -> None:
    output = arguments.output
    sets = {name: getattr(arguments, name) for name in ("sice", "darkface", "lsrw", "lol", "single")}
    sets["extreme"] = arguments.sid or (_darkest(arguments.lol[0], output / "darkest"), arguments.lol[1])
    weights = [part for given in arguments.weights for part in ("--weights", given)]
    commands = []
    for name, (dark, *label) in sets.items():
        size = [] if name == "lol" else ["--resize", "540x360"]  # others score LOL at its own size
        title = TITLES[name] if name != "extreme" else "SID" if arguments.sid else "The darkest of LOL"
        given = [f"{title}={dark}", *(f"--label={title}={folder}" for folder in label)]
        commands.append(["compare", *given, "-o", output / name, *size, *weights])
    run_all(commands, arguments.at_once)
    for name, (report, table, columns) in TABLES.items():
        rows = pd.read_csv(output / report / f"{table}.csv", dtype=str)[columns]
        rows.dropna(how="all", subset=columns[1:]).to_csv(output / f"{name}.csv", index=False)
    for name, (report, kind) in FIGURES.items():
        shutil.copyfile(min((output / report).glob(f"figures/{kind}_*.pdf")), output / f"{name}.pdf")


def _darkest(folder: Path, copies: Path) -> Path:
    for path in sorted(list_pictures(folder).paths(), key=lambda path: read_picture(path).rgb8().mean())[:DARKEST]:
        (copy := copies / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return copies
