"""The tables as Markdown, LaTeX and HTML. All text is escaped for its language."""

import html
import re

from lle.comparison.summary import TIE, Cell, Table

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


def markdown(tables: list[Table], notes: list[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]|])", r"\\\1", html.escape(" ".join(text.split()), quote=False))

    parts = []
    for table in tables:
        rows = [
            table.headings(),
            ["---", *["---:"] * len(table.columns)],
            *(
                [escaped(row.marked_name), *(_marked(c, c.text, "**{}**", TIE) for c in row.cells)]
                for row in table.rows
            ),
        ]
        parts += [f"## {table.caption}", "\n".join(f"| {' | '.join(row)} |" for row in rows), escaped(table.legend())]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {escaped(note)}" for note in notes)])) + "\n"


def latex(tables: list[Table], notes: list[str]) -> str:
    """Needs no package."""

    def escaped(text: str) -> str:
        return "".join(LATEX.get(letter, letter) for letter in " ".join(text.split()))

    lines = [f"% {escaped(note)}" for note in notes]
    for table in tables:
        rows = (
            [escaped(row.marked_name), *(_marked(c, escaped(c.text), r"\textbf{{{}}}", LATEX[TIE]) for c in row.cells)]
            for row in table.rows
        )
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(f'{table.caption}. {table.legend()}')}}}",
            rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
            r"\hline",
            " & ".join(map(escaped, table.headings())) + r" \\ \hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\hline",
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def html_table(table: Table) -> str:
    head = "".join(f"<th>{html.escape(title)}</th>" for title in table.headings())
    body = "".join(
        f"<tr><th>{html.escape(row.marked_name)}</th>"
        + "".join(f"<td>{_marked(cell, cell.text, '<b>{}</b>', f'<sup>{TIE}</sup>')}</td>" for cell in row.cells)
        + "</tr>\n"
        for row in table.rows
    )
    return (
        f"<h2>{table.caption}</h2>\n<div class='wide'><table><thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody>"
        f"</table></div>\n<p class='small'>{html.escape(table.legend())} <a href='{table.stem}.csv'>CSV</a></p>\n"
    )


def _marked(cell: Cell, text: str, bold: str, tie: str) -> str:
    return bold.format(text) if cell.best else text + tie if cell.tied else text or "--"
