"""Forecasts of memory, in bytes. They are fitted to measured peaks, up to n = 10^8 and 10^5 classes."""

import math

from mcrel.tilted.ensembles import Ensemble, SpinNML

# Bytes in any case, for each class, and for each √(n · classes), which bounds the distinct counts of all classes.
_OF_TABLE, _OF_SET_UP = (20_000, 24, 2), (8_000_000, 600, 100)
_GROWTH_WITH_RELEVANCE = 2


def table_memory(ensemble: Ensemble) -> int:
    """Of a state that holds one table."""
    return _forecast(ensemble, *_OF_TABLE)


def set_up_memory(ensemble: Ensemble, *, with_relevance: bool = False) -> int:
    """Of the weights and the bands at one tilt, and of what is summed or proposed from them."""
    return _forecast(ensemble, *_OF_SET_UP) * (_GROWTH_WITH_RELEVANCE if with_relevance else 1)


def _forecast(ensemble: Ensemble, least: int, a_class: int, a_count: int) -> int:
    classes = 1 if isinstance(ensemble, SpinNML) else len(ensemble.urn().sizes)  # that code has no urn
    return least + a_class * classes + a_count * math.isqrt(ensemble.n * classes)
