"""A run's folder: its settings, checkpoint, log, plot, previews and weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure

from lle.checkpoints import check_version
from lle.errors import LleError, reason
from lle.files import atomic, is_occupied, write_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    def preview(self, step: int) -> Path:
        return self.path / "previews" / f"{step:07d}.jpg"

    def check_unused(self) -> None:
        if is_occupied(self.path):
            raise LleError(f"{self.path} is not empty; pass --resume to continue a run there, or choose another folder")

    def write_settings(self, settings: dict[str, Any]) -> None:
        write_file(self.path / "settings.json", json.dumps({"format_version": FORMAT_VERSION} | settings, indent=1))

    def read_settings(self) -> dict[str, Any]:
        path = self.path / "settings.json"
        try:
            settings = json.loads(path.read_bytes())
            check_version(settings["format_version"], FORMAT_VERSION, path)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise LleError(f"no run to resume in {self.path}: cannot read {path.name} ({reason(error)})") from error
        return settings

    def save(self, state: dict[str, Any], log: list[dict[str, Any]]) -> None:
        """The log goes first: rows past the checkpoint are dropped on resuming, but missing ones would be lost."""
        if log:
            table = pd.DataFrame(log)
            write_file(self.path / "log.csv", table.to_csv(index=False))
            with atomic(self.path / "losses.png") as partial:
                _loss_plot(table).savefig(partial, format="png")
        with atomic(self.path / "checkpoint.pt") as partial, partial.open("wb") as file:
            torch.save(state, file)

    def load(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        path = self.path / "checkpoint.pt"
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
            if not state["step"]:
                return state, []
            rows = pd.read_csv(self.path / "log.csv").head(state["step"])
        except Exception as error:  # the unpickler refuses code and damage in many ways
            raise LleError(f"cannot resume from {path}: it or log.csv is missing or damaged") from error
        return state, [{str(k): v for k, v in row.items() if pd.notna(v)} for row in rows.to_dict("records")]


def _loss_plot(log: pd.DataFrame) -> Figure:
    """The paper's Figure 7, with a panel for each stage, since their losses differ."""
    stages = list(log.groupby("stage", sort=False))
    figure = Figure(figsize=(2 + 4 * len(stages), 3.6), dpi=110, layout="constrained")
    for axes, (name, rows) in zip(figure.subplots(1, len(stages), squeeze=False)[0], stages):
        for colour, side in (("C0", "generator"), ("C1", "discriminator")):
            if side in rows and rows[side].notna().any():
                axes.plot(rows["step"], rows[side], colour, alpha=0.2, linewidth=0.6)
                smooth = rows[side].rolling(max(1, len(rows) // 30), min_periods=1).mean()
                axes.plot(rows["step"], smooth, colour, label=side.capitalize())
        axes.set(title=str(name), xlabel="Step", ylabel="Loss")
        axes.legend()
    return figure
