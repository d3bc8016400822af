"""A report's folder: the pictures, and the records that let a run resume."""

import hashlib
import json
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import lle
from lle.base.errors import LleError, explained
from lle.base.files import checksum
from lle.base.guard import Guard
from lle.base.outputs import Output, OutputFolder
from lle.base.parallel import CORES
from lle.base.stored import from_data, to_data
from lle.comparison.outcomes import Result

Record = dict[str, Any]

RECORDS, PAGE = ".records", "index.html"
UNFINISHED = "<!doctype html><title>lle comparison</title><p>This comparison is unfinished. Run its command again.</p>"
CPU_INFO = Path("/proc/cpuinfo")
LIBRARIES = ("torch", "numpy", "scipy", "opencv-python-headless", "pillow", "imagecodecs", "simplejpeg")


@cache
def versions() -> dict[str, str]:
    """With a digest of lle's own code, which can change while its version number stays."""
    code = b"".join(path.read_bytes() for path in sorted(Path(lle.__file__).parent.rglob("*.py")))
    return (
        {"lle": lle.__version__}
        | {name: version(name) for name in LIBRARIES}
        | {"lle_code": hashlib.sha256(code).hexdigest()[:16]}
    )


def picture_name(name: str) -> str:
    return f"{name.rpartition('.')[0] or name}.png"


@cache
def hardware_of(device: str) -> str:
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_name(device)
    names = re.findall(r"^model name\s*: (.*)", CPU_INFO.read_text() if CPU_INFO.exists() else "", re.MULTILINE)
    name = names[0] if names else platform.processor() or platform.machine()
    return f"{CORES} core{'s' * (CORES > 1)} of {name}" if device == "cpu" else f"the GPU of {name}"


@dataclass
class ReportFolder:
    folder: OutputFolder
    _is_withdrawn: bool = False

    @classmethod
    def claim(cls, name: Path, inputs: Sequence[Path | None]) -> "ReportFolder":
        """Only an empty folder or an earlier report is written to."""
        advice = "holds other files than a report; choose an empty folder"
        return cls(Guard(inputs).folder(name, RECORDS, advice, written=("pictures", "figures", "sets")))

    def begin(self) -> None:
        with explained(f"cannot write {self.folder.name}"):
            self.records.mkdir(parents=True, exist_ok=True)

    def withdraw_page(self) -> None:
        """Before any picture changes: a run may be stopped, and the earlier page would no longer be true."""
        if not self._is_withdrawn and (self.path / PAGE).exists():
            self.folder.file(PAGE).write(UNFINISHED)
        self._is_withdrawn = True

    @property
    def path(self) -> Path:
        return self.folder.place

    @property
    def records(self) -> Path:
        return self.path / RECORDS

    def picture(self, row: str, name: str) -> Output:
        return self.folder.file(f"pictures/{row}/{picture_name(name)}")

    def recall(self, row: str, name: str, key: Record) -> Result | None:
        """The earlier result, if it was made from exactly these inputs and its picture is untouched."""
        try:
            stored = json.loads(self._record(row, name).place.read_bytes())
            intact = stored["key"] == key and stored["picture"] == checksum(self.picture(row, name).place)
            return from_data(Result, stored["result"]) if intact else None
        except (LleError, OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def remember(self, row: str, name: str, key: Record, result: Result) -> None:
        stored = {"key": key, "picture": checksum(self.picture(row, name).place), "result": to_data(result)}
        self._record(row, name).write(json.dumps(stored))

    def forget_others(self, row: str, names: list[str]) -> None:
        """Remove this row's pictures of earlier runs, so that its folder scores as its table does."""
        current = {self._record(row, name).place for name in names}
        for record in set((self.records / row).rglob("*.json")) - current:
            self.withdraw_page()
            (self.path / "pictures" / record.relative_to(self.records).with_suffix(".png")).unlink(missing_ok=True)
            record.unlink()

    def _record(self, row: str, name: str) -> Output:
        return self.folder.file(f"{RECORDS}/{row}/{picture_name(name).removesuffix('.png')}.json")
