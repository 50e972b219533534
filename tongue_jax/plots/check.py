"""The picture for checking a recording by eye: sample frames, then movement and quality over time."""

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

COLUMNS = 4
WIDTH, HEADER, PLOTS = 1280, 46, 330
# More points than this are finer than the plot's pixels.
MAX_PLOTTED = 2400


def check_figure(
    title: str,
    panels: list[np.ndarray],
    times: Float[np.ndarray, " frames"] | None,
    heights: dict[str, np.ndarray],
    unit: str,
    quality: Float[np.ndarray, " frames"],
) -> Figure:
    """Without `times`, frames are plotted as separate dots."""
    rows, (panel_height, panel_width) = -(-len(panels) // COLUMNS), panels[0].shape[:2]
    height = HEADER + rows * panel_height + PLOTS
    figure = Figure((WIDTH / 100, height / 100), dpi=100)
    for index, panel in enumerate(panels):
        row, column = divmod(index, COLUMNS)
        figure.figimage(panel, column * panel_width, height - HEADER - (row + 1) * panel_height)
    key = "Red: seen in the image. Blue dots: inferred. Ring: the tip. Yellow: the fan."
    figure.text(0.01, 1 - 20 / height, title, size=12, weight="bold", parse_math=False)
    figure.text(0.01, 1 - 38 / height, key, size=9)

    below = figure.add_axes((0.06, 45 / height, 0.92, 70 / height), ylim=(-0.05, 1.05), ylabel="quality")
    above = figure.add_axes(
        (0.06, 125 / height, 0.92, 190 / height), ylabel=f"from the apex ({unit})", xticks=[]
    )
    starts = np.arange(0, len(quality), -(-len(quality) // MAX_PLOTTED))
    clock, style = (starts, ".") if times is None else (times[starts], "-")
    for name, values in heights.items():
        above.plot(clock, values[starts], style, linewidth=1, label=name)
    above.legend(loc="upper right", ncols=len(heights), fontsize=8)
    # The worst of each run of frames, so that a single bad one still shows.
    below.plot(clock, np.minimum.reduceat(quality, starts), style, color="black", linewidth=1)
    below.set_xlabel("frame" if times is None else "time (s)")
    above.set_xlim(below.get_xlim())
    return figure
