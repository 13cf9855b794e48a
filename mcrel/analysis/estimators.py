"""Selection by relevance as a scikit-learn transformer. Only this file needs scikit-learn."""

from typing import Any, Self

import numpy as np
import pandas as pd

try:
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "RelevanceSelector needs scikit-learn 1.6 or later: pip install scikit-learn"
    ) from error

from mcrel.analysis.columns import columns_of
from mcrel.analysis.selection import select_variables
from mcrel.core import checks
from mcrel.core.streams import seed_of


class RelevanceSelector(SelectorMixin, BaseEstimator):
    """Keep the columns whose rows are most relevant, as `select_variables` finds them. It needs no target.

    Continuous columns are discretised by relevance for the search, and are passed on as they were. After `fit`,
    `columns_` has the positions that are kept, and `relevance_` and `resolution_` their entropies.

    Parameters
    ----------
    size
        The number of columns to keep. If `max_gaps` leaves fewer, all of those are kept.
    restarts, steps, max_gaps
        As for `select_variables`.
    random_state
        A seed.

    Examples
    --------
    >>> rows = [list(word) for word in ("aab", "aab", "abb", "aba")]
    >>> RelevanceSelector(2).fit(rows).get_support()
    array([False,  True,  True])
    """

    def __init__(
        self,
        size: int = 10,
        *,
        restarts: int = 8,
        steps: int | None = None,
        max_gaps: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.size, self.restarts, self.steps = size, restarts, steps
        self.max_gaps, self.random_state = max_gaps, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` has a row for each observation, and `y` is ignored."""
        X = checks.native(X) if checks.is_tensor(X) else X
        table = pd.DataFrame(validate_data(self, X, dtype=None, ensure_all_finite="allow-nan"))
        usable = len(columns_of(table).usable(self.max_gaps))
        size, state = min(checks.integer("size", self.size), max(usable, 1)), self.random_state
        seed = seed_of(state.randint(2**31) if isinstance(state, np.random.RandomState) else state)
        options: dict[str, Any] = {"restarts": self.restarts, "steps": self.steps, "max_gaps": self.max_gaps}
        best = select_variables(table, size, discretise=True, rng=seed, **options)
        self.columns_ = best["columns"].values
        self.relevance_ = float(best.relevance)
        self.resolution_ = float(best.resolution)
        return self

    def transform(self, X: Any) -> Any:
        """The columns of `X` that were chosen."""
        return super().transform(checks.native(X) if checks.is_tensor(X) else X)

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.columns_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
