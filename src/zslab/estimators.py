"""The attribute models as estimators in scikit-learn's conventions.

Each has the settings and the defaults of its config, and does what a job does: the same
preprocessing, seeding, tuning on an inner task, and penalty on seen classes.
"""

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
from zslab.models.bayesian.model import Bayesian
from zslab.models.bayesian.prior import LibraryPrior
from zslab.models.bilinear import eszsl, sae
from zslab.models.bilinear.base import USUAL_PCA
from zslab.models.centres import ridge, transport
from zslab.models.centres.structure import Chamfer, Matching, Structure, Wasserstein
from zslab.models.tuning import fit_model, scoring
from zslab.runtime.arrays import Array, Floats, Indices, texts
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few
from zslab.training import ranking
from zslab.training.cada_vae import CadaVae
from zslab.training.centres import CentreModel
from zslab.training.options import default_threads

_FLOATS = [np.float64, np.float32]
_PRIOR = LibraryPrior()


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


@dataclass(eq=False, repr=False, kw_only=True)
class Ridge(AttributeEstimator):
    """Ridge regression between features and attributes (`model=ridge`).

    With features X and each row's attributes Y, all of unit length, it minimises
    ‖X − YW‖² + λ‖W‖² (Wan et al., Eq 3). A row goes to the nearest candidate.

    Parameters
    ----------
    direction : {"to_visual", "to_semantic"}
        Whether attributes are mapped to features, as above, or features to attributes.
    strength : float or None
        λ. None tunes it on an inner task.
    whiten : float or None
        Whiten features by the seen classes' covariance, with this shrinkage.
    centred : bool
        Measure features and attributes from the seen classes' mean.
    seen_penalty : float or None
        What is taken off the scores of candidates that are in `y`. None tunes it.
    pca, random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> attributes = {"horse": [1, 0], "tiger": [0, 1], "snake": [0, 0], "zebra": [1, 1]}
    >>> X, y = [[5, 0], [0, 5], [0, 0]], ["horse", "tiger", "snake"]
    >>> Ridge().fit(X, y, attributes, candidates=["snake", "zebra"]).predict([[5, 5]])
    array(['zebra'], dtype=object)
    """

    _settings = ridge.Ridge

    direction: str = "to_visual"
    strength: float | None = None
    whiten: float | None = None
    centred: bool = True
    seen_penalty: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Transport(AttributeEstimator):
    """Centres predicted from attributes, and refined on the queries (`model=transport`).

    Kernel ridge regression predicts each unseen class's centre. The queries are then shared among
    the centres, which move towards them. It is transductive, unless `rounds=0`.
    `zslab.models.centres.transport.Transport` has the equations.

    Parameters
    ----------
    whiten : float or None
        Whiten features by the seen classes' covariance, with this shrinkage.
    ridge : float or None
        The regression's penalty. None chooses it by leaving out each seen class.
    rounds : int
        Rounds of refinement.
    balance : float in [0, 1] or None
        1 forces classes to be of equal size, and 0 leaves them free. None adapts it to the data.
    temperature : float or None
        How softly a query is shared among centres. None follows the seen classes' spread.
    prior_images : float or None
        How many queries a predicted centre is worth.
    step : float in [0, 1] or None
        How far centres move from the predicted to the refined. None takes a safe step.
    seen_penalty : float or None
        What is taken off the scores of candidates that are in `y`. None tunes it.
    pca, random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = Transport().fit(X[seen], y[seen], attributes=A, queries=X[~seen])
    >>> model.classes_
    array([25, 26, 27, 28, 29])
    >>> model.score(X[~seen], y[~seen]) > 0.9
    True
    """

    _settings = transport.Transport
    _normalises = True

    pca: int | None = 1000
    whiten: float | None = 0.1
    ridge: float | None = None
    rounds: int = 20
    balance: float | None = None
    temperature: float | None = None
    prior_images: float | None = None
    step: float | None = None
    seen_penalty: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class AttributeBZSL(AttributeEstimator):
    """BZSL with each unseen class's surrogate made of its nearest seen classes (`model=bzsl`).

    A row goes to the candidate of highest Student-t density (Badirli et al. 2021). For genera in
    place of attributes, see `zslab.BZSL`.

    Parameters
    ----------
    kappa0, kappa1, m, s, shrinkage, precision
        As in `zslab.BZSL`, but with the defaults of `model=bzsl`.
    neighbours : int
        K, the number of seen classes in a surrogate, which are the nearest by attributes.
    seen_penalty : float or None
        What is taken off the scores of candidates that are in `y`. None tunes it.
    pca, random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.AttributeBZSL().fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.6
    True
    """

    _settings = Bayesian

    pca: int | None = Bayesian.usual_pca
    kappa0: float = _PRIOR.kappa0
    kappa1: float = _PRIOR.kappa1
    m: float | str = _PRIOR.m
    s: float = _PRIOR.s
    shrinkage: float = _PRIOR.shrinkage
    neighbours: int = 3
    precision: str = "auto"
    seen_penalty: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class VCL(AttributeEstimator):
    """Visual centre learning: a network from attributes to class centres (`model=vcl`).

    With S seen classes of attributes aᵢ and real centres cᵢ, the network f minimises
    Σᵢ ‖f(aᵢ) − cᵢ‖² / (2S) (Wan et al.). A row goes to the nearest predicted centre.

    Parameters
    ----------
    whiten : float or None
        Whiten features by the seen classes' covariance, with this shrinkage.
    centred : bool
        Measure features and attributes from the seen classes' mean.
    noise : float
        The length of the noise that is added to the unit attribute vectors in training.
    hidden : int
        The width of the two hidden layers.
    rectified : bool
        End the network in a LeakyReLU, as released. That suits only non-negative features.
    learning_rate, weight_decay : float
        Adam's.
    decay_from : int or None
        The step from which the rate is a tenth.
    steps : int or None
        How long to train. None takes the best step on an inner task.
    most_steps, patience : int
        That inner training ends at `most_steps`, or `patience` steps after its best.
    seen_penalty : float or None
        What is taken off the scores of candidates that are in `y`. None tunes it.
    pca, random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.VCL(steps=50).fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _settings = CentreModel

    whiten: float | None = None
    centred: bool = True
    noise: float = 0.8
    hidden: int = 512
    rectified: bool = False
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    decay_from: int | None = None
    steps: int | None = None
    most_steps: int = 2000
    patience: int = 200
    seen_penalty: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class DEM(VCL):
    """The deep embedding model: `VCL`'s network, regressed on rows and not centres (`model=dem`).

    Parameters
    ----------
    image_batch : int
        The number of training rows that are drawn for each step.
    **others
        Those of `zslab.VCL`.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.DEM(steps=50).fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    image_batch: int = 100


@dataclass(eq=False, repr=False, kw_only=True)
class _WithStructure(VCL):
    _structure: ClassVar[type[Structure]]

    beta: float | None = None
    clustering: str = "kmeans"
    starts: int = 10
    components: int | None = 128
    filter: float | None = None

    def _arranged(self, parameters: dict[str, Any]) -> dict[str, Any]:
        clustering = {name: parameters.pop(name) for name in ("starts", "components")}
        structure = {name: parameters.pop(name) for name in self._structure.model_fields}
        return parameters | {
            "clustering": {"method": self.clustering, **clustering},
            "structure": self._structure.checked(structure),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class CDVSc(_WithStructure):
    """`VCL` with the Chamfer distance to the queries' clusters (`model=cdvsc`). It is transductive.

    The queries are cut into a cluster for each candidate. The loss gains β times the squared
    distance from each predicted centre to its nearest cluster's, and from each cluster's centre to
    its nearest prediction (Wan et al.).

    Parameters
    ----------
    beta : float or None
        β. None takes the best of `betas` on an inner task, or the first if `steps` is given.
    betas : tuple of float
        The values of β to choose from, the usual one first.
    clustering : {"auto", "kmeans", "spectral"}
        "auto" is spectral, up to 10 million queries × clusters.
    starts : int
        The number of K-means' starts.
    components : int or None
        Cluster on this many principal components. None clusters in the full space.
    filter : float or None
        Leave queries that are far from every predicted centre out of the clusters. The paper
        has 0.5, and a larger value keeps more.
    **others
        Those of `zslab.VCL`.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.CDVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _structure = Chamfer

    betas: tuple[float, ...] = (0.001, 0.0001)
    clustering: str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class BMVSc(_WithStructure):
    """`VCL` with a matching to the queries' clusters (`model=bmvsc`). It is transductive.

    The loss gains β times the squared distances of the cheapest one-to-one matching between the
    predicted centres and the clusters' (Wan et al.).

    Parameters
    ----------
    beta : float
        β.
    **others
        `clustering`, `starts`, `components` and `filter` as in `zslab.CDVSc`, and those of
        `zslab.VCL`.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.BMVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _structure = Matching

    beta: float = 0.0005


@dataclass(eq=False, repr=False, kw_only=True)
class WDVSc(_WithStructure):
    """`VCL` with a soft matching to the queries' clusters (`model=wdvsc`). It is transductive.

    The loss gains β times the cost of entropic transport between the predicted centres and the
    clusters' (Wan et al.).

    Parameters
    ----------
    beta : float or None
        β. None takes the best of `betas` on an inner task, or the first if `steps` is given.
    betas : tuple of float
        The values of β to choose from, the usual one first.
    epsilon : float
        ε, the weight of the plan's entropy.
    iterations : int
        The most iterations of Sinkhorn's algorithm in a step.
    **others
        `clustering`, `starts`, `components` and `filter` as in `zslab.CDVSc`, and those of
        `zslab.VCL`.

    Examples
    --------
    >>> import numpy as np
    >>> import zslab
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = zslab.WDVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _structure = Wasserstein

    betas: tuple[float, ...] = (0.04, 0.004)
    epsilon: float = 0.1
    iterations: int = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class _Baseline(AttributeEstimator):
    pca: int | None = USUAL_PCA
    centred: bool = True
    seen_penalty: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class ESZSL(_Baseline):
    """Romera-Paredes and Torr's bilinear model in closed form (`model=eszsl`).

    With rows X, one-hot labels Y and attributes A, a row x scores xᵀWa, where
    W = (XᵀX + γI)⁻¹ XᵀYA (AᵀA + λI)⁻¹.

    Parameters
    ----------
    gamma, lam : float or None
        γ and λ. None tunes it on an inner task.
    centred : bool
        Measure attributes from the seen classes' mean.
    seen_penalty : float or None
        What is taken off the scores of candidates that are in `y`. None tunes it.
    pca, random_state, device
        See `zslab.estimators.AttributeEstimator`, which also has the fitted attributes.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = ESZSL().fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = eszsl.ESZSL

    gamma: float | None = None
    lam: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class SAE(_Baseline):
    """Kodirov et al.'s semantic autoencoder (`model=sae`).

    With rows X and each row's attributes S, it minimises ‖X − SW‖² + λ‖XWᵀ − S‖².

    Parameters
    ----------
    lam : float or None
        λ. None tunes it on an inner task.
    direction : {"to_visual", "to_semantic"}
        Whether attributes are decoded into features, or features encoded as attributes.
    **others
        `centred`, `seen_penalty`, `pca`, `random_state` and `device`, as in `zslab.ESZSL`.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = SAE().fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.8
    True
    """

    _settings = sae.SAE

    lam: float | None = None
    direction: str = "to_visual"


@dataclass(eq=False, repr=False, kw_only=True)
class _Ranking(_Baseline):
    learning_rate: float | None = None
    epochs: int = 20
    batch_size: int = 128


@dataclass(eq=False, repr=False, kw_only=True)
class DeViSE(_Ranking):
    """Frome et al.'s bilinear model, on the sum of the wrong classes' hinges (`model=devise`).

    A row x scores xᵀWa. If its class is y, a wrong class c has the hinge
    max(0, 1 + xᵀWa_c − xᵀWa_y).

    Parameters
    ----------
    learning_rate : float or None
        SGD's first rate, which falls evenly to zero. None tunes it on an inner task.
    epochs, batch_size : int
        How long to train, and the most rows in a batch.
    **others
        `centred`, `seen_penalty`, `pca`, `random_state` and `device`, as in `zslab.ESZSL`.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = DeViSE(learning_rate=0.3, epochs=5).fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = ranking.DeViSE


@dataclass(eq=False, repr=False, kw_only=True)
class SJE(_Ranking):
    """Akata et al.'s structured joint embedding (`model=sje`).

    It is `zslab.DeViSE`, with the same parameters, on the largest hinge alone.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = SJE(learning_rate=1, epochs=5).fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = ranking.SJE


@dataclass(eq=False, repr=False, kw_only=True)
class ALE(_Ranking):
    """Akata et al.'s attribute label embedding (`model=ale`).

    It is `zslab.DeViSE`, with the same parameters, and with a row's r positive hinges each weighted
    by (1 + 1/2 + … + 1/r) / r.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = ALE(learning_rate=1, epochs=5).fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = ranking.ALE


@dataclass(eq=False, repr=False, kw_only=True)
class CADAVAE(_Baseline):
    """Schönfeld et al.'s aligned VAEs of features and of attributes (`model=cada_vae`).

    A softmax learns the candidates from samples of the shared latent space.
    `zslab.training.cada_vae.CadaVae` has the objective.

    Parameters
    ----------
    hidden, latent : int
        The width of each encoder's and decoder's hidden layer, and of the latent space.
    beta, gamma, delta : float
        The final weights of the KL divergence, the cross-reconstruction and the Wasserstein term.
    learning_rate : float
        Adam's.
    epochs, batch_size : int
        How long to train, and the most rows in a batch.
    **others
        `centred`, `seen_penalty`, `pca`, `random_state` and `device`, as in `zslab.ESZSL`.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = CADAVAE(hidden=64, latent=16, learning_rate=0.01)
    >>> model = model.fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = CadaVae

    pca: int | None = CadaVae.usual_pca
    hidden: int = 1536
    latent: int = 128
    beta: float = 0.25
    gamma: float = 2.4
    delta: float = 2.0
    learning_rate: float = 0.0003
    epochs: int = 10
    batch_size: int = 128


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
