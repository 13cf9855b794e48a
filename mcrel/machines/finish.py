"""What a machines run has measured, and the networks that it has trained."""

from typing import Any

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.quantities import described, stacked
from mcrel.core.status import as_summary
from mcrel.engine.states import Arrays
from mcrel.engine.work import Work
from mcrel.machines.boltzmann import DBN
from mcrel.machines.experiment import BY_GAMMA, BY_LAYER, COST_BETAS, COST_BIN, COST_BINS, CURVES
from mcrel.machines.training import trained_network

FLAGS = ("saturated", "zero")
PEAKS = ("relevance", "specific_heat")


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    found = {
        key: _measured(state, len(record.about["layers"]), work.about["gamma"], work.about["beta"])
        for key, record in work.records.items()
        for state in [work.state(key) if record.is_finished else {}]
    }

    def joined(group: str, tasks: Work, *dimensions: str) -> xr.Dataset:
        if not dimensions:
            return found[next(iter(tasks.records))][group]
        parts = tasks.split(dimensions[0])
        return stacked(
            {value: joined(group, part, *dimensions[1:]) for value, part in parts.items()}, dimensions[0]
        )

    groups = {
        group: joined(group, work, "network", "epochs", "repeat") for group in next(iter(found.values()))
    }

    sizes = {
        name: xr.Dataset({"units": ("layer", part.shared("layers"))})
        for name, part in work.split("network").items()
    }
    summary = _over_repeats(groups["repeats"]).assign(
        units=(("network", "layer"), stacked(sizes, "network").units.values),
        n_images=work.about["n_images"],
        blas_threads=work.about["blas_threads"],
    )
    unfinished = xr.zeros_like(summary.repeats, bool)
    for (network, epochs), trainings in work.split("network", "epochs").items():
        unfinished.loc[{"network": network, "epochs": epochs}] = not trainings.is_finished
    return {
        "summary": as_summary(summary, "machines", ("network", "epochs", "layer"), unfinished=unfinished),
        **groups,
    }


def trained(work: Work, network: str | None, epochs: int | None, repeat: int) -> DBN:
    networks = work.split("network")
    only = next(iter(networks)) if len(networks) == 1 else None
    stages = networks[checks.choice("network", only if network is None else network, networks)].split(
        "epochs"
    )
    stage = checks.choice("epochs", str(max(stages) if epochs is None else epochs), list(map(str, stages)))
    repeats = stages[int(stage)].split("repeat")
    training = repeats[checks.integer("repeat", repeat, low=0, high=len(repeats) - 1)]
    if not training.is_finished:
        raise InputError(f"the training of {next(iter(training.records))} is unfinished")
    return trained_network(training)


def _measured(
    state: Arrays, depth: int, gamma: list[float], beta: list[float] | None
) -> dict[str, xr.Dataset]:
    """What the final `state` of one experiment holds. What it lacks is NaN."""

    def variable(name: str, **sizes: int) -> tuple[list[str], Any]:
        return list(sizes), state[name] if name in state else np.full(list(sizes.values()), np.nan)

    layers = {"layer": np.arange(1, depth + 1)}
    measured = xr.Dataset({name: variable(name, layer=depth) for name in BY_LAYER}, layers | {"gamma": gamma})
    measured.update({name: variable(name, layer=depth, gamma=len(gamma)) for name in BY_GAMMA})
    tables = [state[f"profile/{at}"] if state else np.zeros((2, 0)) for at in range(depth)]
    padded = np.full((2, depth, max(1, *(table.shape[1] for table in tables))), np.nan)
    for at, table in enumerate(tables):
        padded[:, at, : table.shape[1]] = table
    profiles = {name: (("layer", "entry"), values) for name, values in zip("km", padded, strict=True)}
    groups = {"repeats": measured, "profiles": xr.Dataset(profiles, layers)}
    if beta is not None:
        curves = xr.Dataset(
            {name: variable(f"curve/{name}", beta=len(beta)) for name in CURVES}, {"beta": beta}
        )
        measured.update({name: variable(name) for name in ("model_resolution", "gap")})
        for name in PEAKS:
            # A largest value at an end of the range is no peak.
            top = int(curves[name].values.argmax())
            measured[f"beta_of_peak_{name}"] = beta[top] if 0 < top < len(beta) - 1 else np.nan
        costs = {"probability": variable("costs", beta=len(COST_BETAS), cost=COST_BINS)}
        middles = (np.arange(COST_BINS) + 0.5) * COST_BIN
        groups |= {
            "curves": curves,
            "costs": xr.Dataset(costs, {"beta": list(COST_BETAS), "cost": middles}),
        }
    return {name: described(group) for name, group in groups.items()}


def _over_repeats(repeats: xr.Dataset) -> xr.Dataset:
    """Means with their errors. A value that a finished repeat lacks, such as a peak, leaves no mean."""
    finished = repeats.resolution.isel(layer=0, drop=True).notnull()
    count, values = finished.sum("repeat"), repeats.drop_vars(FLAGS).drop_attrs()

    def total(terms: xr.Dataset) -> xr.Dataset:
        return terms.where(finished, 0).sum("repeat", skipna=False)

    mean = total(values) / count
    error = (total((values - mean) ** 2) / (count * (count - 1))) ** 0.5
    summary = mean.merge(error.rename({name: f"{name}_error" for name in error}))
    for flag in FLAGS:
        about = f"number of repeats whose entropy is {flag}"
        summary[flag] = repeats[flag].sum("repeat").astype(int).assign_attrs(long_name=about)
    return summary.assign(repeats=count.drop_attrs())
