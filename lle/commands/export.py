"""`lle export`."""

from pathlib import Path
from typing import Annotated

import typer

from lle.commands.controls import Blacks, Denoise, Exposure, Highlights, Saturation, Shadows, Strength, Warmth
from lle.commands.display import show


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")],
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="compact (the default), fast, supervised or unsupervised.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="Weights of our generator from `lle train`.")] = None,
    strength: Strength = 1.0,
    exposure: Exposure = 0.0,
    shadows: Shadows = 0.0,
    highlights: Highlights = 0.0,
    blacks: Blacks = 0.0,
    saturation: Saturation = 0.0,
    warmth: Warmth = 0.0,
    denoise: Denoise = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write our generator as an ONNX model that takes any picture size."""
    from lle.enhancing.export import export_onnx
    from lle.runtime.controls import Controls

    controls = Controls(strength, exposure, shadows, highlights, blacks, saturation, warmth, denoise)
    export_onnx(output, method, weights, controls, overwrite)
    show(f'Wrote {output}: "image" in and "enhanced" out, both 1 x 3 x height x width, RGB float32 in 0..1')
