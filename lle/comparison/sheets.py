"""Which figures a report has, and what their panels show."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from lle.base.errors import LleError
from lle.base.pixels import Pixels
from lle.comparison import figures
from lle.comparison.figures import Crop, Panel
from lle.comparison.requests import Request, find_request
from lle.comparison.runner import Comparison
from lle.comparison.settings import Figured
from lle.comparison.summary import Table
from lle.evaluation.matching import DRAWING_LEGEND, MOST_LINES, draw, find_features, match_features
from lle.evaluation.metrics.fidelity import psnr
from lle.evaluation.scoring import Subject
from lle.media.folders import comparable, stem_key
from lle.media.read import read_picture

MOST_FIGURES = 4  # of each kind, unless the user chooses; the slider shows every picture


def subject_of(comparison: Comparison, figured: Figured) -> Subject | None:
    wanted = (comparable(figured.name), stem_key(figured.name))
    return next((each for key in wanted for each in comparison.subjects if stem_key(each.name) == key), None)


def check_choices(comparisons: list[Comparison]) -> None:
    """Before the work, which may take hours."""
    settings = comparisons[0].settings
    for name in settings.order:
        find_request(max((each.requests for each in comparisons), key=len), name)
    for figured in settings.figures:
        if not (subjects := [subject for each in comparisons if (subject := subject_of(each, figured))]):
            raise LleError(f"--figure {figured.name} is none of the pictures")
        for subject in subjects if figured.crop else ():
            width, height = settings.resize or read_picture(subject.path).colour.shape[1::-1]
            left, top, across, down = figured.crop or ()
            if not (left < left + across <= width and top < top + down <= height):
                raise LleError(f"the crop of {figured.name} does not lie within its {width}x{height} pixels")


def draw_figures(comparison: Comparison, tables: list[Table]) -> dict[str, str]:
    """The caption of each, by its path in the report without a suffix."""
    captions = {}

    def drawn() -> Iterator[tuple[str, Figure]]:
        for stem, caption, figure in _figures(comparison, tables):
            captions[f"figures/{stem}"] = caption
            yield f"figures/{stem}", figure

    figures.save(drawn(), comparison.folder.folder)
    return captions


def _figures(comparison: Comparison, tables: list[Table]) -> Iterator[tuple[str, str, Figure]]:
    if tables[0].stem == "quality" and (figure := figures.quality_against_time(tables[0])):
        yield "quality_time", "Quality against time.", figure
    settings, subjects = comparison.settings, comparison.subjects
    chosen = [(subject, each.crop) for each in settings.figures if (subject := subject_of(comparison, each))]
    ordered = [find_request(comparison.requests, name) for name in settings.order if _applies(comparison, name)]
    requests = [request for request in ordered or comparison.requests if request in comparison.finished]
    evenly = [(subject, None) for subject in subjects[:: -(-len(subjects) // MOST_FIGURES)]]
    for number, (subject, crop) in enumerate((chosen or evenly) if requests else (), 1):
        reference = _picture(comparison, comparison.requests[comparison.has_labels], subject)
        crop = crop or figures.busiest_crop(reference)
        caption = f"{subject.name}, with the crop {','.join(map(str, crop))} enlarged."
        yield f"grid_{number}", caption, _results(comparison, requests, subject, reference, crop)
        if "matching" in comparison.tables:
            caption = f"{subject.name}: each result beside the label. {DRAWING_LEGEND}"
            yield f"matches_{number}", caption, _matches(comparison, requests, subject, reference)


def _applies(comparison: Comparison, name: str) -> bool:
    return comparison.has_labels or comparable(name) != "label"


def _results(comparison: Comparison, requests: list[Request], subject: Subject, label: Pixels, crop: Crop) -> Figure:
    columns, panels = figures.columns_for(len(requests), 5), []
    for request in requests:
        rgb = _picture(comparison, request, subject)
        has_score = comparison.settings.panel_psnr and request != comparison.requests[1]
        caption = [request.marked_label, *([f"{psnr(rgb, label):.2f} dB"] if has_score else [])]
        panels.append(Panel(caption, figures.with_crop(rgb, crop, columns)))
    return figures.grid(panels, columns)


def _matches(comparison: Comparison, requests: list[Request], subject: Subject, label: Pixels) -> Figure:
    columns, panels, features = figures.columns_for(len(requests), 3), [], find_features(label)
    for request in requests:
        found = match_features(find_features(_picture(comparison, request, subject)), features)
        counts = f"{found.match_points} of {found.feature_points} match" + f", {MOST_LINES} drawn" * (
            found.match_points > MOST_LINES
        )
        panels.append(Panel([request.marked_label, counts], figures.fitted(draw(found), columns)))
    return figures.grid(panels, columns)


def _picture(comparison: Comparison, request: Request, subject: Subject) -> Pixels:
    return read_picture(comparison.folder.picture(request.folder, subject.name).place).rgb8()
