"""A report's folder: the pictures, and the records that let a run resume."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import lle
from lle.errors import LleError
from lle.files import checksum, is_occupied, write_file

Record = dict[str, Any]

LIBRARIES = ("lle", "torch", "numpy", "scipy", "opencv-python-headless", "pillow")


@cache
def versions() -> dict[str, str]:
    """With a digest of lle's own code, which can change while its version number stays."""
    code = b"".join(path.read_bytes() for path in sorted(Path(lle.__file__).parent.rglob("*.py")))
    return {name: version(name) for name in LIBRARIES} | {"lle_code": hashlib.sha256(code).hexdigest()[:16]}


def picture_name(name: str) -> str:
    return f"{name.rpartition('.')[0] or name}.png"


@dataclass(frozen=True)
class ReportFolder:
    path: Path

    @property
    def records(self) -> Path:
        return self.path / ".records"

    def picture(self, row: str, name: str) -> Path:
        return self.path / "pictures" / row / picture_name(name)

    def claim(self, inputs: list[Path]) -> None:
        """Only an empty folder or an earlier report is written to."""
        if is_occupied(self.path) and not self.records.is_dir():
            raise LleError(f"{self.path} holds other files than a report; choose an empty folder")
        own = [(self.path / part).resolve() for part in ("pictures", "figures")]
        if inside := [path for path in inputs if any(path.resolve().is_relative_to(folder) for folder in own)]:
            raise LleError(f"{inside[0]} is an input, but lies in the report that would replace it")
        self.records.mkdir(parents=True, exist_ok=True)

    def recall(self, row: str, name: str, key: Record) -> Record | None:
        """The earlier result, if it was made from exactly these inputs and its picture is untouched."""
        try:
            stored = json.loads(self._record(row, name).read_bytes())
            intact = stored["key"] == key and stored["picture"] == checksum(self.picture(row, name))
        except (OSError, ValueError, KeyError):
            return None
        return stored["result"] if intact else None

    def remember(self, row: str, name: str, key: Record, result: Record) -> None:
        stored = {"key": key, "picture": checksum(self.picture(row, name)), "result": result}
        write_file(self._record(row, name), json.dumps(stored))

    def forget_others(self, row: str, names: list[str]) -> None:
        """Remove this row's pictures of earlier runs, so that its folder scores as its table does."""
        current = {self._record(row, name) for name in names}
        for record in set((self.records / row).rglob("*.json")) - current:
            (self.path / "pictures" / record.relative_to(self.records).with_suffix(".png")).unlink(missing_ok=True)
            record.unlink()

    def _record(self, row: str, name: str) -> Path:
        return (self.records / row / picture_name(name)).with_suffix(".json")
