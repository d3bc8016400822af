"""What lle's web pages share: their look, and the viewer that sets two pictures against each other."""

from importlib.resources import files
from string import Template

SIGNATURE = b'<meta name="generator" content="lle">'


def filled(package: str, name: str, **fields: str) -> str:
    """A package's template, with the shared style, viewer and script in place. `fields` are HTML."""
    parts = {"style": "page.css", "viewer": "viewer.html", "viewer_script": "viewer.js"}
    shared = {field: files(__name__).joinpath(part).read_text("utf-8") for field, part in parts.items()}
    return Template(files(package).joinpath(name).read_text("utf-8")).substitute(shared | fields)
