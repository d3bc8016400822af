"""Ctrl-C, a request to end and a closed terminal all stop a run in the same way."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop_signals(handler: Callable[..., object]) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under nohup, stays so."""
    kinds = [kind for kind in signal.Signals if kind.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    earlier = {kind: signal.signal(kind, handler) for kind in kinds if signal.getsignal(kind) != signal.SIG_IGN}
    try:
        yield
    finally:
        for kind, own in earlier.items():
            signal.signal(kind, own)
