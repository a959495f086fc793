"""The look that all pictures share, and saving them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError
from soundbearing.outputs import check_output, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
INK, FAINT, RULE = "#1f2933", "#66727f", "#dde2e7"
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b52ab", "#8c6d31"]
STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # names stay text
    "text.usetex": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": RULE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "legend.frameon": False,
}


def check_picture(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a picture that could not be saved."""
    if Path(path).suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"Cannot tell what kind of picture {path} is. End its name in .png, .svg or .pdf.")
    check_output(path, inputs)


@contextmanager
def drawing(size: tuple[float, float], path: PathLike | None) -> Iterator[Figure]:
    """Yield a figure of this size in inches, and then save it whole if there is a path."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if path is not None:
        check_picture(path)
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, dpi=130)
        yield figure
        if path is not None:
            with replacing(path) as scratch:
                figure.savefig(scratch)
