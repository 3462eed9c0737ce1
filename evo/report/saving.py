"""Turn figures into images."""

import io
import warnings
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from evo.formats.atomic import write_atomically

_DOTS_PER_INCH = 240


def save_figure(figure: Figure, stem: Path) -> bytes:
    """Write `stem`.png and `stem`.svg, and return the SVG. An `OSError` passes through."""
    png = _image(figure, format="png", dpi=_DOTS_PER_INCH)
    figure.set_layout_engine(None)  # laying it out again would cost as much as drawing it
    svg = to_svg(figure)
    write_atomically(stem.with_name(f"{stem.name}.png"), png)
    write_atomically(stem.with_name(f"{stem.name}.svg"), svg)
    return svg


def to_svg(figure: Figure) -> bytes:
    return _image(figure, format="svg", metadata={"Date": None})


def _image(figure: Figure, **options: Any) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which a user cannot help.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(image, **options)
    return image.getvalue()
