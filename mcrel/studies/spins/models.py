"""The keys of a spin model in a card, and the recipes that they stand for."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from mcrel.cards.axes import Range
from mcrel.cards.sections import check_keys
from mcrel.cards.sources import FILE_KEYS, FileSection
from mcrel.cards.tables import with_axes
from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.streams import generator
from mcrel.engine.recipe import Recipe
from mcrel.spectrum import Spectrum
from mcrel.spins.catalogue import MODELS
from mcrel.spins.elimination import Elimination
from mcrel.spins.flat_histogram import DEFAULT_REPLICAS, estimate_recipe
from mcrel.spins.joint import Code, joint_if_cheaper, joint_recipe
from mcrel.spins.methods import exact_recipe
from mcrel.spins.peeling import MAX_PEELED
from mcrel.spins.terms import read_model
from mcrel.store.manifest import MAX_ARRAY_BYTES

MAX_REALISATIONS = 10**4
# The models that are read from a file, and the keys of their own.
FROM_FILES = {
    **dict.fromkeys(("matrix", "triangle"), ("convention", "diagonal")),
    **dict.fromkeys(("terms", "edges"), ("convention", "first_index")),
}
MODEL_KEYS = {key: kind for model in MODELS.values() for key, kind in (model.needs | model.takes).items()}
_MAGNETIC_KEYS = ("fields", "joint")
# Of all that have no method of their own.
_SHARED_KEYS = (*_MAGNETIC_KEYS, "q", "method", "energy_bin", "replicas")
_CONFIRMATIONS = [("convention", "physics"), ("diagonal", "ignore"), ("diagonal", True), ("joint", False)]
_NUMBERS = {key: kind for key, kind in MODEL_KEYS.items() if kind in (int, float)}


class _ModelKeys(FileSection, kw_only=True):
    model: str
    method: str | None = None
    replicas: int | None = None
    first_index: int | None = None
    diagonal: bool | Literal["fields", "ignore"] | None = None
    convention: str | None = None
    joint: bool | None = None

    def others(self) -> dict[str, Any]:
        """Keys that only confirm how a file was read leave it the same run."""
        return {key: value for key, value in super().others().items() if (key, value) not in _CONFIRMATIONS}

    def numbers(self) -> dict[str, tuple[type, Any]]:
        """A plain list of `fields` has one for each spin. With a range in it, it is an axis of uniform fields."""
        numbers = super().numbers()
        _, fields = numbers.get("fields", (float, None))
        if isinstance(fields, list) and not any(isinstance(part, Range) for part in fields):
            del numbers["fields"]
        return numbers

    def defaults(self) -> dict[str, Any]:
        return {"fields": 0.0}


_OTHER_KEYS: list[Any] = [(key, kind | None, None) for key, kind in MODEL_KEYS.items() if key not in _NUMBERS]
_Unswept: Any = msgspec.defstruct("ModelSection", _OTHER_KEYS, bases=(_ModelKeys,), kw_only=True)
ModelSection: Any = with_axes(_Unswept, **_NUMBERS, fields=float, energy_bin=float)


class SolverSettings(NamedTuple):
    """What a card says for all of its models."""

    sweeps: int | None
    target_error: float | None
    seed: int
    stored_roles: dict[str, str]  # by the name of a model, that of its tasks in the run that is carried on

    @classmethod
    def of(
        cls, sweeps: int | None, target_error: float | None, seed: int, stored_keys: Iterable[str]
    ) -> Self:
        """The key of an exact method's task is levels/NAME, or ROLE/NAME/PART."""
        parts = (key.partition("/") for key in stored_keys)
        roles = {rest if role == "levels" else rest.rpartition("/")[0]: role for role, _, rest in parts}
        return cls(sweeps, target_error, seed, roles)


def check_model(section: ModelSection) -> None:
    what = f'model "{checks.choice("model", section.model, (*MODELS, *FROM_FILES))}"'
    if section.model in FROM_FILES:
        check_keys(section, what, ["path"], ("model", *FILE_KEYS, *FROM_FILES[section.model], *_SHARED_KEYS))
    else:
        model = MODELS[section.model]
        check_keys(
            section,
            what,
            model.needs,
            ("model", *model.takes, *(_MAGNETIC_KEYS if model.largest_n else _SHARED_KEYS)),
        )


def has_own_method(section: ModelSection) -> bool:
    return section.model in MODELS and bool(MODELS[section.model].largest_n)


def is_random(section: ModelSection) -> bool:
    return section.model in MODELS and MODELS[section.model].is_random


def count_realisations(realisations: int | None, sections: list[ModelSection]) -> int:
    if realisations is not None and not any(map(is_random, sections)):
        raise InputError("realisations is for models with random couplings, and the card has none")
    return checks.integer("realisations", 1 if realisations is None else realisations, high=MAX_REALISATIONS)


def own_keys(section: ModelSection) -> dict[str, Any]:
    model = MODELS[section.model]
    return {key: value for key in model.needs | model.takes if (value := getattr(section, key)) is not None}


def couplings_of(section: ModelSection, seed: int, realisation: int = 0) -> Any:
    """Of a model in the catalogue. Tables that differ only in their name, fields or method share their realisations."""
    keys = own_keys(section)
    if is_random(section):
        keys["random"] = generator(seed, f"disorder/{section.model}/{sorted(keys.items())}/{realisation}")
    return MODELS[section.model].make(**keys)


def recipe_of(section: ModelSection, name: str, couplings: Any, settings: SolverSettings) -> Recipe[Spectrum]:
    """`couplings` is a matrix or a `Listing`, unless the model has a method of its own."""
    if has_own_method(section) and not np.any(section.fields):
        return MODELS[section.model].make(name=name, **own_keys(section))
    model = read_model(_as_given(section, couplings), section.fields, section.q)
    if checks.choice("method", section.method or "exact", ("exact", "estimate")) == "estimate":
        replicas = DEFAULT_REPLICAS if section.replicas is None else section.replicas
        return estimate_recipe(
            model, settings.sweeps, replicas, settings.seed, name, settings.target_error, section.energy_bin
        )
    if section.replicas is not None:
        raise InputError('method "exact" does not take the key replicas')
    recipe = exact_recipe(model, section.energy_bin, name, stored=settings.stored_roles.get(name))
    return _storable(recipe)


def joint_of(
    section: ModelSection, name: str, couplings: Any, fields: list[Any], settings: SolverSettings
) -> tuple[Code, Recipe[Spectrum]] | None:
    """If the table g(E, M) is asked for, or is the cheaper way to these values of the section's `fields`."""
    stored = settings.stored_roles.get(name)
    is_exact = section.method in (None, "exact") and not (section.q or section.energy_bin or section.replicas)
    may_serve = is_exact and not any(isinstance(field, list) for field in fields)
    if section.joint:
        if not may_serve:
            raise InputError(
                "joint is exact, and takes uniform fields but no q, energy_bin, method or replicas"
            )
        code, recipe = joint_recipe(read_model(_as_given(section, couplings)), name, stored=stored)
        return code, _storable(recipe)
    if not (may_serve and any(fields)) or (has_own_method(section) and section.n > MAX_PEELED):
        return None
    found = joint_if_cheaper(read_model(_as_given(section, couplings)), fields, name, stored=stored)
    return found and (found[0], _storable(found[1]))


def _as_given(section: ModelSection, couplings: Any) -> Any:
    """With the couplings made anew if they were not stored."""
    if section.model in MODELS and (matrix := MODELS[section.model].matrix):
        return matrix(**own_keys(section))
    is_left_out = section.model in MODELS and getattr(couplings, "nnz", None) == 0
    return couplings_of(section, 0) if is_left_out else couplings


def _storable(recipe: Recipe[Spectrum]) -> Recipe[Spectrum]:
    if isinstance(task := recipe.tasks[0], Elimination) and task.order.table_bytes > MAX_ARRAY_BYTES:
        raise InputError(
            f"a checkpoint of this model could take {task.order.table_bytes / 1e9:.2g} GB, past the limit of "
            f'{MAX_ARRAY_BYTES / 1e9:.2g}; solve it from Python, or use method = "estimate"'
        )
    return recipe
