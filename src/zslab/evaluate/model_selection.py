"""The open-set protocol and its metric, as a splitter and a scorer for scikit-learn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, check_random_state

from zslab.data.dataset import Classes, Dataset
from zslab.data.labels import as_labels, encode_labels
from zslab.data.protocols import OpenSet
from zslab.evaluate.accuracy import harmonic, mean_per_class
from zslab.runtime.arrays import Indices
from zslab.runtime.errors import UserError, first_few


class OpenSetSplit(BaseCrossValidator):
    """A cross-validator that holds out whole species, and some specimens of all the others.

    Each split is an independent draw of `zslab.data.protocols.OpenSet`. A third of the species of
    each genus, rounded down, go wholly to the test rows; where no genus has 3 species, one of each
    pair does. So does a share of every other species' specimens. Every genus keeps a species to
    train on. As with `ShuffleSplit`, the test rows of different splits may overlap.

    `y` is each row's species, and `groups` is its genus. Under metadata routing, `groups` is
    requested by default.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    query_share : float in (0, 1), default=0.2
        The share of each seen species' specimens that is tested: at least one, and never all.
    random_state : int, RandomState or None, default=0
        With an integer, split i is that of `protocol=open_set` with the seed `random_state + i`.
        Otherwise the first seed is drawn anew at each call of `split`.

    Examples
    --------
    >>> import numpy as np
    >>> from zslab.evaluate.model_selection import OpenSetSplit
    >>> species = np.repeat(np.arange(6), 5)
    >>> genus = species // 3
    >>> X = np.zeros((30, 2))
    >>> for train, test in OpenSetSplit(n_splits=2).split(X, species, groups=genus):
    ...     print(len(train), len(test), len(set(species[test]) - set(species[train])))
    16 14 2
    16 14 2
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        query_share: float = OpenSet.model_fields["query_share"].default,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 1:
            raise UserError(f"n_splits={n_splits}: must be a whole number, 1 or more.")
        self.n_splits = n_splits
        self.query_share = query_share
        self.random_state = random_state

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training rows and the test rows of each split."""
        if y is None or groups is None:
            raise UserError(
                "OpenSetSplit needs each row's species and genus: pass y, and groups=genus."
            )
        check_consistent_length(X, y)
        labels, classes = encode_labels(y, groups, "groups")
        dataset = Dataset(np.arange(len(labels)), labels, classes, views={})
        if isinstance(self.random_state, int | np.integer):
            first = int(self.random_state)
        else:
            first = check_random_state(self.random_state).randint(2**31 - 1)
        for seed in range(first, first + self.n_splits):
            cut = OpenSet.checked({"seed": seed, "query_share": self.query_share}).cut(dataset)
            yield cut.train, cut.queries

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits. The arguments are ignored."""
        return self.n_splits


def open_set_scorer(y: ArrayLike, genus: ArrayLike) -> Callable[[Any, ArrayLike, ArrayLike], float]:
    """Make a scorer of H, the harmonic mean of seen and unseen accuracy, for `scoring=`.

    H = 2·seen·unseen / (seen + unseen). A row is *seen* if its species is among the estimator's
    `classes_`. It is right if that species is predicted, and seen accuracy is averaged over
    species. Any other row is right if its genus is predicted, and unseen accuracy is averaged over
    genera. H runs from 0 to 1 like scikit-learn's scores; a run's `harmonic` is 100 times it.

    The scorer is made from the whole dataset's labels because scikit-learn gives a scorer only the
    test rows' `y`, and the estimator cannot know the genus of a species that it never saw.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Species. Every species that will be scored must occur.
    genus : array-like of shape (n_samples,)
        The genus of each.

    Returns
    -------
    scorer : callable
        `scorer(estimator, X, y)` is H on those rows, which must have seen and unseen species.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.model_selection import GridSearchCV
    >>> from zslab import BZSL
    >>> from zslab.evaluate.model_selection import OpenSetSplit, open_set_scorer
    >>> random = np.random.default_rng(0)
    >>> species = np.repeat(np.arange(24), 10)
    >>> genus = species // 4
    >>> X = random.normal(0, 9, (6, 8))[genus] + random.normal(0, 3, (24, 8))[species]
    >>> X += random.normal(size=X.shape)
    >>> search = GridSearchCV(
    ...     BZSL(),
    ...     {"kappa1": [100, 0.1]},
    ...     cv=OpenSetSplit(),
    ...     scoring=open_set_scorer(species, genus),
    ... )
    >>> search.fit(X, species, genus=genus, groups=genus).best_params_
    {'kappa1': 0.1}
    """
    return _HarmonicScorer(encode_labels(y, genus)[1])


@dataclass(frozen=True, eq=False, repr=False)
class _HarmonicScorer:
    classes: Classes

    def __repr__(self) -> str:
        return f"open_set_scorer({len(self.classes)} species)"

    def __call__(self, estimator: Any, X: ArrayLike, y: ArrayLike) -> float:
        classes = self.classes
        assert classes.genus is not None and classes.genera is not None
        _check_genera(estimator)
        index = {name: i for i, name in enumerate(classes.names.tolist())}
        species = as_labels(y, "y").ravel().tolist()
        if unknown := [name for name in dict.fromkeys(species) if name not in index]:
            raise UserError(
                f"open_set_scorer was not given the genus of {first_few(unknown)}. "
                "Make it from the labels of all rows."
            )
        trained = {name: index.get(name, -1) for name in estimator.classes_.tolist()}
        is_seen = np.array([name in trained for name in species])
        if is_seen.all() or not is_seen.any():
            raise UserError(
                "H needs test rows of both seen and unseen species. Use cv=OpenSetSplit()."
            )
        labels = np.array([index[name] for name in species])
        truth = np.where(is_seen, labels, classes.new_species(classes.genus[labels]))

        # A genus may be predicted in either spelling, but a trained species' label is that species.
        answers: dict[Any, int] = {}
        for genera in (classes.genera.tolist(), classes.answer_names()[len(classes) :]):
            answers |= {name: answer for answer, name in enumerate(genera, len(classes))}
        answers |= trained
        right = truth == [answers.get(name, -1) for name in estimator.predict(X).tolist()]
        seen, unseen = (mean_per_class(truth[rows], right[rows]) for rows in (is_seen, ~is_seen))
        return harmonic(seen, unseen) / 100


def _check_genera(estimator: Any) -> None:
    """Without genera H is 0 under every setting, and a search would return its first."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    if hasattr(estimator, "genera_") and not len(estimator.genera_):
        raise UserError(
            "The estimator was fitted without genera, so it can call no species new. "
            "Pass genus= to fit, as well as groups=."
        )
