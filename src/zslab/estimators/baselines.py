"""The estimators of the field's baselines."""

from dataclasses import dataclass

from zslab.estimators.base import AttributeEstimator
from zslab.models.bilinear import eszsl, sae
from zslab.models.bilinear.base import USUAL_PCA
from zslab.training import ranking
from zslab.training.cada_vae import CadaVae

_SAE, _RANKING, _CADA_VAE = sae.SAE(), ranking.DeViSE(), CadaVae()


@dataclass(eq=False, repr=False, kw_only=True)
class _Baseline(AttributeEstimator):
    pca: int | None = USUAL_PCA
    centred: bool = _SAE.centred
    seen_penalty: float | None = _SAE.seen_penalty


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
    >>> import numpy as np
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
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = SAE().fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.8
    True
    """

    _settings = sae.SAE

    lam: float | None = _SAE.lam
    direction: str = _SAE.direction


@dataclass(eq=False, repr=False, kw_only=True)
class _Ranking(_Baseline):
    learning_rate: float | None = _RANKING.learning_rate
    dropout: float = _RANKING.dropout
    epochs: int = _RANKING.epochs
    batch_size: int = _RANKING.batch_size


@dataclass(eq=False, repr=False, kw_only=True)
class DeViSE(_Ranking):
    """Frome et al.'s bilinear model, on the sum of the wrong classes' hinges (`model=devise`).

    A row x scores xᵀWa. If its class is y, a wrong class c has the hinge
    max(0, 1 + xᵀWa_c − xᵀWa_y).

    Parameters
    ----------
    learning_rate : float or None
        SGD's first rate, which falls evenly to zero. None tunes it on an inner task.
    dropout : float in [0, 1)
        The share of the attributes that each training row ignores.
    epochs, batch_size : int
        How long to train, and the most rows in a batch.
    **others
        `centred`, `seen_penalty`, `pca`, `random_state` and `device`, as in `zslab.ESZSL`.

    Examples
    --------
    >>> import numpy as np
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
    >>> import numpy as np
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
    by (1 + 1/2 + … + 1/r) / r. Its `dropout` is 0.5 by default, where the paper has none.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> A, y = random.normal(size=(30, 5)), np.arange(30).repeat(20)
    >>> X = (A @ random.normal(size=(5, 16)))[y] + random.normal(0, 0.3, (600, 16))
    >>> model = ALE(learning_rate=1, epochs=5).fit(X[y < 25], y[y < 25], attributes=A)
    >>> model.score(X[y >= 25], y[y >= 25]) > 0.7
    True
    """

    _settings = ranking.ALE

    dropout: float = ranking.ALE().dropout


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
    >>> import numpy as np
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
    hidden: int = _CADA_VAE.hidden
    latent: int = _CADA_VAE.latent
    beta: float = _CADA_VAE.beta
    gamma: float = _CADA_VAE.gamma
    delta: float = _CADA_VAE.delta
    learning_rate: float = _CADA_VAE.learning_rate
    epochs: int = _CADA_VAE.epochs
    batch_size: int = _CADA_VAE.batch_size
