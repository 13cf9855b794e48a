"""Reading a result, finished or not, and saving a Spectrum."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from mcrel import assembly
from mcrel.base import checks
from mcrel.base.datasets import with_swept_keys
from mcrel.base.errors import InputError
from mcrel.base.work import Work
from mcrel.jobs import commits, ledger
from mcrel.jobs.ledger import Slot
from mcrel.jobs.stored import StoredRun, read_run
from mcrel.spectrum import Spectrum
from mcrel.store import hdf5
from mcrel.store.atomic import check_exists

if TYPE_CHECKING:
    from mcrel.machines import DBN

# A file this small is checked whole even when only its summary is wanted.
_ALWAYS_VERIFIED_BYTES = 2**24


def load(path: str | PathLike[str], *, draws: bool = True) -> xr.DataTree:
    """All that a run has committed, in memory. The run may still be going on, and is not disturbed.

    With `draws=False` the one group that grows with the run is left out, and its dimensions are given in the
    root attribute `left_out`.
    """
    path = check_exists(Path(path))
    with hdf5.opened(path) as file, hdf5.noticing_damage(path):
        if not draws and path.stat().st_size < _ALWAYS_VERIFIED_BYTES:
            hdf5.verify(file, path)
        if ledger.GROUP not in list(file):
            return hdf5.as_tree(hdf5.read_attributes(file, path), hdf5.read_groups(file, path, list(file)))
    return read_run(path, lambda run: _tree(run, draws))


def save_spectrum(spectrum: Spectrum, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a Spectrum to HDF5."""
    hdf5.save(
        Path(path),
        hdf5.as_tree({"kind": "spectrum"}, {"summary": spectrum.to_dataset()}),
        overwrite=overwrite,
    )


def load_spectrum(path: str | PathLike[str], model: str | None = None, *, realisation: int = 0) -> Spectrum:
    """Read what `save_spectrum` wrote, or one `model` of a spins run. Its realisations count from 0."""
    tree = load(path)
    if tree.attrs["kind"] == "spectrum":
        return Spectrum.from_dataset(tree["summary"].to_dataset())
    if "spectra" not in tree.children:
        raise InputError(f"{path} is of kind {tree.attrs['kind']}, and holds no spectrum")
    names = tree["spectra"].model.values.tolist()
    model = checks.choice("model", names[0] if model is None and len(names) == 1 else model, names)
    levels = tree["spectra"].to_dataset().sel(model=model)
    is_random = "realisations" in tree.children and model in tree["realisations"].model
    last = tree["realisations"].sizes["realisation"] - 1 if is_random else 0
    if checks.integer("realisation", realisation, low=0, high=last):
        levels = tree["realisations"].to_dataset().sel(model=model, realisation=realisation)
    if levels.energy.isnull().all():
        raise InputError(f"the model {model!r} of {path} is unfinished")
    return Spectrum.from_dataset(levels)


def load_machine(
    path: str | PathLike[str], network: str | None = None, *, epochs: int | None = None, repeat: int = 0
) -> "DBN":
    """A network that a machines run has trained: by default its only one, after the most epochs."""
    from mcrel.assembly.machines import trained

    def read(run: StoredRun) -> "DBN":
        if (kind := hdf5.read_attributes(run.file, run.path)["kind"]) != "machines":
            raise InputError(f"{path} is of kind {kind}, and holds no machine")
        return trained(_work_of(run)[0], network, epochs, repeat)

    return read_run(check_exists(Path(path)), read)


def _tree(run: StoredRun, draws: bool) -> xr.DataTree:
    attributes = hdf5.read_attributes(run.file, run.path)
    if attributes.get("card") != run.ledger.card_text:
        raise hdf5.DamagedFileError(run.path, "its two copies of the card differ")
    rows_group, layout = run.ledger.rows_group, run.layout
    names = [name for name in run.file if name != ledger.GROUP and (draws or name != rows_group)]
    newer: dict[str, xr.Dataset] = {}
    if run.has_parts:
        work, slots = _work_of(run)
        attributes |= commits.progress_of(work) | {"complete": 0}
        newer = with_swept_keys(assembly.of_kind(attributes["kind"])(work, None), work.about)
        layout = layout.holding(work) if layout else None
        if draws and layout:
            rows = newer[rows_group] = layout.blank(newer[rows_group])
            commits.copy_rows(work, slots, {name: rows[name].data for name in work.columns})
    groups = hdf5.read_groups(run.file, run.path, [name for name in names if name not in newer]) | newer
    if layout and not draws:
        attributes["left_out"] = str(layout)
    return hdf5.as_tree(attributes, {name: groups[name] for name in names})


def _work_of(run: StoredRun) -> tuple[Work, dict[str, Slot]]:
    """The work, and where its rows go. A ledger of format 1 did not say what its tasks are, so it is migrated."""
    if run.format_version > 1:
        return run.work, run.ledger.slots
    from mcrel import kinds

    job = kinds.job_of(run)
    return job.listed(run.work), job.slots()
