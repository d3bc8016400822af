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
    from lle.comparison.report import write_report
    from lle.comparison.requests import choose_requests
    from lle.comparison.runner import Comparison, parse_size

    requests = choose_requests(method or (), weights or (), results or ())
    comparison = Comparison(dark, label, output, requests, metric or (), parse_size(resize) if resize else None, device)
    note_unread_pictures(comparison.unread)
    with progress_bar() as bar:
        task = bar.add_task("", total=len(comparison.requests) * len(comparison.subjects))
        for request, done in comparison.run():
            bar.update(task, description=printable(request.label), advance=done)
        bar.update(task, description="Drawing")
        quality = write_report(comparison)[0]
    show_table(quality.headings(), quality.text_rows())
    show(quality.legend(), style="dim")
    failures = {request.label: outcome.failure for request, outcome in comparison.outcomes.items() if outcome.failure}
    for name, failure in failures.items():
        (show_error if failure.is_error else show_note)(f"{name}: {failure.cause}")
    reused = f", with {counted(comparison.reused, 'earlier result')}" if comparison.reused else ""
    show(f"Compared on {counted(len(comparison.subjects), 'picture')}{reused}; open {output / 'index.html'}")
    if any(failure.is_error for failure in failures.values()):
        raise typer.Exit(1)
