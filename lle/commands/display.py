"""Terminal output. File names are never read as Rich markup, nor as terminal codes."""

import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from lle.base.errors import some_of
from lle.base.guard import STDOUT
from lle.base.outputs import Output, Stream

if TYPE_CHECKING:
    from rich.progress import Progress

    from lle.evaluation.scoring import Found

SPELLED = {"↓": "(lower)", "↑": "(higher)", "†": "+"}

Device = Annotated[
    str, typer.Option(help="auto (CUDA, then MPS, then the CPU), cpu, mps, cuda or cuda:N.", rich_help_panel="Method")
]
PairList = Annotated[Path | None, typer.Option("--pairs", help="A CSV file that says which picture goes with which.")]
MetricNames = Annotated[
    list[str] | None,
    typer.Option(
        help="Only these, with commas: niqe, ceiq, loe, entropy, sd, noise, psnr, ssim, loe_100, ssim_gray, "
        "psnr_matched_brightness, or any pyiqa metric."
    ),
]


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: object) -> str:
    """What the terminal's encoding lacks is spelled out."""
    escaped = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
    encoding = sys.stdout.encoding or "utf-8"
    for sign, spelled in SPELLED.items():
        escaped = escaped if sign.encode(encoding, "ignore") else escaped.replace(sign, spelled)
    return escaped.encode(encoding, "backslashreplace").decode(encoding)


def takes_stdout(*tables: Output | Stream | None) -> bool:
    """What is meant for people must then go to stderr."""
    return any(isinstance(table, Stream) and table.descriptor == STDOUT for table in tables)


def show(text: str, style: str | None = None, stderr: bool = False) -> None:
    console(stderr).print(printable(text), style=style, soft_wrap=True)


def show_note(text: str) -> None:
    console(stderr=True).print(printable(f"Note: {text}"), style="yellow", soft_wrap=True)


def show_pairing(found: "Found", stderr: bool = False) -> None:
    """A mean must not leave out pictures unseen."""
    for sentence in found.rules:
        show(sentence, style="dim", stderr=stderr)
    for names, why in ((found.unread, "in a format that lle does not read"), (found.unlisted, "not in the list")):
        if names:
            show_note(f"passed over {counted(len(names), 'file')} {why}: {some_of(names)}")


def show_error(text: str) -> None:
    console(stderr=True).print(printable(f"Error: {text}"), style="red", soft_wrap=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], last: Sequence[str] = (), text: int = 1, stderr: bool = False
) -> None:
    """The first `text` columns hold words, which may wrap; the others hold numbers, which are never cut."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    header = [printable(title) for title in header]
    cells = [[printable(cell) for cell in row] for row in [*rows, *([last] if last else [])]]
    widths = [max(map(cell_len, column)) for column in zip(header, *cells)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text else "right", overflow="fold", no_wrap=index >= text)
    for index, row in enumerate(cells):
        table.add_row(*row, style="bold" if last and index == len(cells) - 1 else None)
    output = console(stderr)
    least = [min(width, 14) if output.is_terminal and index < text else width for index, width in enumerate(widths)]
    output.width = max(output.width, sum(least) + 2 * len(least))
    output.print(table)


def progress_bar(disable: bool = False) -> "Progress":
    from rich import progress

    output = console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=output,
        transient=True,
        disable=disable or not output.is_terminal,
    )


def heading(title: str, lower_is_better: bool) -> str:
    return f"{title} {'↓' if lower_is_better else '↑'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None, digits: int) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.{digits}f}"
