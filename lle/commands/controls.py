"""The options that `lle enhance` and `lle export` share."""

from typing import Annotated, Any

import typer


def _control(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Controls, on top of the automatic result", show_default=False)


Strength = Annotated[float, _control("Of the automatic result: 0 (none) to 2; 1 by default.")]
Exposure = Annotated[float, _control("-10 to 10 stops, with highlights rolled off.")]
Shadows = Annotated[float, _control("-1 (darker) to 1 (brighter).")]
Highlights = Annotated[float, _control("-1 (darker) to 1 (brighter).")]
Blacks = Annotated[float, _control("-1 (deeper) to 1 (lifted).")]
Saturation = Annotated[float, _control("-1 (grey) to 1.")]
Warmth = Annotated[float, _control("-1 (blue) to 1 (amber).")]
Denoise = Annotated[float | None, _control("0 (keeps the grain) to 1; automatic by default.")]
