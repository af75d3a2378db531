"""What the estimators share: from scikit-learn's arguments to a task, and back."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from zslab.data.dataset import Classes, Dataset
from zslab.data.formats.arrays import as_vectors
from zslab.data.labels import as_labels
from zslab.data.protocols import Conventional, Generalized
from zslab.data.task import Task
from zslab.embed.base import Features
from zslab.models.base import Model
from zslab.models.tuning import fit_model, scoring
from zslab.runtime.arrays import Array, Floats, Indices, texts
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few
from zslab.training.options import default_threads

_FLOATS = [np.float64, np.float32]


@dataclass(eq=False, repr=False, kw_only=True)
class AttributeEstimator(ClassifierMixin, BaseEstimator):
    """What the estimators of attribute models share.

    Parameters
    ----------
    pca : int or None
        Keep at most this many principal components of the standardised training rows.
    random_state : int, RandomState or None
        The seed of training, clustering and the inner task. An integer is a job's `seed` and
        `protocol.seed`.
    device : str
        "cpu", or a CUDA device such as "cuda:0".

    Attributes
    ----------
    classes_ : array of shape (candidates,)
        The candidates' labels, sorted, in the order of the columns of `decision_function`.
    learnt_ : dict
        What fitting chose, such as the number of steps or the penalty on seen classes.
    n_features_in_ : int
        The number of columns of `X`.
    """

    _settings: ClassVar[type[Model]]
    _normalises: ClassVar[bool] = False

    pca: int | None = None
    random_state: int | np.random.RandomState | None = 0
    device: str = "cpu"

    def fit(
        self,
        X: Any,
        y: Any,
        attributes: Any = None,
        candidates: ArrayLike | None = None,
        queries: ArrayLike | None = None,
    ) -> Self:
        """Fit to rows of the seen classes.

        Parameters
        ----------
        X : array of shape (rows, features)
        y : array of shape (rows,)
            Each row's class.
        attributes : array, mapping or DataFrame
            A vector for each class. Classes are an array's row numbers, a mapping's keys, or a
            DataFrame's index.
        candidates : array of shape (candidates,), optional
            The classes that may be predicted. By default they are those that are not in `y`. With
            seen classes among them, a penalty on those is tuned, as under `generalized`.
        queries : array of shape (queries, features), optional
            Unlabelled rows of the candidates. A transductive model needs them.
        """
        model = self.model_settings()
        X, y = validate_data(self, X, y if y is None else as_labels(y, "y"), dtype=_FLOATS)
        check_classification_targets(y)
        if queries is None and model.transductive:
            raise UserError(f"{type(self).__name__} is transductive: pass queries= to fit.")
        pool = (
            X[:1] if queries is None else validate_data(self, queries, reset=False, dtype=_FLOATS)
        )
        labels, vectors = _labelled_attributes(attributes)
        seen = _positions(y, labels, "y")
        wanted = np.setdiff1d(np.arange(len(labels)), seen)
        if candidates is not None:
            wanted = np.unique(
                _positions(as_labels(candidates, "candidates"), labels, "candidates")
            )
        if np.isin(wanted, seen).all():
            raise UserError("Every candidate is in y. Give the attributes of an unseen class too.")

        seed, is_generalized = _seed(self.random_state), np.isin(wanted, seen).any()
        classes = Classes(texts(labels), attributes=vectors)
        train = Dataset(np.arange(len(X)), seen, classes, {"features": X})
        scored = np.union1d(wanted, seen) if is_generalized else wanted
        protocol = (Generalized if is_generalized else Conventional).checked({"seed": seed})
        task = Task(train, {"features": pool}, scored, protocol)
        model.check(task)
        context = Context(seed, self.device, threads=default_threads())
        self._transform, task = self.embedder_settings().fit_transform(task, context)
        self._classifier = fit_model(model, task, context)
        self._columns = np.searchsorted(scored, wanted)
        self.classes_, self.learnt_ = labels[wanted], self._classifier.learnt()
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """(rows, candidates): the scores. For two candidates, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """The candidate of highest score, for each row."""
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def model_settings(self) -> Model:
        """The model as a config would give it."""
        own = {field.name for field in fields(self)} - {f.name for f in fields(AttributeEstimator)}
        return self._settings.checked(self._arranged({name: getattr(self, name) for name in own}))

    def embedder_settings(self) -> Features:
        """The preprocessing as a config would give it."""
        return Features.checked({"standardise": True, "unit": self._normalises, "pca": self.pca})

    def _arranged(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """The flat parameters as the model's settings, some of which are nested."""
        return parameters

    @scoring()
    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=_FLOATS)
        return self._classifier.scores(self._transform({"features": rows}))[:, self._columns]


@dataclass(eq=False, repr=False)
class Estimator(AttributeEstimator):
    """Any attribute model of your own, as an estimator.

    Parameters
    ----------
    model : zslab.models.base.Model
        Its settings, such as those of a `zslab.LightningModel`.
    pca : int or None
        Keep at most this many principal components. None takes the model's `usual_pca`.
    random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> from zslab.models.centres.ridge import Ridge
    >>> model = zslab.Estimator(Ridge(strength=0.1)).fit(X[seen], y[seen], attributes=A)
    >>> model.learnt_
    {'strength': 0.1}
    """

    model: Model

    def model_settings(self) -> Model:
        return self.model

    def embedder_settings(self) -> Features:
        return Features.checked({"standardise": True, "pca": self.pca or self.model.usual_pca})


def _seed(random_state: int | np.random.RandomState | None) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return check_random_state(random_state).randint(2**31 - 1)


def _labelled_attributes(attributes: Any) -> tuple[Array, Floats]:
    """The classes' labels, sorted, and the vector of each."""
    if attributes is None:
        raise UserError("Pass attributes= to fit: an array, a mapping or a DataFrame of vectors.")
    if isinstance(attributes, Mapping):
        labels, attributes = list(attributes), list(attributes.values())
    else:
        labels = list(
            attributes.index if hasattr(attributes, "columns") else range(len(attributes))
        )
    vectors = as_vectors(np.asarray(attributes), "attributes", labels)
    unique, rows = np.unique(as_labels(labels, "attributes"), return_index=True)
    if len(unique) < len(labels):
        raise UserError("attributes has two rows for one class. Keep one.")
    return unique, vectors[rows]


def _positions(values: Array, labels: Array, name: str) -> Indices:
    position = {label: index for index, label in enumerate(labels.tolist())}
    if unknown := dict.fromkeys(value for value in values.tolist() if value not in position):
        raise UserError(
            f"{name} has classes that attributes lacks: {first_few(map(repr, unknown))}. "
            "Classes are an array's row numbers, a mapping's keys, or a DataFrame's index."
        )
    return np.array([position[value] for value in values.tolist()], int)
