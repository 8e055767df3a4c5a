"""Making one offline page of a template and its figures."""

import base64
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from knowstfm.io.storage import atomic_path
from knowstfm.study.answers import joined, percent, points, standing

_DOTS_PER_INCH = 200  # of the parts that are pictures


def render(template: str, **values: Any) -> str:
    """`template` is a path below this package. Every value is escaped, so users' names stay text."""
    templates = Environment(loader=PackageLoader("knowstfm.study", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {each.__name__: each for each in (joined, percent, points, standing)}
    templates.filters["count"] = "{:,.0f}".format
    return templates.get_template(template).render(**values)


def embed(figure: Figure, path: Path | None = None) -> str:
    """The SVG as an address that a page can hold. With a `path`, it is also written there."""
    drawing = BytesIO()
    figure.set_dpi(_DOTS_PER_INCH)
    FigureCanvasSVG(figure).print_svg(drawing, metadata={"Date": None})  # savefig would draw it twice
    if path is not None:
        with atomic_path(path) as scratch:
            scratch.write_bytes(drawing.getvalue())
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
