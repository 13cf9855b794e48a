"""The samples of a machine_samples run."""

import numpy as np
import xarray as xr

from mcrel.base.datasets import described
from mcrel.base.work import Work
from mcrel.machines.samples import OCTAVES, Sampled

_TITLES = {
    "proxy": "H[k] + H[s] - ln n of the samples (Eq. 44), in nats",
    "exponent": "μ fitted to m_k ~ k^(-1-μ)",
    "level_entropy": "differential entropy of the machine's coding cost",
    "k": "first count of an octave",
}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    axes = work.axes("mu", "n")
    over, shape = tuple(axes), tuple(map(len, axes.values()))
    summary = xr.Dataset(
        {name: (over, work.gather(name).reshape(shape)) for name in Sampled._fields if name != "m_k"}, axes
    )
    summary["level_entropy"] = "mu", work.about["level_entropy"]
    m_k = (*over, "k"), work.gather("m_k", (OCTAVES,)).reshape(*shape, OCTAVES)
    groups = {"summary": summary, "profiles": xr.Dataset({"m_k": m_k}, axes | {"k": 2 ** np.arange(OCTAVES)})}
    for group in groups.values():
        for name in _TITLES.keys() & group.variables.keys():
            group[name].attrs["long_name"] = _TITLES[str(name)]
    return {name: described(group) for name, group in groups.items()}
