"""Reading a result, finished or not, and saving a Spectrum."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from mcrel import kinds
from mcrel.base import checks
from mcrel.base.errors import InputError
from mcrel.jobs import commits, ledger
from mcrel.jobs.work import StoredRun, read_run
from mcrel.kinds.study import Study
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


def load_spectrum(path: str | PathLike[str], model: str | None = None) -> Spectrum:
    """Read what `save_spectrum` wrote, or one `model` of a spins run."""
    tree = load(path)
    if tree.attrs["kind"] == "spectrum":
        return Spectrum.from_dataset(tree["summary"].to_dataset())
    if "spectra" not in tree.children:
        raise InputError(f"{path} is of kind {tree.attrs['kind']}, and holds no spectrum")
    names = tree["spectra"].model.values.tolist()
    model = checks.choice("model", names[0] if model is None and len(names) == 1 else model, names)
    levels = tree["spectra"].to_dataset().sel(model=model)
    if levels.energy.isnull().all():
        raise InputError(f"the model {model!r} of {path} is unfinished")
    return Spectrum.from_dataset(levels)


def load_machine(
    path: str | PathLike[str], network: str | None = None, *, epochs: int | None = None, repeat: int = 0
) -> "DBN":
    """A network that a machines run has trained: by default its only one, after the most epochs."""
    from mcrel.kinds.machines.job import MachinesStudy

    def read(run: StoredRun) -> "DBN":
        if not isinstance(study := study_of(run), MachinesStudy):
            raise InputError(f"{path} is of kind {study.kind}, and holds no machine")
        return study.trained(run, network, epochs, repeat)

    return read_run(check_exists(Path(path)), read)


def study_of(run: StoredRun) -> Study[Any]:
    return kinds.study_from_stored(
        run.ledger.card_text, hdf5.read_groups(run.file, run.path, ["inputs"])["inputs"]
    )


def _tree(run: StoredRun, draws: bool) -> xr.DataTree:
    attributes = hdf5.read_attributes(run.file, run.path)
    if attributes.get("card") != run.ledger.card_text:
        raise hdf5.DamagedFileError(run.path, "its two copies of the card differ")
    rows_group = run.ledger.rows_group
    if run.has_parts:
        job = study_of(run)
        attributes |= commits.attributes_of(job, run, run.ledger.shard) | {"complete": 0}
        groups = commits.groups_of(job, run)
        if draws and job.layout:
            groups[rows_group] = job.layout.blank(groups[rows_group])
            commits.copy_rows(job, run, {name: groups[rows_group][name].data for name in job.layout.dtypes})
        else:
            groups.pop(rows_group, None)
    else:
        names = [name for name in run.file if name != ledger.GROUP and (draws or name != rows_group)]
        groups = hdf5.read_groups(run.file, run.path, names)
    if rows_group and not draws:
        with hdf5.noticing_damage(run.path):
            most = max(item.ndim for item in run.file[rows_group].values())
            variables = {
                name: item
                for name, item in run.file[rows_group].items()
                if not item.is_scale and item.ndim == most
            }
            shape = next(iter(variables.values()))
            sizes = ", ".join(f"{axis[0].name.split('/')[-1]}: {len(axis[0])}" for axis in shape.dims)
        attributes["left_out"] = f"/{rows_group} ({sizes}): {', '.join(variables)}"
    return hdf5.as_tree(attributes, groups)
