"""What became of a row: a result for each picture, or a failure."""

from dataclasses import dataclass

from lle.base.stored import stored


@dataclass(frozen=True)
class Result:
    """Of one row on one picture."""

    scores: dict[str, float] = stored("scores", kind=dict)  # the metrics, and the counts of matching
    undefined: dict[str, str] = stored("undefined", kind=dict)  # why a score is NaN
    seconds: float | None = stored("seconds")
    downscaled: bool = stored("downscaled", False)  # for matching


@dataclass(frozen=True)
class Failure:
    cause: str
    shareable_cause: str  # without local paths
    is_error: bool  # a method that lacks weights and was not asked for is only left out


@dataclass(frozen=True)
class Cost:
    device: str
    parameters: int | None
    multiply_adds: int | None


@dataclass(frozen=True)
class Outcome:
    results: tuple[Result, ...] = ()  # in the order of the pictures
    cost: Cost | None = None
    failure: Failure | None = None
