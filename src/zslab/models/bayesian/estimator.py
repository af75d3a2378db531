"""BZSL in scikit-learn's conventions."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from zslab.data.dataset import Classes
from zslab.data.labels import answer_labels, as_labels, encode_labels
from zslab.models.bayesian.model import BayesianSettings
from zslab.models.bayesian.scorer import Precision, Scorer, best_over_grid
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.runtime.arrays import Array, Floats, Indices, rows_by_label
from zslab.runtime.errors import UserError

_DEFAULTS = BayesianSettings()  # κ0, κ1, m and s are `Prior`'s


class BZSL(ClassifierMixin, BaseEstimator):
    """The Bayesian open-set classifier: names a known species, or gives a new one its genus.

    Each species has a Student-t posterior predictive distribution (Eq 37 in the supplement of
    Badirli et al., "Classifying the unknown"), and so has each genus, for its undescribed species
    (Eq 38). A row is given to the one of highest density. This is the equations and nothing else:
    it reduces no dimensions and drops no rows.

    The defaults of `kappa0`, `kappa1`, `m` and `s` are those of the paper's Table 3 for DNA. To
    tune them, see `zslab.OpenSetSplit` and `zslab.open_set_scorer`.

    Parameters
    ----------
    kappa0 : float > 0
        κ0. A genus's mean is drawn from N(μ0, Σ/κ0), so a small value sets genera far apart.
    kappa1 : float > 0
        κ1. A species' mean is drawn from N(its genus's mean, Σ/κ1).
    m : float or str
        The degrees of freedom of Σ's inverse Wishart prior, above d + 1 for d features: a number,
        or a multiple of d such as "25d". A large value keeps every Σ near its expectation.
    s : float > 0
        Σ0 = (m − d − 1)·W / s, where W is the mean of the species' covariances. The expectation
        of Σ is therefore W / s.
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
    classes_ : ndarray of shape (n_species,)
        The species, sorted.
    genera_ : ndarray of shape (n_genera,)
        The genera, sorted. It is empty if `fit` was given none.
    columns_ : ndarray of shape (n_species + n_genera,)
        The label of each column of `log_density`, `predict_proba` and `decision_function`, which
        is what `predict` returns for it: `classes_`, then `genera_`. Without genera it equals
        `classes_`. If any genus shares a label with a species, all genera read "new species of …".
    shrinkage_ : float
        The shrinkage that was applied.
    n_features_in_ : int
        d, the number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The features' names, if `X` had them.

    Notes
    -----
    `columns_`, and so the predictions, mix numbers and strings if only one of species and genera
    is numbered, or if their numbers overlap. `score` and `zslab.open_set_scorer` accept that, but
    `sklearn.metrics` does not. For its functions, give both as strings, or as distinct numbers.

    Examples
    --------
    >>> from zslab import BZSL
    >>> X = [[0.0], [0.2], [2.0], [2.2], [9.0], [9.2]]
    >>> species = ["Aedes vexans"] * 2 + ["Aedes aegypti"] * 2 + ["Culex pipiens"] * 2
    >>> genus = [name.split()[0] for name in species]
    >>> bzsl = BZSL(kappa0=0.001, kappa1=0.02).fit(X, species, genus=genus)
    >>> bzsl.predict([[0.1], [1.1], [10.5]]).tolist()
    ['Aedes vexans', 'Aedes', 'Culex']
    >>> bzsl.columns_.tolist()
    ['Aedes aegypti', 'Aedes vexans', 'Culex pipiens', 'Aedes', 'Culex']
    >>> bzsl.predict_proba([[0.1]]).round(1)
    array([[0. , 0.9, 0. , 0.1, 0. ]])
    """

    __metadata_request__fit = {"genus": True}  # noqa: RUF012

    def __init__(
        self,
        kappa0: float = _DEFAULTS.kappa0,
        kappa1: float = _DEFAULTS.kappa1,
        m: float | str = _DEFAULTS.m,
        s: float = _DEFAULTS.s,
        shrinkage: float = _DEFAULTS.shrinkage,
        local_prior: bool = _DEFAULTS.local_prior,
        precision: Precision = _DEFAULTS.precision,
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
        """Compute the statistics of each species and genus.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The specimens.
        y : array-like of shape (n_samples,)
            Each row's species, as strings or integers.
        genus : array-like of shape (n_samples,), optional
            Each row's genus, likewise. Without it, no row is ever called a new species. Under
            metadata routing it is requested by default.
        """
        species = None if y is None else as_labels(y, "y")
        vectors, species = validate_data(self, X, species, dtype=[np.float64, np.float32])
        if species.dtype.kind == "f":  # on any other kind it would only warn of rare species
            check_classification_targets(species)
        labels: Indices
        if genus is None:
            names, labels = np.unique(species, return_inverse=True)
            classes = Classes(names)
        else:
            labels, classes = encode_labels(species, genus)
        self.classes_ = classes.names
        self.genera_ = classes.names[:0] if classes.genera is None else classes.genera
        self.columns_ = answer_labels(classes)

        settings = self._settings({})
        members = [] if classes.genus is None else rows_by_label(classes.genus, len(self.genera_))
        self._statistics = summarise(vectors, labels, members, settings.shrinkage)
        self._training = (vectors, labels, settings.shrinkage)
        self._scorers: dict[object, Scorer] = {}
        self.shrinkage_ = self._statistics.shrinkage
        return self

    def log_density(self, X: ArrayLike) -> Floats:
        """Each row's log density under Eq 37 and 38, of shape (n_samples, len(columns_))."""
        vectors = self._queries(X)
        return self._scorer().log_density(vectors)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The same as `log_density`, unless there are only two columns.

        Then it is the second less the first, of shape (n_samples,), as in scikit-learn's binary
        classifiers: a positive value predicts `columns_[1]`.
        """
        densities = self.log_density(X)
        return densities[:, 1] - densities[:, 0] if len(self.columns_) == 2 else densities

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each column's posterior probability, of shape (n_samples, len(columns_)).

        The first columns are `classes_`. Any others are `genera_`: each is the probability of a new
        species of that genus. All columns are equally likely beforehand. The probabilities are the
        model's own and are not calibrated; in many dimensions most are near 0 or 1.
        """
        return softmax(self.log_density(X), axis=1)

    def predict(self, X: ArrayLike) -> Array:
        """The species of highest density, or the genus if a new species of it is likelier."""
        vectors = self._queries(X)
        return self.columns_[self._scorer().best(vectors)[0]]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows for which `predict` gives `y`. For H, see `zslab.open_set_scorer`."""
        # Compared as objects, since `accuracy_score` refuses a mix of numbers and strings.
        predicted = self.predict(X).astype(object)
        truth = column_or_1d(np.asarray(y, object))
        check_consistent_length(predicted, truth, sample_weight)
        types = [{isinstance(label, str) for label in labels} for labels in (truth, self.columns_)]
        if types[0].isdisjoint(types[1]):
            raise UserError("Give y as it was given to fit: one has strings, the other numbers.")
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(predicted == truth, weights=weights))

    def predict_grid(self, X: ArrayLike, settings: Iterable[Any]) -> Array:
        """`predict` under each of many settings, of shape (n_settings, n_samples).

        A setting is a dict of parameters to change, or a tuple (kappa0, kappa1, m, s). Settings
        that differ only in those four share most of their work.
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
        """The parameters with some changes, checked against the data that was fitted."""
        if not isinstance(changes, Mapping):
            changes = dict(zip(BayesianSettings.grid_settings, changes, strict=True))
        own = {name: getattr(self, name) for name in BayesianSettings.model_fields}
        settings = BayesianSettings.checked({**own, **changes})
        settings.degrees(self.n_features_in_)
        if settings.local_prior and not len(self.genera_):
            raise UserError("local_prior borrows from congeners: pass genus= to fit.")
        return settings

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "shrinkage_")
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32])

    def _statistics_at(self, shrinkage: float) -> Statistics:
        vectors, labels, fitted = self._training
        if shrinkage == fitted:
            return self._statistics
        return summarise(vectors, labels, self._statistics.members, shrinkage)

    def _scorer(self) -> Scorer:
        """The scorer of the current parameters, kept so that many small calls stay cheap."""
        settings = self._settings({})
        key = (settings, self.device)
        if (scorer := self._scorers.get(key)) is None:
            statistics = self._statistics_at(settings.shrinkage)
            options = (settings.local_prior, settings.precision, self.device)
            self._scorers.clear()
            scorer = self._scorers[key] = Scorer(statistics, [settings], *options)
        return scorer
