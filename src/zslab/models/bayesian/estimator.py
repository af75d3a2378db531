"""BZSL in scikit-learn's conventions."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from zslab.models.bayesian.model import BayesianSettings
from zslab.models.bayesian.scorer import Precision, Scorer, best_over_grid
from zslab.models.bayesian.statistics import summarise
from zslab.runtime.arrays import Array, Floats, Indices, rows_by_label
from zslab.runtime.errors import UserError, first_few


class BZSL(ClassifierMixin, BaseEstimator):
    """The Bayesian open-set classifier: names a known species, or gives a new one its genus.

    This is the equations and nothing else. It reduces no dimensions and drops no rows.

    Parameters
    ----------
    kappa0, kappa1 : float > 0
        How tightly genera gather round μ0, and species round their genus.
    m : float or str
        The inverse Wishart's degrees of freedom, above d + 1: a number, or a multiple like "25d".
    s : float > 0
        Σ0 = (m − d − 1)·W / s, where W is the mean of the species' covariances.
    shrinkage : float ≥ 0
        W becomes W + shrinkage · mean(diag W) · I. If that is singular, 1e-6 is used.
    local_prior : bool
        Whether a species borrows from its congeners (Eq 36) or stands alone (Eq 37).
    precision : {"auto", "float32", "float64"}
        "auto" scores in float32 unless the fit is too ill-conditioned for it.
    device : str or torch.device
        "cpu" scores with NumPy, and anything else, such as "cuda", with torch.

    Attributes
    ----------
    classes_, genera_ : the species and the genera, each sorted.
    columns_ : what `predict` returns for each column of `log_density`: the species, then the
        genera. If a genus has the same label as a species, genera read "new species of …".
    shrinkage_ : the shrinkage that was applied.
    """

    def __init__(
        self,
        kappa0: float = 0.1,
        kappa1: float = 10.0,
        m: float | str = "25d",
        s: float = 0.5,
        shrinkage: float = 0.0,
        local_prior: bool = False,
        precision: Precision = "auto",
        device: Any = "cpu",
    ) -> None:
        self.kappa0 = kappa0
        self.kappa1 = kappa1
        self.m = m
        self.s = s
        self.shrinkage = shrinkage
        self.local_prior = local_prior
        self.precision = precision
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike, genus: ArrayLike | None = None) -> Self:
        """Fit to rows X of species y, with one genus per row. With no genera, none is answered."""
        settings = self._settings({})
        vectors, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        settings.degrees(vectors.shape[1])
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.genera_, members = self._group(labels, genus)
        if self.local_prior and not members:
            raise UserError("local_prior borrows from congeners: pass genus= to fit.")
        self.columns_ = _column_labels(self.classes_, self.genera_)
        self._statistics = summarise(vectors, labels, members, settings.shrinkage)
        self._training = (vectors, labels, settings.shrinkage)
        self._scorers: dict[object, Scorer] = {}
        self.shrinkage_ = self._statistics.shrinkage
        return self

    def log_density(self, X: ArrayLike) -> Floats:
        """(rows, columns): a column per species in sorted order, then one per genus."""
        vectors = self._queries(X)
        return self._scorer().log_density(vectors)

    def predict(self, X: ArrayLike) -> Array:
        """The species of highest density, or the genus if a new species of it is likelier."""
        vectors = self._queries(X)
        return self.columns_[self._scorer().best(vectors)[0]]

    def predict_grid(self, X: ArrayLike, settings: Iterable[Any]) -> Array:
        """(settings, rows): `predict` under each setting, at far less than the cost of each.

        A setting is a dict of parameters to change, or a tuple (kappa0, kappa1, m, s).
        """
        vectors = self._queries(X)
        grid = [self._settings(setting) for setting in settings]
        columns = np.empty((len(grid), len(vectors)), np.int64)
        fits = [(setting.shrinkage, setting.local_prior, setting.precision) for setting in grid]
        for shrinkage, local_prior, precision in set(fits):
            rows = [i for i, fit in enumerate(fits) if fit == (shrinkage, local_prior, precision)]
            columns[rows] = best_over_grid(
                self._statistics_at(shrinkage),
                vectors,
                [grid[row] for row in rows],
                local_prior=local_prior,
                precision=precision,
                device=self.device,
            )
        return self.columns_[columns]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_scorers": {}} if "_scorers" in state else state

    def _settings(self, changes: Any) -> BayesianSettings:
        if not isinstance(changes, Mapping):
            changes = dict(zip(BayesianSettings.grid_settings, changes, strict=True))
        own = {name: getattr(self, name) for name in BayesianSettings.model_fields}
        return BayesianSettings.checked({**own, **changes})

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32])

    def _statistics_at(self, shrinkage: float) -> Any:
        vectors, labels, fitted = self._training
        if shrinkage == fitted:
            return self._statistics
        return summarise(vectors, labels, self._statistics.members, shrinkage)

    def _scorer(self) -> Scorer:
        """Kept between calls, so that many small ones stay cheap."""
        settings = self._settings({})
        key = (settings, self.device)
        if key not in self._scorers:
            statistics = self._statistics_at(settings.shrinkage)
            options = (settings.local_prior, settings.precision, self.device)
            self._scorers = {key: Scorer(statistics, [settings], *options)}
        return self._scorers[key]

    def _group(self, labels: Indices, genus: ArrayLike | None) -> tuple[Array, list[Indices]]:
        if genus is None:
            return self.classes_[:0], []
        if np.shape(genus) != labels.shape:
            raise UserError(f"genus has shape {np.shape(genus)}: give one per row, {len(labels)}.")
        genera, of_row = np.unique(np.asarray(genus), return_inverse=True)
        of_species = np.empty(len(self.classes_), int)
        of_species[labels] = of_row
        if len(split := np.unique(labels[of_species[labels] != of_row])):
            raise UserError(
                f"Give each species one genus. In several: {first_few(self.classes_[split])}."
            )
        return genera, rows_by_label(of_species, len(genera))


def _column_labels(species: Array, genera: Array) -> Array:
    if set(species.tolist()) & set(genera.tolist()):
        genera = np.array([f"new species of {genus}" for genus in genera], object)
    same_kind = species.dtype.kind == genera.dtype.kind
    return np.concatenate([species, genera], dtype=None if same_kind else object)
