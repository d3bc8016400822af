"""`lle metrics`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from lle.base.errors import some_of
from lle.commands.display import (
    MetricNames,
    PairList,
    counted,
    heading,
    number,
    progress_bar,
    show,
    show_note,
    show_pairing,
    show_table,
    takes_stdout,
)


def metrics(
    path: Annotated[Path, typer.Argument(help="The enhanced picture, or a folder of them.", show_default=False)],
    ref: Annotated[
        Path | None,
        typer.Option(metavar="INPUT", help="The DARK INPUT that was enhanced, not the ground truth. Adds LOE."),
    ] = None,
    label: Annotated[
        Path | None, typer.Option(metavar="TRUTH", help="The WELL-LIT GROUND TRUTH. Adds PSNR and SSIM.")
    ] = None,
    pairs: PairList = None,
    metric: MetricNames = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each picture, at full precision.")] = None,
    json: Annotated[Path | None, typer.Option(help="Write the rows, means and definitions.")] = None,
) -> None:
    """Score pictures: NIQE, CEIQ, entropy, SD and noise; LOE with --ref; PSNR and SSIM with --label."""
    from lle.base.tables import write_csv, write_json
    from lle.evaluation.metrics import choose_metrics
    from lle.evaluation.outputs import table_outputs
    from lle.evaluation.scoring import defined_mean, find_subjects, score_files

    subjects = (found := find_subjects(path, ref, label, pairs=pairs)).subjects
    chosen = choose_metrics(metric or (), ref is not None, label is not None)
    csv_output, json_output = table_outputs(subjects, [m.name for m in chosen], csv, json)
    with progress_bar() as bar:
        results = list(bar.track(score_files(subjects, chosen), len(subjects), description="Scoring"))
    rows = [{"image": result.subject.name, **result.scores.values} for result in results]
    means = {m.name: defined_mean([result.scores.values[m.name] for result in results]) for m in chosen}
    if csv_output:
        write_csv(csv_output, rows)
    if json_output:
        content = {
            "images": [row | {"undefined": result.scores.reasons} for row, result in zip(rows, results)],
            "mean": {name: mean for name, (mean, _) in means.items()},
            "count": {name: count for name, (_, count) in means.items()},
            "definitions": {m.name: m.definition for m in chosen},
        }
        write_json(json_output, content)

    aside = takes_stdout(csv_output, json_output)
    show_pairing(found, aside)
    show_table(
        ["Image", *(heading(m.title, m.lower_is_better) for m in chosen)],
        ([r.subject.name, *(number(r.scores.values[m.name], m.digits) for m in chosen)] for r in results),
        [f"Mean of {len(results)}", *(number(means[m.name][0], m.digits) for m in chosen)] if len(rows) > 1 else (),
        stderr=aside,
    )
    show("; ".join(f"{m.title}: {m.definition}" for m in chosen), style="dim", stderr=aside)
    for m in chosen:
        reasons = defaultdict(list)
        for result in results:
            reasons[result.scores.reasons.get(m.name)].append(result.subject.name)
        for why, names in reasons.items():
            if why:
                covered = f"its mean covers {means[m.name][1]} of {counted(len(results), 'picture')}"
                show_note(f"no {m.title} for {some_of(names)}: {why}; {covered}")
    if lossy := sum(result.lossy for result in results):
        show_note(f"lossy compression, in {counted(lossy, 'picture')} here, moves scores; enhance with --format png")
