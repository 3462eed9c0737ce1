"""A lattice's history as an animated GIF, which a page can show with no script."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from PIL import Image, ImageDraw, ImageFont

from evo.strategies.arrays import Array

_SIDE, _MARGIN, _MILLISECONDS, _PAUSE = 600, 28, 200, 2000
_BLACK, _WHITE = 254, 255


def shades() -> list[str]:
    """Returns the colours of a trait's 256 levels."""
    return [to_hex(colormaps["viridis"](level / 255)) for level in range(256)]


def animation(pictures: Array, times: Array, colours: Sequence[str]) -> tuple[bytes, bytes]:
    """Returns a GIF of the `pictures` (T, height, width) of strategies, and a PNG of the last."""
    distinct, places = np.unique(colours, return_inverse=True)
    palette = np.full((256, 3), 255, "uint8")
    places = np.minimum(places, _BLACK - 1)
    palette[: min(len(distinct), _BLACK)] = 255 * np.array([to_rgb(x) for x in distinct[:_BLACK]])
    palette[_BLACK], zoom = 0, max(1, _SIDE // max(pictures.shape[1:]))

    def frame(picture: Array, step: int) -> Image.Image:
        cells = places[picture].astype("uint8").repeat(zoom, 0).repeat(zoom, 1)
        image = Image.fromarray(np.pad(cells, [(0, _MARGIN), (0, 0)], constant_values=_WHITE))
        image.putpalette(palette.tobytes())
        font = ImageFont.load_default(18)
        ImageDraw.Draw(image).text((0, len(cells) + 4), f"generation {step:,}", _BLACK, font)
        return image

    frames = list(map(frame, pictures, times.tolist()))
    durations = [_MILLISECONDS] * (len(frames) - 1) + [_PAUSE]
    gif, png = io.BytesIO(), io.BytesIO()
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    frames[-1].save(png, "PNG")
    return gif.getvalue(), png.getvalue()
