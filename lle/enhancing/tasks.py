"""One file's work: what is asked, and what came of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from lle.base.checks import check_quality
from lle.base.outputs import Output
from lle.media.formats import is_video
from lle.media.picture import Picture
from lle.media.video.choices import ClipChoices

ADVICE = "pass --overwrite or --skip-existing"
Outcome = Literal["brightened", "unchanged", "skipped", "failed"]


@dataclass(frozen=True)
class Choices:
    """The options that are not about one picture's pixels."""

    strip_metadata: bool = False
    quality: int | None = None
    clip: ClipChoices = field(default_factory=ClipChoices)
    lock_exposure: bool = False
    sequence: bool = False
    only_changed: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        check_quality(self.quality)

    def in_mark(self, settings: str, is_video: bool) -> str:
        """`settings`, and those of these that change a result."""
        given = {"quality": self.quality} | (vars(self.clip) if is_video else {})
        flags = {"sequence": self.sequence and not is_video, "lock": self.lock_exposure and (is_video or self.sequence)}
        words = [f"{name}={value}" for name, value in given.items() if value]
        return " ".join([settings, *words, *(name for name, is_set in flags.items() if is_set)])


class Sidecar(NamedTuple):
    source: Path
    target: Path
    output: Output | None  # None if another file is there, which may hold the user's work on the result


class Task(NamedTuple):
    source: Path
    target: Path
    output: Output | None  # None if something is there, and stays
    sidecars: tuple[Sidecar, ...] = ()

    @property
    def is_video(self) -> bool:
        return is_video(self.source)

    def is_written(self, is_changed: bool, choices: Choices) -> bool:
        """An earlier result that is to be replaced must not stay."""
        return is_changed or not choices.only_changed or bool(self.output and self.output.place.exists())


@dataclass
class Done:
    task: Task
    outcome: Outcome
    notes: list[str] = field(default_factory=list)  # of a failure, its cause
    is_written: bool = False
    was_spared: bool = False  # lle had enhanced it before
    lift: float | None = None  # in stops
    seconds: float = 0.0
    pictures: tuple[Picture, Picture] | None = None  # before and after, until a preview has had them


class Frames(NamedTuple):
    task: Task
    done: int
    total: int


def counts_of(files: Iterable[Done]) -> str:
    counts = Counter(done.outcome for done in files)
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in get_args(Outcome))
