"""`lle export`."""

from pathlib import Path
from typing import Annotated

import typer

from lle.commands.display import show


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")],
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="compact (the default), fast, supervised or unsupervised.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="Weights of our generator from `lle train`.")] = None,
    strength: Annotated[float, typer.Option(help="As in `lle enhance`.", min=0, max=2)] = 1.0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write our generator as an ONNX model that takes any picture size."""
    from lle.enhancing.export import export_onnx

    export_onnx(output, method, weights, strength, overwrite)
    show(f'Wrote {output}: "image" in and "enhanced" out, both 1 x 3 x height x width, RGB float32 in 0..1')
