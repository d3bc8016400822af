"""The Typer app. It turns the one error type into a line and an exit code."""

import ctypes
import io
import os
import platform
import signal
import sys
import warnings
from typing import Annotated

import typer

from lle.base.errors import LleError, is_out_of_memory, reason
from lle.base.version import __version__
from lle.commands import compare, download, enhance, export, match, methods, metrics, train
from lle.commands.display import show, show_error
from lle.commands.signals import on_stop_signals

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8  # from malloc.h
MALLOC = {M_TOP_PAD: 64 << 20, M_MMAP_THRESHOLD: 32 << 20, M_TRIM_THRESHOLD: 512 << 20, M_ARENA_MAX: 1}
EXAMPLES = """Examples:

lle enhance dark/ -o out/

lle metrics out/ --ref dark/

lle match out/night.png truth/night.png"""

app = typer.Typer(
    help="Brighten dark photos, and benchmark the methods that do so.",
    epilog=EXAMPLES,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(epilog=enhance.EXAMPLES)(enhance.enhance)
for command in (metrics.metrics, match.match, train.train, compare.compare, methods.methods, download.download):
    app.command()(command)
app.command("sift-match", help="Another name for match.")(match.match)
app.command()(export.export)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        show(f"lle {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _keep_freed_memory() -> None:
    """glibc would hand each tile's memory back to the system, which has to clear it again for the next.

    With one arena, the threads share what is kept.
    """
    if platform.libc_ver()[0] == "glibc":
        for setting, size in MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, size)


def main() -> None:
    # The readers' own remarks on odd metadata would bury our messages.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    warnings.filterwarnings("ignore", module="PIL")
    # With huge pages, torch spends a fifth less time on a large picture.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    _keep_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):  # for the help, which Typer prints itself
        sys.stdout.reconfigure(errors="replace")
    try:
        with on_stop_signals(signal.default_int_handler):
            app(prog_name="lle")
    except Exception as error:
        if isinstance(error, LleError):
            show_error(str(error))
        elif isinstance(error, OSError) or is_out_of_memory(error):
            show_error(f"{getattr(error, 'filename', None) or 'stopped'}: {reason(error)}")
        else:
            raise
        sys.exit(1)
