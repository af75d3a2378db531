"""The estimators that place each class without training: ridge, transport and BZSL."""

from dataclasses import dataclass

from zslab.estimators.base import AttributeEstimator
from zslab.models.bayesian.model import Bayesian
from zslab.models.centres import ridge, transport

_RIDGE, _TRANSPORT, _BAYESIAN = ridge.Ridge(), transport.Transport(), Bayesian()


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

    direction: str = _RIDGE.direction
    strength: float | None = _RIDGE.strength
    whiten: float | None = _RIDGE.whiten
    centred: bool = _RIDGE.centred
    seen_penalty: float | None = _RIDGE.seen_penalty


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
    >>> import numpy as np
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
    whiten: float | None = _TRANSPORT.whiten
    ridge: float | None = _TRANSPORT.ridge
    rounds: int = _TRANSPORT.rounds
    balance: float | None = _TRANSPORT.balance
    temperature: float | None = _TRANSPORT.temperature
    prior_images: float | None = _TRANSPORT.prior_images
    step: float | None = _TRANSPORT.step
    seen_penalty: float | None = _TRANSPORT.seen_penalty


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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = AttributeBZSL().fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.6
    True
    """

    _settings = Bayesian

    pca: int | None = Bayesian.usual_pca
    kappa0: float = _BAYESIAN.kappa0
    kappa1: float = _BAYESIAN.kappa1
    m: float | str = _BAYESIAN.m
    s: float = _BAYESIAN.s
    shrinkage: float = _BAYESIAN.shrinkage
    neighbours: int = _BAYESIAN.neighbours
    precision: str = _BAYESIAN.precision
    seen_penalty: float | None = _BAYESIAN.seen_penalty
