"""The estimators of the VCL family, and DEM."""

from dataclasses import dataclass
from typing import Any, ClassVar

from zslab.estimators.base import AttributeEstimator
from zslab.models.centres.structure import Chamfer, Matching, Structure, Wasserstein
from zslab.training.centres import CentreModel

_VCL = CentreModel()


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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = VCL(steps=50).fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _settings = CentreModel

    whiten: float | None = _VCL.whiten
    centred: bool = _VCL.centred
    noise: float = _VCL.noise
    hidden: int = _VCL.hidden
    rectified: bool = _VCL.rectified
    learning_rate: float = _VCL.learning_rate
    weight_decay: float = _VCL.weight_decay
    decay_from: int | None = _VCL.decay_from
    steps: int | None = _VCL.steps
    most_steps: int = _VCL.most_steps
    patience: int = _VCL.patience
    seen_penalty: float | None = _VCL.seen_penalty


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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = DEM(steps=50).fit(X[seen], y[seen], attributes=A)
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    image_batch: int = 100


@dataclass(eq=False, repr=False, kw_only=True)
class _WithStructure(VCL):
    _structure: ClassVar[type[Structure]]

    beta: float | None = None
    clustering: str = _VCL.clustering.method
    starts: int = _VCL.clustering.starts
    components: int | None = _VCL.clustering.components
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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = CDVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = BMVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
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
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> seen = y < 25
    >>> model = WDVSc(steps=50).fit(X[seen], y[seen], attributes=A, queries=X[~seen])
    >>> model.score(X[~seen], y[~seen]) > 0.8
    True
    """

    _structure = Wasserstein

    betas: tuple[float, ...] = (0.04, 0.004)
    epsilon: float = 0.1
    iterations: int = Wasserstein().iterations
