"""`lle compare`."""

from pathlib import Path
from typing import Annotated

import typer

from lle.commands.display import (
    Device,
    MetricNames,
    counted,
    note_unread_pictures,
    printable,
    progress_bar,
    show,
    show_error,
    show_note,
    show_table,
)


def compare(
    dark: Annotated[Path, typer.Argument(help="The dark pictures: a folder, or one file.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The report's folder. Run again to resume.")],
    label: Annotated[
        Path | None, typer.Option(metavar="TRUTH", help="The well-lit ground truth. Adds PSNR, SSIM and matching.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", help="Only these, repeated or with commas. NAME=FILE gives one its weights."),
    ] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="Weights for a method; a new NAME adds a row for your own weights."),
    ] = None,
    results: Annotated[
        list[str] | None, typer.Option(metavar="NAME=DIR", help="Add the output of a method that lle does not have.")
    ] = None,
    resize: Annotated[str | None, typer.Option(metavar="WxH", help="Resize first; the paper uses 540x360.")] = None,
    metric: MetricNames = None,
    device: Device = "auto",
) -> None:
    """Run every method on the same pictures, and write the paper's tables and figures."""
    from lle.comparison.entries import choose_entries
    from lle.comparison.report import write_report
    from lle.comparison.runner import Comparison, parse_size

    entries = choose_entries(method or (), weights or (), results or ())
    comparison = Comparison(dark, label, output, entries, metric or (), parse_size(resize) if resize else None, device)
    note_unread_pictures(comparison.unread)
    with progress_bar() as bar:
        task = bar.add_task("", total=len(comparison.entries) * len(comparison.subjects))
        for entry, done in comparison.run():
            bar.update(task, description=printable(entry.label), advance=done)
        bar.update(task, description="Drawing")
        quality = write_report(comparison)[0]
    show_table(quality.headings(), quality.text_rows())
    show(quality.legend(), style="dim")
    for entry in comparison.entries:
        if entry.problem:
            (show_error if entry.failed else show_note)(f"{entry.label}: {entry.cause}")
    reused = f", with {counted(comparison.reused, 'earlier result')}" if comparison.reused else ""
    show(f"Compared on {counted(len(comparison.subjects), 'picture')}{reused}; open {output / 'index.html'}")
    if any(entry.failed for entry in comparison.entries):
        raise typer.Exit(1)
