"""Writing a finished comparison: tables, figures, the page and the record of how it was made."""

import os
from collections import Counter
from html import escape
from urllib.parse import quote

from lle import pages
from lle.base.files import checksum
from lle.base.pixels import Pixels
from lle.base.tables import write_csv, write_json
from lle.comparison import figures, markup
from lle.comparison.requests import INPUT, LABEL, Request
from lle.comparison.runner import Comparison
from lle.comparison.store import picture_name, versions
from lle.comparison.summary import Table, summarise
from lle.evaluation.matching import DEFINITION, MOST_PIXELS, draw, match
from lle.evaluation.metrics import METRICS
from lle.evaluation.scoring import Subject
from lle.media.picture import Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.methods.table import DEFAULT_METHOD

MOST_FIGURES = 4  # of each kind; the slider shows every picture
REPLACED = (
    "matching.csv",
    "differences.csv",
    "figures/grid_*.jpg",
    "figures/matches_*.jpg",
    "figures/quality_time.png",
)


def write_report(comparison: Comparison) -> list[Table]:
    folder, tables, notes = comparison.folder.folder, summarise(comparison), _notes(comparison)
    for pattern in REPLACED:  # an earlier run may have had more of these
        for path in folder.place.glob(pattern):
            path.unlink()
    for table in tables:
        write_csv(folder.file(f"{table.stem}.csv"), _csv_rows(comparison, table))
    if differences := [row for table in tables for row in table.differences]:
        write_csv(folder.file("differences.csv"), differences)
    per_image = [
        {"method": request.label, "image": subject.name, **result.scores, "seconds": result.seconds}
        for request, outcome in comparison.outcomes.items()
        for subject, result in zip(comparison.subjects, outcome.results)
    ]
    columns = list(sorted(per_image, key=len)[-1])
    write_csv(folder.file("per_image.csv"), [dict.fromkeys(columns) | row for row in per_image])
    folder.file("tables.md").write(markup.markdown(tables, notes))
    folder.file("tables.tex").write(markup.latex(tables, notes))
    write_json(folder.file("report.json"), _record(comparison))
    folder.file("index.html").write(_page(comparison, tables, notes, _draw_figures(comparison, tables[0])))
    return tables


def _csv_rows(comparison: Comparison, table: Table) -> list[dict[str, object]]:
    return [
        {table.corner: row.name}
        | {column.title: cell.value for column, cell in zip(table.columns, row.cells)}
        | ({"Note": _problem(comparison, row.request) or row.request.note} if table.stem == "quality" else {})
        for row in table.rows
    ]


def _problem(comparison: Comparison, request: Request) -> str | None:
    failure = comparison.outcomes[request].failure
    return failure.shareable_cause if failure else None


def _notes(comparison: Comparison) -> list[str]:
    count = len(comparison.subjects)
    size = ", resized to {}x{}".format(*comparison.resize) if comparison.resize else ""
    notes = [f"{f'Means over {count} pictures' if count > 1 else 'One picture'}{size}. Bold is the best method."]
    for request, outcome in comparison.outcomes.items():
        if outcome.failure:
            notes.append(f"{request.label} has no numbers: {outcome.failure.shareable_cause}.")
        elif request.method and request.weights:
            notes.append(f"{request.label}: {request.note}.")
        gaps = Counter(item for r in outcome.results for item in r.undefined.items())
        notes += [
            f"{request.label}: {name} leaves out {n} of {count} pictures ({why})." for (name, why), n in gaps.items()
        ]
    if any(result.downscaled for result in comparison.outcomes[Request(INPUT)].results):
        notes.append(f"Pictures over {MOST_PIXELS / 1e6:g} megapixels were downscaled to that for matching.")
    return notes


def _definitions(comparison: Comparison) -> dict[str, str]:
    scores = {metric.title: metric.definition for metric in (*comparison.metrics, METRICS["noise"])}
    matching = {"Matching": DEFINITION} if comparison.has_labels else {}
    return scores | matching | {"Seconds": "one picture in memory to its result, without reading or writing"}


def _record(comparison: Comparison) -> dict[str, object]:
    rows = {
        request.label: {
            "pictures": f"pictures/{request.folder}",
            "weights_sha256": checksum(path) if (path := request.weights_in_use) and path.is_file() else None,
            "device": comparison.outcomes[request].device,
            "note": request.note,
            "problem": _problem(comparison, request),
        }
        for request in comparison.requests
    }
    settings = {"pictures": len(comparison.subjects), "resize": comparison.resize}
    return settings | {"versions": versions(), "definitions": _definitions(comparison), "rows": rows}


def _draw_figures(comparison: Comparison, quality: Table) -> dict[str, str]:
    """The caption of each figure, by its path in the report."""
    folder, subjects, captions = comparison.folder.folder, comparison.subjects, {}
    if figures.plot_quality_against_time(quality, folder.file("figures/quality_time.png")):
        captions["figures/quality_time.png"] = "Quality against time"
    for number, subject in enumerate(subjects[:: -(-len(subjects) // MOST_FIGURES)], 1):
        for kind, sheet in _sheets(comparison, subject).items():
            name = f"figures/{kind}_{number}.jpg"
            save_picture(folder.file(name), Picture(sheet))
            captions[name] = f"{subject.name}: {'results' if kind == 'grid' else 'matches with the label'}"
    return captions


def _sheets(comparison: Comparison, subject: Subject) -> dict[str, Pixels]:
    def picture(request: Request) -> Pixels:
        return read_picture(comparison.folder.picture(request.folder, subject.name).place).rgb8()

    requests = comparison.finished
    reference = picture(Request(LABEL if comparison.has_labels else INPUT))
    square = figures.busiest_square(reference)
    sheets = {"grid": figures.grid(((e.label, figures.zoomed_panel(picture(e), square)) for e in requests), 4)}
    if comparison.has_labels:
        matches = ((request, match(picture(request), reference)) for request in requests)
        drawings = (
            (f"{request.label}/{LABEL}: {m.match_points} of {m.feature_points}", figures.panel(draw(m), 720))
            for request, m in matches
        )
        sheets["matches"] = figures.grid(drawings, 3)
    return sheets


def _page(comparison: Comparison, tables: list[Table], notes: list[str], captions: dict[str, str]) -> str:
    def option(path: str, text: str, selected: bool = False) -> str:
        return f"<option value='{quote(os.fsencode(path))}'{' selected' * selected}>{escape(text)}</option>"

    def items(texts: list[str]) -> str:
        return "".join(f"<li>{escape(text)}</li>" for text in texts)

    shown = sorted(comparison.finished, key=lambda request: request.is_baseline)
    return pages.filled(
        "lle.comparison",
        "page.html",
        notes=items(notes),
        pictures="".join(option(picture_name(subject.name), subject.name) for subject in comparison.subjects),
        left="".join(option(request.folder, request.label, request.label == INPUT) for request in shown),
        right="".join(option(request.folder, request.label, request.method == DEFAULT_METHOD) for request in shown),
        tables="".join(map(markup.html_table, tables)),
        figures="".join(
            f"<figure><a href='{name}'><img src='{name}' alt=''></a><figcaption>{escape(text)}</figcaption></figure>\n"
            for name, text in captions.items()
        ),
        definitions=items([f"{name}: {text}" for name, text in _definitions(comparison).items()]),
    )
