"""The Typer app. It turns the one error type into a line and an exit code."""

import io
import os
import signal
import sys
import warnings

import typer

from lle.base.errors import LleError, is_out_of_memory, reason
from lle.commands import compare, enhance, export, match, methods, metrics, train
from lle.commands.display import show_error
from lle.commands.signals import on_stop_signals

app = typer.Typer(
    help="Brighten dark photos, and benchmark the methods that do so.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (enhance.enhance, metrics.metrics, match.match, train.train, compare.compare, methods.methods):
    app.command()(command)
app.command("sift-match", help="Another name for match.")(match.match)
app.command()(export.export)


def main() -> None:
    # The readers' own remarks on odd metadata would bury our messages.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    warnings.filterwarnings("ignore", module="PIL")
    # With huge pages, torch spends a fifth less time on a large picture.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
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
