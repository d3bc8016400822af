"""`lle match`."""

from pathlib import Path
from typing import Annotated

import typer

from lle.base.errors import some_of
from lle.commands.display import PairList, progress_bar, show, show_note, show_pairing, show_table, takes_stdout


def match(
    enhanced: Annotated[Path, typer.Argument(help="A picture or a folder. Its keypoints are the feature points.")],
    label: Annotated[Path, typer.Argument(help="The well-lit picture or folder to match it to.")],
    pairs: PairList = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each picture; the rate is from 0 to 1.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the matches: to a picture file, or into a folder.")] = None,
) -> None:
    """Count SIFT feature points, their matches in the label, and the matches that fit one homography."""
    from lle.base.tables import write_csv
    from lle.evaluation.matching import COLUMNS, DRAWING_LEGEND, MOST_PIXELS
    from lle.evaluation.outputs import drawing_outputs, table_outputs
    from lle.evaluation.scoring import defined_mean, find_subjects, match_files

    subjects = (found := find_subjects(enhanced, None, label, [plot] if plot else [], pairs)).subjects
    (table,) = table_outputs(subjects, (), csv)
    drawings = drawing_outputs(subjects, plot, [enhanced, label]) if plot else {}
    with progress_bar() as bar:
        results = list(bar.track(match_files(subjects, drawings), len(subjects), description="Matching"))
    if table:
        write_csv(table, [{"image": subject.name, **result.counts} for subject, result in zip(subjects, results)])

    def cells(name: str, counts: dict[str, float], digits: int) -> list[str]:
        return [name, *(f"{v:.1%}" if column == "match_rate" else f"{v:.{digits}f}" for column, v in counts.items())]

    means = {column: defined_mean([result.counts[column] for result in results])[0] for column in COLUMNS}
    aside = takes_stdout(table)
    show_pairing(found, aside)
    show_table(
        ["Image", "Feature Points", "Match Points", "Match Rate", "Inliers"],
        (cells(subject.name, result.counts, 0) for subject, result in zip(subjects, results)),
        cells(f"Mean of {len(results)}", means, 1) if len(results) > 1 else (),
        stderr=aside,
    )
    if scaled := [subject.name for subject, result in zip(subjects, results) if result.downscaled]:
        show_note(f"downscaled to {MOST_PIXELS / 1e6:g} megapixels before matching: {some_of(scaled)}")
    if plot:
        show(f"Drew the matches to {plot}. {DRAWING_LEGEND}", stderr=aside)
