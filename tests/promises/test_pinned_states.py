"""A task of one version always reaches the same state. Otherwise a resumed run would mix two kernels unnoticed.

After raising a task's version: python -m tests.promises.test_pinned_states
"""

import json
import tempfile
import zlib
from pathlib import Path

import h5py
import pytest

from mcrel import studies
from mcrel.engine.executors import Threads
from mcrel.runner.run import Run
from mcrel.store import netcdf
from mcrel.store.stored import StoredRun
from tests.common import ROOT

CARDS = sorted((ROOT / "tests" / "fixtures" / "cards").glob("*.toml"))
PINS = Path(__file__).parent / "pinned_states.json"


def pin(array):
    """The last bits of a float depend on the type of CPU, so only whole numbers are pinned by value."""
    if array.dtype.kind in "iu" or (array.any() and (array == array.round()).all()):
        return f"{array.dtype.str}{list(array.shape)} {zlib.crc32(array.tobytes()):08x}"
    return array.dtype.str


def final_states(card, folder):
    Run(studies.job_from_file(card), folder / "run.h5", Threads(2), overwrite=True).carry_out()
    with StoredRun(folder / "run.h5") as run:
        return {
            key: {"version": record.version, "iterations": record.done}
            | {name: pin(array) for name, array in run.work.state(key).items()}
            for key, record in run.work.records.items()
            if not key.startswith(("exact/", "search/")) or key.endswith((0.1).hex())
        }


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.stem)
def test_each_task_has_its_key_and_the_state_of_its_version(card, tmp_path):
    assert final_states(card, tmp_path) == json.loads(PINS.read_text())[card.stem]
    with h5py.File(tmp_path / "run.h5") as file:
        variables = [one for group in file.values() for one, _ in netcdf.variables_of(group).values()]
        assert [one.name for one in variables if "long_name" not in one.attrs] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cards = {card.stem: final_states(card, Path(scratch)) for card in CARDS}
    lines = {
        name: ",\n".join(f"  {json.dumps(key)}: {json.dumps(state)}" for key, state in states.items())
        for name, states in cards.items()
    }
    PINS.write_text(
        "{\n" + ",\n".join(f' "{name}": {{\n{text}\n }}' for name, text in lines.items()) + "\n}\n"
    )
