"""Taking a file's sidecars along to its result."""

from pathlib import Path

from lle.base.errors import LleError, explained
from lle.base.files import first_bytes
from lle.enhancing.tasks import Choices, Task
from lle.media import sidecars


def carry_sidecars(task: Task, choices: Choices, turned_from: int | None) -> list[str]:
    """Returns a note for each that stays behind. `turned_from` is None if the result is a copy."""
    notes = []
    for source, name, output in task.sidecars:
        try:
            content = first_bytes(source, sidecars.MOST_BYTES)
        except LleError as error:
            notes.append(str(error))
            continue
        fitted = content if turned_from is None else sidecars.fitted(content, turned_from)
        if fitted is None and not choices.strip_metadata:
            notes.append(f"left out {source.name}, whose edits were made for the original")
        if output is None:
            notes.append(f"kept {name}, which is no copy of {source.name}")
        elif fitted is not None and not choices.strip_metadata:
            if not choices.dry_run:
                output.dated_like(source).write(fitted)
        elif output.place.exists():
            notes.append(_removed_if_ours(task, name, choices.dry_run))
    return notes


def _removed_if_ours(task: Task, copy: Path, dry_run: bool) -> str:
    """It is lle's only if it came with the file that is now replaced, and belongs to no other."""
    if sidecars.claimants_of(copy) != [task.target.name]:
        return f"{copy} is there already, and stays"
    if not dry_run:
        with explained(f"cannot remove {copy}"):
            copy.unlink()
    return f"removed the earlier copy {copy}"


def is_copy_of(sidecar: Path, path: Path) -> bool:
    """As it is, or as it fits upright pixels."""
    if not path.is_file():
        return False
    content, there = (first_bytes(each, sidecars.MOST_BYTES + 1) for each in (sidecar, path))
    return there == content or any(there == sidecars.fitted(content, orientation) for orientation in range(2, 9))
