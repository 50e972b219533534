"""The colours of the pictures for checking. With a byte a pixel, they are far quicker to draw and write."""

import numpy as np
from jaxtyping import Float
from PIL import Image

GREYS = 128
BLACK, GREY, PALE, WHITE = 0, 64, 114, GREYS - 1
SEEN, INFERRED, BORDER, *SERIES = range(GREYS, GREYS + 6)
_INKS = np.array([(255, 80, 60), (70, 190, 255), (250, 220, 90), (0, 114, 178), (213, 94, 0), (0, 158, 115)])
_TINTS = [255 - (255 - _INKS[3:]) * strength for strength in (0.7, 0.4)]  # for the edges of letters
COLOURS = np.vstack([np.linspace([0] * 3, 255, GREYS).round(), _INKS, *_TINTS]).astype(np.uint8)


def blank(width: int, height: int) -> Image.Image:
    return _coloured(Image.new("P", (width, height), WHITE))


def in_greys(picture: Float[np.ndarray, "height width"]) -> Image.Image:
    return _coloured(Image.fromarray(picture.clip(0, 255).astype(np.uint8) >> 1))


def _coloured(image: Image.Image) -> Image.Image:
    image.putpalette(COLOURS.tobytes())
    return image
