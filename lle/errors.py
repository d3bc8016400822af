"""The one error type whose message is meant for the user."""

from collections.abc import Iterable


class LleError(Exception):
    """Bad input or a missing requirement. The message is one line that names the cause."""


def some_of(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, and a count of the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def reason(error: BaseException) -> str:
    """One line about an error that a library raised."""
    lines = (getattr(error, "strerror", None) or str(error)).strip().splitlines()
    return lines[0] if lines else type(error).__name__
