"""A report's web page."""

import os
from html import escape
from urllib.parse import quote

from lle import pages
from lle.comparison import markup
from lle.comparison.requests import INPUT
from lle.comparison.runner import Comparison
from lle.comparison.store import picture_name
from lle.comparison.summary import Table
from lle.evaluation.matching import DEFINITION
from lle.methods.table import DEFAULT_METHOD

Notes = dict[str, list[str]]  # by topic


def page_of(comparison: Comparison, tables: list[Table], notes: Notes, captions: dict[str, str]) -> str:
    shown = sorted(comparison.finished, key=lambda request: request.is_baseline)
    first = max(shown, key=lambda request: (request.is_ours, request.folder == DEFAULT_METHOD))
    slider = pages.filled(
        __package__,
        "slider.html",
        pictures="".join(_option(picture_name(subject.name), subject.name) for subject in comparison.subjects),
        left="".join(_option(each.folder, each.marked_label, each.label == INPUT) for each in shown),
        right="".join(_option(each.folder, each.marked_label, each == first) for each in shown),
    )
    figures = "".join(
        f"<figure><a href='{stem}.png'><img src='{stem}.png' alt='{escape(text)}'></a>"
        f"<figcaption>{escape(text)} <a href='{stem}.pdf'>PDF</a></figcaption></figure>\n"
        for stem, text in captions.items()
    )
    method = [f"Matching: {DEFINITION}."] * ("matching" in comparison.tables)
    record = "<p class=small>Versions and checksums: <a href='report.json'>report.json</a>.</p>"
    return _page(slider, tables, notes | {"Method": method}, f"{figures and '<h2>Figures</h2>'}{figures}{record}")


def overview_of(links: dict[str, str], tables: list[Table], notes: Notes) -> str:
    """Of several sets. `links` leads from each one's name to its own page."""
    anchors = ", ".join(f"<a href='{path}'>{escape(name)}</a>" for name, path in links.items())
    return _page(f"<p>Each set's pictures and figures: {anchors}.</p>", tables, notes, "")


def _page(top: str, tables: list[Table], notes: Notes, bottom: str) -> str:
    groups = (
        f"<h3>{escape(topic)}</h3><ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>"
        for topic, texts in notes.items()
        if texts
    )
    parts = {"tables": "".join(map(markup.html_table, tables)), "notes": "".join(groups)}
    return pages.filled(__package__, "page.html", top=top, bottom=bottom, **parts)


def _option(path: str, text: str, selected: bool = False) -> str:
    return f"<option value='{quote(os.fsencode(path))}'{' selected' * selected}>{escape(text)}</option>"
