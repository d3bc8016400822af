"""Any text in a figure: in fonts that have its letters, and within its width."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

FAMILY = "DejaVu Sans"  # Matplotlib brings it


def lettering(text: str, size: float, width: float = float("inf")) -> tuple[str, FontProperties]:
    """A letter that no font here has is written as its code. Sizes are in points."""
    text = " ".join(text.encode(errors="backslashreplace").decode().split())
    families = {letter: _family_with(letter) for letter in text}
    font = FontProperties(family=list(dict.fromkeys([FAMILY, *filter(None, families.values())])), size=size)
    lines = [""]
    for word in "".join(letter if families[letter] else f"<U+{ord(letter):04X}>" for letter in text).split():
        if _width_of(longer := f"{lines[-1]} {word}".strip(), font) <= width:
            lines[-1] = longer
            continue
        lines += [""] * bool(lines[-1])
        for letter in word:
            lines += [""] * (_width_of(lines[-1] + letter, font) > width)
            lines[-1] += letter
    return "\n".join(lines), font


def _width_of(text: str, font: FontProperties) -> float:
    return TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]


@cache
def _family_with(letter: str) -> str | None:
    plain = (
        each for each in font_manager.fontManager.ttflist if each.style == "normal" and each.weight in (400, "normal")
    )
    for entry in sorted(plain, key=lambda each: each.name != FAMILY):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in entry.name and font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                return entry.name
    return None
