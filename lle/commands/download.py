"""`lle download`."""

from typing import Annotated

import typer

from lle.commands.display import show


def download(
    name: Annotated[str, typer.Argument(help="zero-dce, sci, mbllen or hvi-cidnet.", show_default=False)],
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="A server with the same paths as the host.")] = None,
) -> None:
    """Fetch a method's weights as its authors published them. `lle compare` then prefers them."""
    from lle.methods import downloads
    from lle.methods.table import method_info

    source = downloads.source_of(info := method_info(name))
    show(f"{info.label} ({info.paper}), from {source.repository}. Its terms: {source.terms}")
    path, sha256 = downloads.download(info, mirror)
    show(f"{path} has the right SHA-256, {sha256}")
    show(f"lle compare now uses it, and so does lle enhance --method {info.name}:authors")
