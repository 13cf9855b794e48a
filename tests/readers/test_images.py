import gzip
import struct

import numpy as np
import pandas as pd
import pytest

from mcrel import InputError
from mcrel.readers import read_images

PIXELS = np.random.default_rng(0).integers(256, size=(6, 8, 8), dtype=np.uint8)
ROWS = PIXELS.reshape(6, 64)
IDX = struct.pack(">4B3I", 0, 0, 8, 3, *PIXELS.shape) + PIXELS.tobytes()
FRAME = pd.DataFrame(ROWS).add_prefix("pixel")
WRITERS = {
    "plain-idx3-ubyte": lambda path: path.write_bytes(IDX),
    "packed-idx3-ubyte.gz": lambda path: path.write_bytes(gzip.compress(IDX)),
    "floats.idx": lambda path: path.write_bytes(
        IDX[:2] + b"\x0d" + IDX[3:16] + (ROWS / 255).astype(">f4").tobytes()
    ),
    "bytes.npy": lambda path: np.save(path, PIXELS),
    "bits.npy": lambda path: np.save(path, ROWS > 127),
    "fractions.txt": lambda path: np.savetxt(path, ROWS / 255),
    "labelled.csv": lambda path: FRAME.assign(label=list("abcdef")).to_csv(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_images(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal(read_images(tmp_path / name)[0], ROWS > 127)


def test_a_column_that_may_be_a_label_is_asked_about(tmp_path):
    np.savetxt(path := tmp_path / "digits.csv", np.column_stack([ROWS, range(6)]), "%d", ",")
    with pytest.raises(InputError, match="label_column"):
        read_images(path)
    assert np.array_equal(read_images(path, label_column=-1, threshold=9)[0], ROWS > 9)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (IDX[:-1], "truncated: its shape"),
        (IDX[:9], "truncated within"),
        (IDX + b"\0", "too long"),
        (gzip.compress(IDX)[:-20], "gzip file is damaged"),
        (struct.pack(">4BI3B", 0, 0, 8, 1, 3, 7, 2, 1), "are these labels"),
        (b"0,300\n1,2\n", "out of range"),
        (b"0,-1\n1,2\n", "out of range"),
        (b"0,16\n1,2\n", "set threshold"),
    ],
    ids=range(8),
)
def test_bad_files(tmp_path, content, cause):
    (tmp_path / "images").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_images(tmp_path / "images")
