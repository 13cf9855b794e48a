"""The exact solution that a card gets beside its Monte Carlo."""

from typing import Any

from mcrel.base.checks import Floats
from mcrel.base.tasks import Task
from mcrel.tilted.ensembles import Ensemble, SpinNML
from mcrel.tilted.solver.curve import curve_recipe
from mcrel.tilted.solver.moments import is_affordable
from mcrel.tilted.solver.transitions import transition_recipe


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
