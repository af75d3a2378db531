"""The questions that make up an answer, each as features with the weights to start from.

Every feature is also multiplied by log coverage, so that short reads get weights of their own.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zslab.models.hybrid.reference import USUAL_SPREAD, Evidence
from zslab.runtime.arrays import Array, Floats, Indices, Mask

# Each feature by the name under which its weight is saved, and that weight before any tuning.
Terms = dict[str, tuple[Array | float, float]]


@dataclass(frozen=True)
class Question:
    features: Floats  # (queries, options, f)
    allowed: Mask  # (queries, options)
    prior: dict[str, float]  # the f features' names and default weights

    def weights(self, tuned: Mapping[str, float] | None = None) -> Floats:
        """(f,): the tuned weights, or else the defaults."""
        return np.array([(tuned or self.prior)[name] for name in self.prior], float)


def which_unit(evidence: Evidence) -> Question:
    e, sites = evidence, _has_sites(evidence)
    density = np.arcsinh(10 * (e.density - e.density.max(axis=1, keepdims=True)))
    terms: Terms = {
        "distance": (np.log(e.distance), -3 * sites),
        "gap": (100 * np.minimum(e.distance - e.distance[:, :1], 0.2), -sites),
        "copies": (np.log(e.copies), 0.5),
        "specimens": (np.log(e.specimens), 0),
        "density": (density, 5 * (1 - sites)),
    }
    return _choice(terms, e.unit >= 0, evidence)


def which_group(evidence: Evidence) -> Question:
    """If the query is a new species of a known genus."""
    e, sites = evidence, _has_sites(evidence)
    density, best, mixed, crowding = np.moveaxis(e.group_scores, 2, 0)
    terms: Terms = {
        "density": (np.arcsinh(10 * density), 0.2 + 5 * (1 - sites)),
        "best_species": (50 * best, 0.5),
        "mixture": (50 * mixed, 0.5),
        "crowding": (50 * crowding, 0),
        "distance": (np.log(e.group_distance + 0.01), -3 * sites),
        "size": (np.log(e.group_size), 0),
    }
    return _choice(terms, e.group >= 0, evidence)


def is_known(evidence: Evidence, of_units: Floats) -> Question:
    """Whether the query is of one of the library's units. Untuned, a barcode is within 2%."""
    e, sites = evidence, _has_sites(evidence)
    best = of_units.argmax(axis=1)
    near = np.log(_of(e.distance, best) / 0.02)
    rival = np.minimum(
        np.where(np.arange(of_units.shape[1]) == best[:, None], 1, e.distance).min(axis=1), 0.2
    )
    spread = np.log(_of(e.spread, best) / USUAL_SPREAD)
    terms: Terms = {
        "bias": (1.0, 0),
        "distance": (near, -2 * sites),
        **{f"past_knot_{knot + 3}": (np.maximum(near - knot, 0), 0) for knot in (-2, -1, 0)},
        "exact": ((_of(e.mismatches, best) == 0) * sites, 0),
        "rival": (np.log(rival / 0.08), 0),
        "close_rival": (np.minimum(np.log(rival / 0.02), 0), 0),
        "spread": (spread, 0),
        "specimens": (np.log(_of(e.specimens, best)) * np.tanh(near + 1.5), 0),
        "density": (np.arcsinh(5 * _of(e.density, best)), 4 * (1 - sites)),
    }
    return _yes_or_no(terms, evidence)


def is_near(
    evidence: Evidence, of_groups: Floats, taxon_of_group: Indices, reach: float
) -> Question:
    """Whether a query that is not known belongs to the likeliest group's genus, family or order.

    Untuned, a barcode does within `reach` of it.
    """
    e, sites = evidence, _has_sites(evidence)
    best = of_groups.argmax(axis=1)
    taxon = taxon_of_group[e.group]
    inside = (taxon == _of(taxon, best)[:, None]) & (e.group >= 0)
    scores = e.group_scores / np.maximum(e.coverage, 1e-3)[:, None, None]
    outside = scores[..., 1].max(axis=1, where=~inside & (e.group >= 0), initial=-1)
    lead = _of(scores[..., 1], best) - np.maximum(outside, scores[..., 1].min(axis=1))
    share = np.clip((of_groups * inside).sum(axis=1), 1e-4, 1 - 1e-4)
    far = np.log(_of(e.group_distance, best) / reach)
    terms: Terms = {
        "bias": (1.0, 0),
        "distance": (far, -5 * sites),
        "beyond_reach": (np.maximum(far, 0), 0),
        "share": (np.log(share / (1 - share)) / 3, 0),
        "lead": (np.arcsinh(20 * lead), 0),
        "best_species": (10 * _of(scores[..., 1] - scores[..., 3], best), 0),
        "mixture": (10 * _of(scores[..., 2] - scores[..., 3], best), 0),
        "size": (np.log(_of(e.group_size, best)), 0),
        "density": (np.arcsinh(5 * e.density.max(axis=1, where=e.unit >= 0, initial=-10)), 0),
    }
    return _yes_or_no(terms, evidence)


def _has_sites(evidence: Evidence) -> float:
    return float(evidence.group_scores[..., 1:].any() or evidence.shared.any())


def _of(table: Array, column: Indices) -> Array:
    return table[np.arange(len(column)), column]


def _choice(terms: Terms, allowed: Mask, evidence: Evidence) -> Question:
    features = np.stack(
        [np.broadcast_to(feature, allowed.shape) for feature, _ in terms.values()], 2, dtype=float
    )
    shortness = np.log(np.maximum(evidence.coverage, 1e-3))[:, None, None]
    prior = {name: weight for name, (_, weight) in terms.items()}
    prior |= {f"{name}_by_coverage": 0.0 for name in terms}
    return Question(np.concatenate([features, features * shortness], axis=2), allowed, prior)


def _yes_or_no(terms: Terms, evidence: Evidence) -> Question:
    """Option 0 is yes."""
    options: Terms = {
        name: (np.reshape(feature, (-1, 1)) * [1, 0], weight)
        for name, (feature, weight) in terms.items()
    }
    return _choice(options, np.ones((len(evidence.coverage), 2), bool), evidence)
