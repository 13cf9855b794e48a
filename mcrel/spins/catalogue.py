"""The spin models that a card can name. To offer another, add one entry to `MODELS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mcrel.base.recipe import Recipe
from mcrel.spectrum import Spectrum
from mcrel.spins import models
from mcrel.spins.couplings import square_lattice


class SpinModel(NamedTuple):
    """`make` takes the model's keys, with the types given here.

    It gives a matrix of couplings, which can then be enumerated or estimated. Or, if the model has a `largest_n`,
    it has a method of its own: it also takes `name`, and gives the recipe for its spectrum.
    """

    make: Callable[..., Any]
    needs: dict[str, type]
    takes: dict[str, type] = {}  # noqa: RUF012
    largest_n: int | None = None
    scaled: Callable[[int], dict[str, Any]] = lambda n: {}  # its other keys in a series over n

    def of_size(self, n: int) -> Recipe[Spectrum]:
        return self.make(n=n, **self.scaled(n))


MODELS = {
    "ferromagnet": SpinModel(models.ferromagnet_recipe, {"n": int}, largest_n=models.MAX_FERROMAGNET),
    "star": SpinModel(
        models.star_recipe, {"n": int, "l": int}, largest_n=models.MAX_STAR, scaled=lambda n: {"l": n // 2}
    ),
    "nested": SpinModel(models.nested_recipe, {"n": int}, {"threshold": float}, largest_n=models.MAX_NESTED),
    "square_lattice": SpinModel(square_lattice, {"side": int}),
}
