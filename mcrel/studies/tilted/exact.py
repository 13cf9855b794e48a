"""The exact solution that a card gets beside its Monte Carlo."""

from typing import Any

from mcrel.core.checks import Floats
from mcrel.core.errors import naming
from mcrel.core.sweep import without_numbers
from mcrel.engine.tasks import Task
from mcrel.tilted.ensembles import Ensemble, SpinNML
from mcrel.tilted.relevance.plane import AFFORDABLE, is_within
from mcrel.tilted.solver.curve import curve_recipe, plane_recipe
from mcrel.tilted.solver.moments import is_affordable
from mcrel.tilted.solver.search import line_recipe, transition_recipe


def exact_tasks(
    ensembles: dict[str, Ensemble], tilts: dict[str, Floats], wanted: bool | None
) -> list[Task[Any]]:
    """`wanted` is the card's key `exact`. If it is not set, the ensembles that are affordable are solved."""
    curves: list[Task[Any]] = []
    searches: list[Task[Any]] = []
    for name, ensemble in ensembles.items():
        if not isinstance(ensemble, SpinNML) and (wanted or (wanted is None and is_affordable(ensemble))):
            searches += transition_recipe(ensemble, name).tasks
            curves += curve_recipe(ensemble, tilts[name].tolist(), name).tasks
    return curves + searches


def plane_tasks(
    ensembles: dict[str, Ensemble], beta: list[float], relevance_tilt: list[float], wanted: bool | None
) -> list[Task[Any]]:
    """Each point of the ensembles of one class. β_c at one λ costs as much as sixty, so it must be `wanted`."""
    if wanted is False or not any(relevance_tilt):
        return []
    tasks: list[Task[Any]] = []
    for name, ensemble in ensembles.items():
        if is_within(ensemble, AFFORDABLE) or (wanted and len(ensemble.urn().sizes) == 1):
            with naming(f"ensembles.{without_numbers(name)}"):
                tasks += plane_recipe(ensemble, beta, relevance_tilt, name).tasks
            tasks += line_recipe(ensemble, filter(None, relevance_tilt), name).tasks if wanted else []
    return tasks
