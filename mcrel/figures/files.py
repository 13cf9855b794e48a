"""Saving a figure without destroying a picture that is not one of ours, or one of ours that was edited.

Each figure is sealed: its field Creator holds a checksum of the whole file, as that is with a checksum of 0.
"""

import io
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.faults import exists, is_file
from mcrel.store.atomic import check_writable, is_protected, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNATURE = "drawn by mcrel"
_DPI, _PRINT_DPI = 200, 600  # the second is of the few parts of a PDF or SVG that are not vectors


def may_draw(path: Path) -> bool:
    """Unasked: if nothing is there, or a figure just as mcrel drew it."""
    if not exists(path):
        return True
    if not is_file(path) or is_protected(path):
        return False
    content = path.read_bytes()
    if not (found := re.search(f"{_SIGNATURE} ([0-9a-f]{{8}})".encode(), content)):
        return False
    checksum = int(found[1], 16)
    return zlib.crc32(content.replace(_seal(checksum, path), _seal(0, path), 1)) == checksum


def check_image_path(path: Path, *, overwrite: bool) -> None:
    checks.choice(f"the ending of {path.name}", path.suffix.lower(), (".png", ".pdf", ".svg"))
    check_writable(path)
    if not overwrite and not may_draw(path):
        raise InputError(
            f"{path} exists, and is not as this mcrel drew it; choose another name, or replace it with --overwrite"
        )


def save_figure(figure: "Figure", path: Path) -> None:
    drawn = io.BytesIO()
    figure.savefig(
        drawn,
        format=path.suffix.lower()[1:],
        dpi=_DPI if _is_png(path) else _PRINT_DPI,
        metadata={"Creator": _creator(0)},
    )
    content = drawn.getvalue()
    with replacing(path) as file:
        file.write(content.replace(_seal(0, path), _seal(zlib.crc32(content), path), 1))


def _creator(checksum: int) -> str:
    return f"{_SIGNATURE} {checksum:08x}"


def _seal(checksum: int, path: Path) -> bytes:
    """The field as it stands in the file. In a PNG, the checksum of its own chunk follows it."""
    field = _creator(checksum).encode()
    return field + zlib.crc32(b"tEXtCreator\0" + field).to_bytes(4) if _is_png(path) else field


def _is_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"
