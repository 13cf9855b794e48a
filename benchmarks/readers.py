"""Reading 10^7 labels or counts, against `pandas.read_csv` on the same file."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Figure, peak_gigabytes, seconds_in_turn
from mcrel import readers

N_ROWS = 10**7
FILES = {
    "labels that are numbers": (readers.read_labels, "", "{k}"),
    "labels that are words": (readers.read_labels, "", "state_{k}"),
    "labels in two columns": (readers.read_labels, "a,b\n", "w{k},{k}"),
    "counts": (readers.read_counts, "", "{k}"),
    "words and their counts": (readers.read_counts, "word,count\n", "w{row},{k}"),
}


def figures() -> Iterator[Figure]:
    numbers = np.random.default_rng(0).zipf(1.5, N_ROWS).clip(max=10**7).tolist()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "sample.csv")
        for name, (read, header, line) in FILES.items():
            path.write_text(
                header + "".join(line.format(row=row, k=k) + "\n" for row, k in enumerate(numbers))
            )
            plain, ours = seconds_in_turn(partial(pd.read_csv, path), partial(read, path), repeats=3)
            detail = f"{ours:.2f} s against {plain:.2f} s"
            yield Figure(
                f"10^7 {name}, time over read_csv", ours / plain, ceiling=3, detail=detail, threads="1:1"
            )
        memory = {}
        for share in (1, 0.25):
            text = path.read_text()
            path.write_text(text[: text.index("\n", int(share * len(text)) - 1)])
            memory[share] = peak_gigabytes(f"from mcrel import readers; readers.read_counts({str(path)!r})")
        detail = f"{memory[1]:.2f} GB against {memory[0.25]:.2f} GB"
        yield Figure("memory for four times the rows", memory[1] / memory[0.25], ceiling=4, detail=detail)
