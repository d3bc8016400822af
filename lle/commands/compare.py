"""`lle compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lle.commands.display import (
    Device,
    MetricNames,
    counted,
    printable,
    progress_bar,
    show,
    show_error,
    show_note,
    show_pairing,
    show_table,
)

Texts = list[str] | None
rows, looks = (partial(typer.Option, rich_help_panel=p, show_default=False) for p in ("Rows", "Tables and figures"))


def compare(
    dark: Annotated[
        list[str],
        typer.Argument(
            help="The dark pictures: a folder or one file; or several sets as NAME=DIR.", show_default=False
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The report's folder. Run again to resume.")],
    label: Annotated[
        Texts, typer.Option(metavar="TRUTH", help="The well-lit ground truth; NAME=DIR for each of several sets.")
    ] = None,
    pairs: Annotated[Texts, typer.Option(metavar="FILE", help="A CSV file of pictures and their labels.")] = None,
    method: Annotated[
        Texts,
        rows("--method", "-m", help="Only these, with commas: lime, sci:retrained, NAME=FILE or NAME=FILE.py:FACTORY."),
    ] = None,
    weights: Annotated[
        Texts,
        rows(metavar="NAME=FILE", help="Weights for a method; a new NAME adds a row for weights or an ONNX model."),
    ] = None,
    results: Annotated[Texts, rows(metavar="NAME=DIR", help="Add pictures that another program has made.")] = None,
    ours: Annotated[Texts, rows(metavar="NAME", help="The row that is yours. It goes last.")] = None,
    resize: Annotated[str | None, typer.Option(metavar="WxH", help="Resize first; the paper uses 540x360.")] = None,
    metric: MetricNames = None,
    table: Annotated[Texts, looks(help="Only these: quality, matching, noise.")] = None,
    figure: Annotated[
        Texts, looks(metavar="PICTURE[@X,Y,W,H]", help="A picture for the figures, and its crop. Repeat for several.")
    ] = None,
    order: Annotated[
        Texts, looks(metavar="NAMES", help="The figures' panels, with commas: input,lime,mine,label.")
    ] = None,
    panel_psnr: Annotated[bool, looks("--panel-psnr", help="Put each panel's PSNR under it.")] = False,
    device: Device = "auto",
) -> None:
    """Run every method on the same pictures, and write the paper's tables and figures."""
    from lle.comparison.requests import requests_from_options
    from lle.comparison.settings import Settings, listed, parse_figure, parse_size, sets_from_options
    from lle.comparison.study import Study

    requests = requests_from_options(method or (), weights or (), results or (), ours or ())
    size, figures = parse_size(resize) if resize else None, list(map(parse_figure, figure or ()))
    settings = Settings(listed(metric), listed(table), size, device, figures, listed(order), panel_psnr)
    study = Study(sets_from_options(dark, label or (), pairs or ()), output, requests, settings)
    for comparison in study.comparisons:
        show_pairing(comparison.found)
    if authors := [each.label for each in requests if each.file and each.choice and each.choice.origin == "authors"]:
        show(f"With the authors' own weights: {', '.join(authors)}")
    with progress_bar() as bar:
        task = bar.add_task("", total=study.size)
        for request, done in study.run():
            bar.update(task, description=printable(request.label), advance=done)
        bar.update(task, description="Drawing")
        study.write()
    first = study.tables()[0]
    show_table(first.headings(), first.text_rows())
    show(first.legend(has_styles=False), style="dim")
    outcomes = (item for comparison in study.comparisons for item in comparison.outcomes.items())
    failures = dict.fromkeys((request.label, outcome.failure) for request, outcome in outcomes if outcome.failure)
    for name, failure in failures:
        (show_error if failure.is_error else show_note)(f"{name}: {failure.cause}")
    count, reused = (sum(each) for each in zip(*((len(c.subjects), c.reused) for c in study.comparisons)))
    earlier = f", with {counted(reused, 'earlier result')}" if reused else ""
    show(f"Compared on {counted(count, 'picture')}{earlier}; open {output / 'index.html'}")
    if any(failure.is_error for _, failure in failures):
        raise typer.Exit(1)
