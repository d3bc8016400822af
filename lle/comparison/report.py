"""Writing a finished comparison: tables, figures, the page and the record of how it was made."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from lle.base.errors import some_of
from lle.base.files import checksum
from lle.base.tables import Row, write_csv, write_json
from lle.comparison import markup
from lle.comparison.page import Notes, page_of
from lle.comparison.requests import Request
from lle.comparison.runner import Comparison
from lle.comparison.sheets import draw_figures
from lle.comparison.store import PAGE, ReportFolder, hardware_of, versions
from lle.comparison.summary import COSTS, FEWEST_FOR_TIES, Table
from lle.evaluation.matching import DEFINITION, MOST_PIXELS

# An earlier run may have had more of these.
REPLACED = re.compile(r"(quality|matching|noise|differences)\.csv|(quality_time|(grid|matches)_\d+)\.(jpg|png|pdf)")


def write_report(comparison: Comparison, tables: list[Table]) -> None:
    notes = notes_on(comparison)
    write_tables(comparison.folder, tables, [comparison], notes)
    write_json(comparison.folder.folder.file("report.json"), _record(comparison, tables))
    comparison.folder.folder.file(PAGE).write(page_of(comparison, tables, notes, draw_figures(comparison, tables)))


def write_tables(report: ReportFolder, tables: list[Table], comparisons: Sequence[Comparison], notes: Notes) -> None:
    report.withdraw_page()
    for path in (*report.path.glob("*.csv"), *report.path.glob("figures/*.[jp]??")):
        if REPLACED.fullmatch(path.name):
            path.unlink()
    for stem, rows in rows_of(tables, comparisons).items():
        write_csv(report.folder.file(f"{stem}.csv"), rows)
    sentences = [sentence for group in notes.values() for sentence in group]
    report.folder.file("tables.md").write(markup.markdown(tables, sentences))
    report.folder.file("tables.tex").write(markup.latex(tables, sentences))


def rows_of(tables: list[Table], comparisons: Sequence[Comparison]) -> dict[str, list[Row]]:
    """Of each CSV file."""
    per_image: list[Row] = [
        ({"set": comparison.data.name} if len(comparisons) > 1 else {})
        | {"method": request.label, "image": subject.name, **result.scores, "seconds": result.seconds}
        for comparison in comparisons
        for request, outcome in comparison.outcomes.items()
        for subject, result in zip(comparison.subjects, outcome.results)
    ]
    blank = dict.fromkeys(sorted(per_image, key=len)[-1])
    files = {table.stem: _rows(table, comparisons) for table in tables}
    files["differences"] = [row for table in tables for row in table.differences]
    return {stem: rows for stem, rows in files.items() if rows} | {"per_image": [blank | row for row in per_image]}


def notes_on(comparison: Comparison) -> Notes:
    """By topic. None holds a local path."""
    found, count = comparison.found, len(comparison.subjects)
    pictures = [f"{rule}." for rule in found.rules]
    for names, why in (
        (found.unread, "in a format that lle does not read"),
        (found.unlisted, "not in the list of pairs"),
    ):
        pictures += [f"Passed over, as {why}: {some_of(names, 20)}."] * bool(names)
    if 1 < count < FEWEST_FOR_TIES:
        pictures.append(f"With fewer than {FEWEST_FOR_TIES} pictures, no score is marked as tied with the best.")
    if any(result.downscaled for result in comparison.outcomes[comparison.requests[0]].results):
        pictures.append(f"Pictures over {MOST_PIXELS / 1e6:g} megapixels were downscaled to that for matching.")
    by_weights, left_out = defaultdict(list), []
    for request, outcome in comparison.outcomes.items():
        if outcome.failure:
            left_out.append(f"{request.label} has no numbers: {outcome.failure.shareable_cause}.")
        elif request.note:
            by_weights[request.note].append(request.label)
        gaps = Counter(item for result in outcome.results for item in result.undefined.items())
        left_out += [
            f"{request.label}: {name} leaves out {n} of {count} pictures ({why})." for (name, why), n in gaps.items()
        ]
    weights = [f"{', '.join(labels)}: {note}." for note, labels in by_weights.items()]
    return {"Pictures": pictures, "Weights": weights, "Left out": left_out}


def _rows(table: Table, comparisons: Sequence[Comparison]) -> list[Row]:
    """The costs follow the note, so that the columns before it keep their places."""
    rows = []
    for row in table.rows:
        values: Row = {table.corner: row.name} | {c.full_title: cell.value for c, cell in zip(table.columns, row.cells)}
        if table.stem == "quality":
            parameters, gmacs = (values.pop(column.title) for column in COSTS)
            note = next(filter(None, (_problem(each, row.request) for each in comparisons)), row.request.note)
            values |= {"Note": note, "Parameters": int(parameters) if parameters > 0 else None, "GMACs": gmacs}
        rows.append(values)
    return rows


def _problem(comparison: Comparison, request: Request) -> str | None:
    failure = next(
        (outcome.failure for own, outcome in comparison.outcomes.items() if own.label == request.label), None
    )
    return failure.shareable_cause if failure else None


def _record(comparison: Comparison, tables: list[Table]) -> dict[str, object]:
    rows = {
        request.label: {
            "pictures": f"pictures/{request.folder}",
            "weights_sha256": checksum(request.file) if request.file and request.file.is_file() else None,
            "device": outcome.cost and outcome.cost.device,
            "hardware": outcome.cost and hardware_of(outcome.cost.device),
            "note": request.note,
            "problem": _problem(comparison, request),
        }
        for request, outcome in comparison.outcomes.items()
    }
    definitions = {column.title: column.meaning for table in tables for column in table.columns}
    definitions |= {"Matching": DEFINITION} if "matching" in comparison.tables else {}
    settings = {"set": comparison.data.name, "pictures": len(comparison.subjects), "resize": comparison.settings.resize}
    return settings | {"versions": versions(), "definitions": definitions, "rows": rows}
