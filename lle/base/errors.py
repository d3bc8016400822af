"""The one error type whose message is meant for the user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Only CUDA has an exception type for this. These are the words of torch's CPU and MPS allocators, OpenCV and C++.
OUT_OF_MEMORY = ("out of memory", "allocate memory", "not enough memory", "insufficient memory", "bad_alloc")


class LleError(Exception):
    """Bad input or a missing requirement. The message is one line that names the cause."""


def some_of(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, and a count of the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def reason(error: BaseException) -> str:
    """One line about an error that a library raised."""
    if is_out_of_memory(error):
        return "out of memory"
    lines = (getattr(error, "strerror", None) or str(error)).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    says_so = not isinstance(error, LleError) and any(words in str(error).lower() for words in OUT_OF_MEMORY)
    return says_so or isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn what the surroundings refuse, such as a path or more memory, into an `LleError`."""
    try:
        yield
    except Exception as error:
        if not (isinstance(error, OSError) or is_out_of_memory(error)):
            raise
        raise LleError(f"{failure}: {reason(error)}") from error
