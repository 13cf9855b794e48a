"""Files of kind "spectrum", which `mcrel.save_spectrum` writes."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number
from mcrel.spectrum import Spectrum

_LOWEST_LEVELS = 10


def report(tree: xr.DataTree, brief: bool) -> Report:
    spectrum = Spectrum.from_dataset(tree["summary"].to_dataset())
    table = pd.DataFrame({"energy": spectrum.energy, "ln W": spectrum.log_degeneracy}).head(_LOWEST_LEVELS)
    return Report([table.map(number)], [f"The lowest levels of {spectrum}"])


FIGURE = drawn_by("spectra", "levels")
