"""A report's folder: the pictures, and the records that let a run resume."""

import hashlib
import json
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
from lle.base.stored import from_data, to_data
from lle.comparison.outcomes import Result

Record = dict[str, Any]

RECORDS = ".records"
LIBRARIES = ("lle", "torch", "numpy", "scipy", "opencv-python-headless", "pillow", "imagecodecs", "simplejpeg")


@cache
def versions() -> dict[str, str]:
    """With a digest of lle's own code, which can change while its version number stays."""
    code = b"".join(path.read_bytes() for path in sorted(Path(lle.__file__).parent.rglob("*.py")))
    return {name: version(name) for name in LIBRARIES} | {"lle_code": hashlib.sha256(code).hexdigest()[:16]}


def picture_name(name: str) -> str:
    return f"{name.rpartition('.')[0] or name}.png"


@dataclass(frozen=True)
class ReportFolder:
    folder: OutputFolder

    @classmethod
    def claim(cls, name: Path, inputs: list[Path]) -> "ReportFolder":
        """Only an empty folder or an earlier report is written to."""
        advice = "holds other files than a report; choose an empty folder"
        report = cls(Guard(inputs).folder(name, RECORDS, advice, written=("pictures", "figures")))
        with explained(f"cannot write {name}"):
            report.records.mkdir(parents=True, exist_ok=True)
        return report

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
            (self.path / "pictures" / record.relative_to(self.records).with_suffix(".png")).unlink(missing_ok=True)
            record.unlink()

    def _record(self, row: str, name: str) -> Output:
        return self.folder.file(f"{RECORDS}/{row}/{picture_name(name).removesuffix('.png')}.json")
