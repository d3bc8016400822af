"""A run's folder: its settings, checkpoint, log, plot, previews and weights."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock, Timeout
from matplotlib.figure import Figure
from torch import nn

from lle.base.errors import LleError, reason
from lle.base.files import Identity, check_regular, identity, resolved
from lle.base.guard import Guard
from lle.base.outputs import Output, OutputFolder
from lle.runtime.checkpoints import check_version
from lle.training.stored import FORMAT_VERSION

Log = list[dict[str, Any]]

SETTINGS, CHECKPOINT, LOG, WEIGHTS = "settings.json", "checkpoint.pt", "log.csv", "weights.safetensors"
LOCK = ".lock"


@dataclass
class RunFolder:
    folder: OutputFolder
    _lock_identity: Identity | None = None

    @classmethod
    def claim(cls, name: Path, resume: bool, pictures: Sequence[Path] = ()) -> "RunFolder":
        advice = "is not empty; pass --resume to continue a run there, or choose another folder"
        return cls(Guard(pictures).folder(name, SETTINGS if resume else None, advice, written=("previews",)))

    @property
    def name(self) -> Path:
        return self.folder.name

    @property
    def weights(self) -> Output:
        return self._file(WEIGHTS)

    def preview(self, step: int) -> Output:
        return self._file(f"previews/{step:07d}.jpg")

    @contextmanager
    def held(self) -> Iterator[None]:
        """A second writer would set the checkpoint back. The lock ends with its process, even a killed one."""
        try:
            lock = FileLock(self.folder.place / LOCK, timeout=0, thread_local=False).acquire()
        except Timeout as error:
            raise LleError(f"another lle train is running in {self.name}; stop it first, or wait for it") from error
        with lock:
            self._lock_identity = identity(self.folder.place / LOCK)
            yield

    def _file(self, relative: str) -> Output:
        """Another run may have taken the name of a folder that was moved."""
        if identity(self.folder.place / LOCK) != self._lock_identity:
            raise LleError(f"{self.name} was moved or removed during the run; --resume continues it where it is now")
        return self.folder.file(relative)

    def begin(self, settings: dict[str, Any], parts: nn.Module, average: nn.Module) -> None:
        """Both files or neither: with one, the folder could be neither resumed nor used again."""
        try:
            self.save(parts, average, [], [])
            self.write_settings(settings)
        except BaseException:
            for name in (CHECKPOINT, SETTINGS):
                with suppress(OSError):
                    (self.folder.place / name).unlink()
            raise

    def write_settings(self, settings: dict[str, Any]) -> None:
        self._file(SETTINGS).write(json.dumps(settings, indent=1))

    def save(self, parts: nn.Module, average: nn.Module, optimisers: list[torch.optim.Optimizer], log: Log) -> None:
        """The log goes first: rows past the checkpoint are dropped on resuming, but missing ones would be lost."""
        if log:
            table = pd.DataFrame(log)
            self._file(LOG).write(table.to_csv(index=False))
            with self._file("losses.png").writing() as partial:
                _loss_plot(table).savefig(partial, format="png")
        state = {
            "step": len(log),
            "parts": {name: t for name, t in parts.state_dict().items() if not name.startswith("features.")},
            "average": average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in optimisers],
        }
        buffer = io.BytesIO()  # torch would report a full disk as a fault of its own
        torch.save(state, buffer)
        self._file(CHECKPOINT).write(buffer.getvalue())

    def load(self, parts: nn.Module, average: nn.Module) -> tuple[list[dict[str, Any]], Log]:
        """Puts the weights in place, and returns the optimisers' states and a row for each step so far."""
        path, log = self.folder.place / CHECKPOINT, self.folder.place / LOG
        try:
            check_regular(path)
            with zipfile.ZipFile(path) as archive:  # torch writes a CRC-32 for each part, but never checks it
                if archive.testzip() or any(part.is_dir() or part.external_attr for part in archive.infolist()):
                    raise ValueError("bad checksum")
            state = torch.load(path, map_location="cpu", weights_only=True)
            parts.load_state_dict(state["parts"], strict=False)  # the feature network is not stored
            average.load_state_dict(state["average"])
            if not state["step"]:
                return [], []
            check_regular(log)
            rows = pd.read_csv(log, dtype=object).head(state["step"])  # pandas 2 would round the last digit
            rows = rows.astype(dict.fromkeys(rows, float) | {"step": int, "stage": object})
            if len(rows) < state["step"]:
                raise ValueError("rows are missing")
        except Exception as error:  # the unpickler refuses code and damage in many ways
            raise LleError(f"cannot resume from {self.name / CHECKPOINT}: it or {LOG} is missing or damaged") from error
        return state["optimisers"], [
            {str(k): v for k, v in row.items() if pd.notna(v)} for row in rows.to_dict("records")
        ]


def read_settings(run: Path) -> dict[str, Any]:
    path = resolved(run) / SETTINGS
    try:
        if not path.is_file():
            raise FileNotFoundError("there is none")
        settings = json.loads(path.read_bytes())
        check_version(settings["format_version"], FORMAT_VERSION, run / SETTINGS)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LleError(f"no run to resume in {run}: cannot read {SETTINGS} ({reason(error)})") from error
    return settings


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
