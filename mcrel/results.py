"""Reading a result, finished or not, and saving a Spectrum."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from mcrel import studies
from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.faults import retrying_stale
from mcrel.core.quantities import described
from mcrel.core.status import as_summary
from mcrel.spectrum import Spectrum
from mcrel.store import commits, hdf5, manifest
from mcrel.store.atomic import check_exists
from mcrel.store.migrations import upgrade_groups
from mcrel.store.stored import StoredRun, read_run

if TYPE_CHECKING:
    from mcrel.machines import DBN

# A file this small is checked whole even when only its summary is wanted.
_ALWAYS_VERIFIED_BYTES = 2**24


def load(path: str | PathLike[str], *, draws: bool = True) -> xr.DataTree:
    """All that a run has committed, in memory. The run may still be going on, and is not disturbed.

    Parameters
    ----------
    path
        A result file.
    draws
        If false, the one group that grows with the run is left out, and the root attribute `left_out` gives its
        sizes.

    Returns
    -------
    xarray.DataTree
        The file's groups, such as `summary`. The root's attributes say how it was made and how far it is.

    Notes
    -----
    With the draws, the whole file must fit in memory.

    Examples
    --------
    >>> from pathlib import Path
    >>> import mcrel
    >>> _ = Path('study.toml').write_text('kind = "rem"\\nn = 10\\ngamma = 1\\ndelta_over_critical = 1')
    >>> _ = mcrel.run('study.toml', figure=False)
    >>> mcrel.load('study.h5')['summary'].resolution.round(2).item()
    4.53
    """
    path = check_exists(Path(path))

    def unless_of_a_run() -> xr.DataTree | None:
        with hdf5.opened(path) as file, hdf5.noticing_damage(path):
            if not draws and path.stat().st_size < _ALWAYS_VERIFIED_BYTES:
                hdf5.verify(file, path)
            if manifest.GROUP in list(file):
                return None
            attributes = hdf5.read_attributes(file, path)
            return hdf5.as_tree(
                attributes, upgrade_groups(attributes, hdf5.read_groups(file, path, list(file)))
            )

    tree = retrying_stale(unless_of_a_run)
    return read_run(path, lambda run: _tree(run, draws)) if tree is None else tree


def save_spectrum(spectrum: Spectrum, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a Spectrum to HDF5.

    Parameters
    ----------
    spectrum
        The model.
    path
        The file to write. `load_spectrum` reads it.
    overwrite
        Whether to replace a file that exists.

    Returns
    -------
    None
        The file appears whole or not at all.

    Examples
    --------
    >>> from pathlib import Path
    >>> import mcrel
    >>> from mcrel import spins
    >>> mcrel.save_spectrum(spins.ferromagnet(10), 'ten.h5')
    >>> Path('ten.h5').exists()
    True
    """
    hdf5.save(
        Path(path),
        hdf5.as_tree({"kind": "spectrum"}, {"summary": as_summary(spectrum.to_dataset(), "spectrum")}),
        overwrite=overwrite,
    )


def load_spectrum(path: str | PathLike[str], model: str | None = None, *, realisation: int = 0) -> Spectrum:
    """Read what `save_spectrum` wrote, or one model of a spins run.

    Parameters
    ----------
    path
        The file.
    model
        The model's name. It may be left out if there is only one.
    realisation
        For a random model, which realisation, counted from 0.

    Returns
    -------
    Spectrum
        The model's levels.

    Examples
    --------
    >>> import mcrel
    >>> from mcrel import spins
    >>> mcrel.save_spectrum(spins.ferromagnet(10), 'ten.h5')
    >>> mcrel.load_spectrum('ten.h5')
    <Spectrum: 6 exact levels from -45 to 5>
    """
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
    """A network that a machines run has trained.

    Parameters
    ----------
    path
        The run's result file.
    network
        The name of its table in the card. It may be left out if there is only one.
    epochs
        After how many epochs of training; by default the most.
    repeat
        Which of the independent trainings, counted from 0.

    Returns
    -------
    machines.DBN
        The network. An RBM is its one layer.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> import mcrel
    >>> np.save('bars.npy', np.eye(4).repeat(5, axis=0))
    >>> card = 'kind = "machines"\\nimages.path = "bars.npy"\\nnetworks.small = {layers = [2], epochs = 1}'
    >>> _ = Path('study.toml').write_text(card)
    >>> _ = mcrel.run('study.toml', figure=False)
    >>> mcrel.load_machine('study.h5')
    <DBN: 4 → 2>
    """
    from mcrel.machines.finish import trained

    def read(run: StoredRun) -> "DBN":
        if (kind := hdf5.read_attributes(run.file, run.path)["kind"]) != "machines":
            raise InputError(f"{path} is of kind {kind}, and holds no machine")
        return trained(run.work, network, epochs, repeat)

    return read_run(check_exists(Path(path)), read)


def _tree(run: StoredRun, draws: bool) -> xr.DataTree:
    attributes = hdf5.read_attributes(run.file, run.path)
    if attributes.get("card") != run.manifest.card_text:
        raise hdf5.DamagedFileError(run.path, "its two copies of the card differ")
    rows_group, layout = run.manifest.rows_group, run.layout
    names = [name for name in run.file if name != manifest.GROUP and (draws or name != rows_group)]
    newer: dict[str, xr.Dataset] = {}
    if run.has_parts:
        work, slots = run.work, run.manifest.slots
        attributes |= commits.progress_of(work) | {"complete": 0}
        newer = {
            name: described(group)
            for name, group in studies.job_type(attributes["kind"]).groups_of(work, None).items()
        }
        layout = layout.holding(work) if layout else None
        if draws and layout:
            rows = newer[rows_group] = layout.blank(newer[rows_group])
            commits.copy_rows(work, slots, {name: rows[name].data for name in work.columns})
    groups = hdf5.read_groups(run.file, run.path, [name for name in names if name not in newer]) | newer
    if layout and not draws:
        attributes["left_out"] = str(layout)
    return hdf5.as_tree(attributes, upgrade_groups(attributes, {name: groups[name] for name in names}))
