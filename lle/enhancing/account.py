"""The table of what a run did to each file."""

from collections.abc import Iterable
from pathlib import Path

from lle.base.errors import LleError
from lle.base.files import first_bytes
from lle.base.guard import Guard
from lle.base.outputs import Output, Stream
from lle.base.tables import write_csv
from lle.enhancing.tasks import Done
from lle.media import sidecars
from lle.media.formats import MEDIA_SUFFIXES

COLUMNS = ("file", "output", "outcome", "lift_stops", "seconds", "notes")
HEADER = (",".join(COLUMNS) + "\r\n").encode()


def account_output(guard: Guard, name: Path) -> Output | Stream:
    if name.suffix.lower() in {*MEDIA_SUFFIXES, *sidecars.SUFFIXES}:  # as after `--csv` took the wrong argument
        raise LleError(f"{name} is named as a picture, a video or a sidecar; name a file such as roll.csv")
    return guard.table(name, lambda path: first_bytes(path, len(HEADER)) == HEADER)


def write_account(output: Output | Stream, files: Iterable[Done]) -> None:
    write_csv(output, [dict(zip(COLUMNS, _row(done))) for done in files])


def _row(done: Done) -> tuple[object, ...]:
    target = str(done.task.target) if done.is_written or done.outcome == "skipped" else ""
    lift = None if done.lift is None else round(done.lift, 2)
    notes = [*["lle has enhanced it before"] * done.was_spared, *done.notes]
    return str(done.task.source), target, done.outcome, lift, round(done.seconds, 3), "; ".join(notes)
