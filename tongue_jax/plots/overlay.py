"""A contour drawn on its frame."""

import functools

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image, ImageDraw, ImageFont

from tongue_jax.plots.palette import BORDER, INFERRED, SEEN, WHITE, in_greys

_font = functools.cache(ImageFont.load_default_imagefont)


def draw_contour(
    picture: Float[np.ndarray, "height width"],
    contour: Float[np.ndarray, "points 2"],
    visible: Bool[np.ndarray, " points"],
    caption: str,
    border: Float[np.ndarray, "corners 2"] | None = None,
) -> Image.Image:
    """A line where the image shows the tongue, dots where it does not, and a ring at the tip.

    `border` is the fan's outline.
    """
    image = in_greys(picture)
    draw, size = ImageDraw.Draw(image), max(round(picture.shape[1] / 400), 1)
    if border is not None:
        draw.line((border + 0.5).ravel().tolist(), BORDER)
    if np.isfinite(contour).all():
        points = (contour + 0.5).tolist()
        for index, point in enumerate(points):
            if not visible[index]:
                draw.circle(point, size, INFERRED)
            else:
                joined = index and visible[index - 1]
                draw.line([*points[index - 1 if joined else index], *point], SEEN, size + 1)
        draw.circle(points[-1], 4 * size, outline=WHITE)
    else:
        caption += ", no tongue"
    draw.text((3, 2), caption.encode("latin-1", "replace").decode("latin-1"), BORDER, _font())
    return image
