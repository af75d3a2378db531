"""The features of each question that the calibrator answers, with their weights before any tuning.

Untuned, a read is of a species within 2% of it, and of a higher taxon within that rank's reach.
Vectors go by BZSL's densities. A feature's name is that of its weights in a saved model.
"""

import numpy as np

from zslab.data.library import GENUS
from zslab.models.hybrid.conditional_logit import FeatureSet
from zslab.models.hybrid.evidence import Candidates, Evidence, at
from zslab.runtime.arrays import Array, Floats

_SPECIES_REACH = 0.02
_REACH = (0.12, 0.15, 0.18, 0.2, 0.22, 0.24)  # from genus to kingdom

Terms = dict[str, tuple[Array | float, float]]


def which_species(evidence: Evidence, reads: bool) -> FeatureSet:
    """If the query is of one of the library's species."""
    n, lanes = evidence.neighbours, evidence.species_lanes
    distance, similarity, overlap = (at(x, lanes) for x in (n.distance, n.similarity, n.overlap))
    density = evidence.species_density - evidence.species_density[:, :1]
    rare = at(n.rare_matches - n.rare_differences, lanes)
    terms: Terms = {
        "distance": (np.log(distance), -3 * reads),
        "distance_behind": (100 * np.minimum(distance - distance[:, :1], 0.2), -reads),
        "core_distance": (np.log(at(n.core_distance, lanes)), 0),
        "second_distance": (np.log(at(n.second_distance, lanes) / distance), 0),
        "transversions": (np.log(at(n.transversions, lanes) / distance), 0),
        "slips": (np.log(at(n.slips, lanes) / at(n.gaps, lanes)), 0),
        "rare_behind": (np.arcsinh(100 * _shortfall(rare)), 0),
        "similarity_behind": (np.arcsinh(50 * (similarity[:, :1] - similarity)), 0),
        "overlap": (np.log((overlap + 1) / (overlap.max(axis=1, keepdims=True) + 1)), 0),
        "exact": (at(n.is_exact, lanes), 10 * (not reads)),
        "copies": (np.log(at(evidence.copies, lanes)), 0.5),
        "specimens": (np.log(at(evidence.specimens, lanes)), 0),
        "density": (np.arcsinh(10 * density), 5 * (not reads)),
    }
    return FeatureSet(terms, lanes >= 0)


def is_known(evidence: Evidence, of_species: Floats, reads: bool) -> FeatureSet:
    """Whether the query is of one of the library's species."""
    n, lanes, best = evidence.neighbours, evidence.species_lanes, of_species.argmax(axis=1)
    lane, is_rival = at(lanes, best), (lanes >= 0) & (np.arange(lanes.shape[1]) != best[:, None])
    rivals = np.minimum(np.sort(np.where(is_rival, at(n.distance, lanes), 1), axis=1), 0.3)
    distance = at(n.distance, lane)
    near = np.log(distance / _SPECIES_REACH)
    # Primers may favour a rival, so the lead is also taken without the ends.
    in_core = np.where(is_rival, at(n.core_distance, lanes), 0.3).min(axis=1)
    lead = np.maximum(rivals[:, 0] - distance, in_core - at(n.core_distance, lane))

    def relative(rates: Floats) -> Floats:
        return np.log(at(rates, lane) / distance)

    terms: Terms = {
        "bias": (1.0, 0),
        "distance": (near, -3 * reads),
        "beyond_reach": (np.maximum(near, 0), 0),
        "core_distance": (relative(n.core_distance), -1.5 * reads),
        "inner_distance": (relative(n.inner_distance), 0),
        "substitutions": (relative(n.substitutions), -1.5 * reads),
        "gaps": (np.log(at(n.gaps, lane) / 0.002), 0),
        "slips": (np.log(at(n.slips, lane) / at(n.gaps, lane)), 0),
        "transversions": (relative(n.transversions), 0),
        "private": (relative(n.private), 0),
        "rare_matches": (np.log(at(n.rare_matches, lane)), 0),
        "rare_differences": (relative(n.rare_differences), 0),
        "second_distance": (relative(n.second_distance), 0),
        "dissimilarity": (np.log(1.005 - at(n.similarity, lane)), 0),
        "exact": (at(n.is_exact, lane), 0),
        "equal": (at(n.is_equal, lane), 0),
        "rival": (np.log(rivals[:, 0] / 0.08), 0),
        "lead": (np.log(np.maximum(lead, 0) + 0.003), 0),
        "third_rival": (np.log(rivals[:, 2] / 0.1), 0),
        "share": (np.log(np.maximum(at(of_species, best), 1e-3)), 0),
        "copies": (np.log(at(evidence.copies, lane)), 0),
        "specimens": (np.log(at(evidence.specimens, lane)), 0),
        "genus_size": (np.log(at(evidence.genus_size, lane)), 0),
        "lone_species": (at(evidence.genus_size, lane) == 1, 0),
        "density": (np.arcsinh(5 * at(evidence.species_density, best)), 4 * (not reads)),
        **_of_the_read(evidence),
    }
    return _yes_or_no(terms, lanes[:, 0] >= 0)


def which_taxon(
    evidence: Evidence, candidates: Candidates, rank: int, below: Floats, reads: bool
) -> FeatureSet:
    """If the query's species is new, and its taxon of this rank is among the candidates.

    `below` is each candidate's share of the probability at the rank below.
    """
    n, lane = evidence.neighbours, candidates.lane
    distance, top = at(n.distance, lane), n.similarity.max(axis=1, keepdims=True)
    is_found, vote = n.otu >= 0, candidates.highest(n.vote, 0)
    similarity = candidates.highest(n.similarity, 0)
    rare = candidates.highest(n.rare_matches - n.rare_differences, -9)
    rare_matches = np.log(candidates.highest(n.rare_matches, 0) + 0.01)
    transversions = np.log(0.005 - candidates.highest(-n.transversions, -1))

    def votes(temperature: float) -> Floats:
        ballots = np.exp((n.similarity - top) / temperature) * is_found
        return np.log(
            candidates.total(ballots) / (ballots.sum(axis=1, keepdims=True) + 1e-9) + 1e-3
        )

    terms: Terms = {
        "distance": (np.log(distance + 0.01), -3 * reads),
        "distance_behind": (np.arcsinh(50 * (distance - distance[:, :1])), 0),
        "similarity_behind": (np.arcsinh(25 * (top - similarity)), 0),
        "vote_behind": (np.arcsinh(20 * _shortfall(vote)), 0),
        "rare_behind": (np.arcsinh(20 * _shortfall(rare)), 0),
        "rare_matches_behind": (_shortfall(rare_matches), 0),
        "transversions_behind": (_shortfall(-transversions), 0),
        "sharp_votes": (votes(0.02), 0.5 * reads),
        "broad_votes": (votes(0.1), 0),
        "neighbours": (np.log(candidates.total(is_found) + 1), 0),
        "similarity": (top, 0),
        "length": (np.log(n.span[:, None] / 300 + 0.01), 0),
    }
    if rank != GENUS:
        return FeatureSet(terms | {"below": (np.log(below + 1e-3), 0.5)}, lane >= 0)
    density, best, mixed, crowding = np.moveaxis(_behind(evidence.genus_scores, lane >= 0), 2, 0)
    shortness = np.log(np.maximum(evidence.coverage, 0.05))[:, None]
    terms |= {
        "size": (np.log(at(evidence.genus_size, lane)), 0),
        "density": (np.arcsinh(10 * density), 0.2 + 5 * (not reads)),
        "best_species": (50 * best, 0.5),
        "mixture": (50 * mixed, 0.5),
        "crowding": (50 * crowding, 0),
        "density_if_short": (np.arcsinh(10 * density) * shortness, 0),
        "mixture_if_short": (50 * mixed * shortness, 0),
    }
    return FeatureSet(terms, lane >= 0)


def is_right(
    evidence: Evidence,
    candidates: Candidates,
    rank: int,
    shares: Floats,
    below: Floats,
    reads: bool,
) -> FeatureSet:
    """Whether a query of a new species belongs to the likeliest candidate of this rank.

    `below` is the probability that the likeliest taxon of the rank below is right.
    """
    n, best = evidence.neighbours, shares.argmax(axis=1)
    lane, is_own = at(candidates.lane, best), candidates.slot == best[:, None]
    distance, similarity = at(n.distance, lane), at(n.similarity, lane)
    is_other = ~is_own & (n.otu >= 0)
    rival = np.where(
        is_other.any(axis=1), (n.similarity * is_other).max(axis=1), n.similarity.min(axis=1)
    )
    far = np.log(distance / _REACH[rank - GENUS])
    scores = evidence.genus_scores / np.maximum(evidence.coverage, 0.05)[:, None, None]
    genus = best if rank == GENUS else scores[..., 1].argmax(axis=1)
    _, of_best, mixed, crowding = at(scores, genus).T
    terms: Terms = {
        "bias": (1.0, 0),
        "distance": (far, -5 * reads),
        "beyond_reach": (np.maximum(far, 0), 0),
        "core_distance": (np.log(at(n.core_distance, lane) / distance), 0),
        "gaps": (np.log(at(n.gaps, lane) / 0.002), 0),
        "private": (np.log(at(n.private, lane) / distance), 0),
        "transversions": (np.log(at(n.transversions, lane) / distance), 0),
        "rare_matches": (np.log(at(n.rare_matches, lane)), 0),
        "rare_differences": (np.log(at(n.rare_differences, lane) / distance), 0),
        "similarity": (similarity, 0),
        "vote": (at(n.vote, lane), 0),
        "lead": (np.arcsinh(25 * (similarity - rival)), 0),
        "tenth": (np.arcsinh(10 * (similarity - n.similarity[:, 9])), 0),
        "share": (_logit(at(shares, best)) / 3, 0),
        "neighbours": (np.log(is_own.sum(axis=1) + 1), 0),
        "near_neighbours": (is_own[:, :5].mean(axis=1), 0),
        "genus_size": (np.log(at(evidence.genus_size, lane)), 0),
        "best_species": (10 * of_best, 0),
        "mixture": (10 * mixed, 0),
        "crowding": (10 * crowding, 0),
        "density": (np.arcsinh(5 * evidence.species_density.max(axis=1)), 0),
        "below": (_logit(below) / 3, 0),
        **_of_the_read(evidence),
    }
    return _yes_or_no(terms, lane >= 0)


def _of_the_read(evidence: Evidence) -> Terms:
    n = evidence.neighbours
    return {
        "length": (np.log(n.span / 300 + 0.01), 0),
        "aligned_share": (np.minimum(n.span / np.maximum(n.length, 1), 1), 0),
    }


def _shortfall(values: Floats) -> Floats:
    return values.max(axis=1, keepdims=True) - values


def _behind(scores: Floats, allowed: Array) -> Floats:
    """Each score less the query's highest, so that it does not grow with the read."""
    highest = scores.max(axis=1, keepdims=True, where=allowed[..., None], initial=-1e3)
    return np.where(allowed[..., None], scores - highest, 0)


def _logit(p: Floats) -> Floats:
    p = np.clip(p, 1e-4, 1 - 1e-4)
    return np.log(p / (1 - p))


def _yes_or_no(terms: Terms, allowed: Array) -> FeatureSet:
    columns = {name: (np.reshape(x, (-1, 1)), weight) for name, (x, weight) in terms.items()}
    return FeatureSet(dict(columns), allowed[:, None])
