"""The tables as Markdown, LaTeX and HTML. All text is escaped for its language."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from lle.comparison.summary import TIE, Row, Table

LATEX = {
    **{letter: "\\" + letter for letter in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, LaTeX would read these two as its options
    "*": "{*}",
    TIE: r"$^\dagger$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
}
MOST_IN_ONE_COLUMN = 3  # columns of numbers; a wider table spans the page


class Styles(NamedTuple):
    """Templates for a number."""

    best: str
    second: str
    tie: str
    unseen: str  # takes the room of digits that it lacks, so that decimal points line up


def markdown(tables: list[Table], notes: list[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]|])", r"\\\1", html.escape(" ".join(text.split()), quote=False))

    parts = []
    for table in tables:
        numbers = _numbers(table, str, Styles("**{}**", "<u>{}</u>", TIE, ""))
        rows = [
            list(map(escaped, table.headings())),
            ["---", *["---:"] * len(table.columns)],
            *([escaped(row.marked_name), *cells] for row, cells in numbers),
        ]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts += [f"## {escaped(table.caption)}", lines, escaped(table.legend())]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {escaped(note)}" for note in notes)])) + "\n"


def latex(tables: list[Table], notes: list[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs}. With graphicx too, a table that is too wide is scaled down."]
    lines += [f"% {_in_latex(note)}" for note in notes]
    for table in tables:
        kind = "table*" if len(table.columns) > MOST_IN_ONE_COLUMN else "table"
        lines += [
            "",
            rf"\begin{{{kind}}}",
            r"\centering",
            rf"\caption{{{_in_latex(f'{table.caption}. {table.legend()}')}}}",
            rf"\label{{tab:{table.stem}}}\smallskip",
            r"\small\renewcommand{\bfdefault}{b}\providecommand{\resizebox}[3]{#3}",  # bold digits keep their width
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
            r"\toprule",
            *_latex_groups(table),
            " & ".join(map(_in_latex, [table.corner, *(column.heading for column in table.columns)])) + r" \\",
            r"\midrule",
            *_latex_rows(table),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{kind}}}",
        ]
    return "\n".join(lines) + "\n"


def html_table(table: Table) -> str:
    groups = "".join(f"<th colspan={count} class=set>{html.escape(name)}</th>" for name, count in _groups(table))
    head = "".join(f"<th>{html.escape(title)}</th>" for title in (table.corner, *(c.heading for c in table.columns)))
    styles = Styles("<b>{}</b>", "<u>{}</u>", f"<sup>{TIE}</sup>", "<span class=unseen>{}</span>")
    body = "".join(
        f"<tr><th scope=row>{html.escape(row.marked_name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"
        for row, cells in _numbers(table, str, styles)
    )
    meanings = {column.title: column.meaning for column in table.columns}
    explained = " ".join(f"<b>{html.escape(title)}</b>: {html.escape(text)}." for title, text in meanings.items())
    return (
        f"<h2>{html.escape(table.caption)}</h2>\n<div class=wide tabindex=0><table><thead>"
        f"{groups and f'<tr><th></th>{groups}</tr>'}<tr>{head}</tr></thead>\n<tbody>{body}</tbody></table></div>\n"
        f"<p class=small>{html.escape(table.legend())} <a href='{table.stem}.csv'>CSV</a></p>\n"
        f"<p class=small>↑ Higher is better; ↓ lower is. {explained}</p>\n"
    )


def _in_latex(text: str) -> str:
    return "".join(LATEX.get(letter, letter) for letter in " ".join(text.split()))


def _groups(table: Table) -> list[tuple[str, int]]:
    groups = [(name, len(list(columns))) for name, columns in groupby(table.columns, lambda column: column.group)]
    return groups if groups[0][0] else []


def _latex_groups(table: Table) -> list[str]:
    cells, rules, first = [""], "", 2
    for name, count in _groups(table):
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_in_latex(name)}}}")
        rules, first = rules + rf"\cmidrule(lr){{{first}-{first + count - 1}}}" * bool(name), first + count
    return [" & ".join(cells) + r" \\", rules] if rules else []


def _latex_rows(table: Table) -> Iterator[str]:
    styles = Styles(r"\textbf{{{}}}", r"\underline{{{}}}", rf"\rlap{{{LATEX[TIE]}}}", r"\phantom{{{}}}")
    was_ours = True
    for row, cells in _numbers(table, _in_latex, styles):
        yield from [r"\midrule"] * (row.request.is_ours and not was_ours)
        yield " & ".join([_in_latex(row.marked_name), *cells]) + r" \\"
        was_ours = row.request.is_ours


def _numbers(table: Table, escaped: Callable[[str], str], styles: Styles) -> Iterator[tuple[Row, list[str]]]:
    def decimals(text: str) -> str:
        return found[0] if (found := re.search(r"\.\d+$", text)) else ""

    longest = [max(len(decimals(cell.text)) for cell in column) for column in zip(*(row.cells for row in table.rows))]
    for row in table.filled_rows:
        texts = []
        for cell, most in zip(row.cells, longest):
            text = ("{}", styles.best, styles.second)[cell.place].format(escaped(cell.text))
            lacking = ("." + "0" * most)[len(decimals(cell.text)) : most] if cell.text[-1:].isdigit() else ""
            texts.append(text + styles.tie * cell.tied + (lacking and styles.unseen.format(lacking)) or "--")
        yield row, texts
