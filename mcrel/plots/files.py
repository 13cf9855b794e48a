"""Saving a figure without destroying a picture that is not one of ours."""

from pathlib import Path
from typing import TYPE_CHECKING

from mcrel.base import checks
from mcrel.store.atomic import check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNATURE = "drawn by mcrel"
_DPI, _PRINT_DPI = 200, 600  # the second is of the few parts of a PDF or SVG that are not vectors


def check_image_path(path: Path, *, overwrite: bool) -> None:
    """A figure that mcrel drew may be drawn again unasked."""
    checks.choice(f"the ending of {path.name}", path.suffix.lower(), (".png", ".pdf", ".svg"))
    check_writable(path, overwrite=overwrite or (path.is_file() and _SIGNATURE.encode() in path.read_bytes()))


def save_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(
            file,
            format=path.suffix.lower()[1:],
            dpi=_DPI if path.suffix.lower() == ".png" else _PRINT_DPI,
            metadata={"Creator": _SIGNATURE},
        )
