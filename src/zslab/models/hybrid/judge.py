"""From evidence to probabilities, with weights that a library's own episodes have tuned."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zslab.data.library import FAMILY, GENUS, ORDER
from zslab.models.hybrid import choice, questions
from zslab.models.hybrid.episodes import KNOWN, NEW_GENUS, NEW_SPECIES, Episodes
from zslab.models.hybrid.questions import Question
from zslab.models.hybrid.reference import Evidence
from zslab.models.hybrid.units import Units
from zslab.runtime.arrays import Floats, Mask

NOVEL_SHARE = 0.4  # of queries, unless the user says otherwise
NEW_GENERA = 0.25  # of the novel ones

_CAUTION = 1.25  # a wrong name costs more than a missed one, short of an exact match
_LEAST_CASES = 15  # distinct units on each side of a question, to tune it
_REACH = {"genus": 0.09, "family": 0.13, "order": 0.18}


@dataclass(frozen=True)
class Posterior:
    known: Floats  # (queries,) that the query is of a unit of the library
    of_units: Floats  # (queries, UNITS) which, if it is
    known_genus: Floats  # (queries,) that its genus is in the library, if it is not
    of_genera: Floats  # (queries, GROUPS) which, if so
    of_groups: Floats  # likewise, among the groups that name no genus too
    family: Floats  # (queries,) that the likeliest group's is right, if its genus is new
    order: Floats

    def case_for_known(self, evidence: Evidence) -> Floats:
        """Above a half, the query is told its likeliest unit.

        That unit must be likelier than novelty: among close sisters, being of some known species
        is not enough.
        """
        is_exact = (evidence.mismatches[:, 0] == 0) & (evidence.shared[:, 0] > 0)
        claim = self.known * self.of_units.max(axis=1) / np.where(is_exact, 1, _CAUTION)
        return claim / (claim + 1 - self.known)


@dataclass(frozen=True)
class Judge:
    weights: dict[str, dict[str, float]]  # of the questions that could be tuned
    furthest: float  # from the library that a tuning query was; no family or order is told beyond

    def __call__(self, evidence: Evidence, units: Units, novel_share: float) -> Posterior:
        def ask(name: str, question: Question) -> Floats:
            weights = question.weights(self.weights.get(name))
            return choice.probabilities(question.features, question.allowed, weights)

        even = _deliberate(evidence, units, ask)
        trusted = evidence.distance[:, 0] <= self.furthest
        return Posterior(
            _at_prior(even.known, 1 - novel_share),
            _shared(even.of_units, evidence),
            _at_prior(even.known_genus, 1 - NEW_GENERA),
            even.of_genera,
            even.of_groups,
            even.family * trusted,
            even.order * trusted,
        )


def tune_judge(episodes: Episodes | None, units: Units) -> Judge:
    if episodes is None:
        return Judge({}, 1.0)
    evidence, kind, truth = episodes.evidence, episodes.kind, episodes.unit
    weights: dict[str, dict[str, float]] = {}
    likeliest = np.empty(len(kind), int)

    def cases(name: str) -> tuple[Mask, Floats]:
        """The right option, and how much each episode counts."""
        if name == "unit":
            return evidence.unit == truth[:, None], 1.0 * (kind == KNOWN)
        if name == "group":
            return evidence.group == units.group[truth, None], 1.0 * (kind == NEW_SPECIES)
        if name == "known":
            return _sides(kind == KNOWN), _balanced(
                kind, [0.5, 0.5 - NEW_GENERA / 2, NEW_GENERA / 2]
            )
        if name == "genus":
            return _sides(kind == NEW_SPECIES), _balanced(kind, [0, 0.5, 0.5])
        rank = FAMILY if name == "family" else ORDER
        own, told = units.taxa[truth, rank], units.group_taxa[likeliest, rank]
        return _sides(own == told), 1.0 * ((kind == NEW_GENUS) & (own >= 0) & (told >= 0))

    def learn(name: str, question: Question) -> Floats:
        chosen, importance = cases(name)
        rows = (importance > 0) & chosen.any(axis=1)
        sides = chosen.T if chosen.shape[1] == 2 else [rows]
        if min(len(np.unique(truth[rows & side])) for side in sides) >= _LEAST_CASES:
            # Episodes of one unit are far from independent.
            worth = min(1, 3 * len(np.unique(truth[rows])) / rows.sum())
            importance = importance[rows] * worth / importance[rows].mean()
            fitted = choice.fit(
                question.features[rows],
                question.allowed[rows],
                chosen[rows],
                importance,
                question.weights(),
            )
            weights[name] = dict(zip(question.prior, fitted.tolist(), strict=True))
        p = choice.probabilities(
            question.features, question.allowed, question.weights(weights.get(name))
        )
        if name == "group":
            likeliest[:] = evidence.group[np.arange(len(p)), p.argmax(axis=1)]
        return p

    _deliberate(evidence, units, learn)
    distances = evidence.distance[(kind == NEW_GENUS) & (evidence.coverage > 0.5), 0]
    is_tuned = "family" in weights or "order" in weights
    return Judge(
        weights, float(np.quantile(distances, 0.99)) if is_tuned and len(distances) else 1.0
    )


def _deliberate(
    evidence: Evidence, units: Units, ask: Callable[[str, Question], Floats]
) -> Posterior:
    """Put the questions in turn. `known` and `known_genus` assume even odds."""
    of_units = ask("unit", questions.which_unit(evidence))
    known = ask("known", questions.is_known(evidence, of_units))[:, 0]
    of_groups = ask("group", questions.which_group(evidence))
    taxa = units.group_taxa
    of_genera = of_groups * (taxa[evidence.group, GENUS] >= 0)
    of_genera /= np.maximum(of_genera.sum(axis=1, keepdims=True), 1e-300)
    among = {"genus": of_genera, "family": of_groups, "order": of_groups}
    taxon = {"genus": np.arange(len(taxa)), "family": taxa[:, FAMILY], "order": taxa[:, ORDER]}
    genus, family, order = (
        ask(rank, questions.is_near(evidence, among[rank], taxon[rank], reach))[:, 0]
        for rank, reach in _REACH.items()
    )
    return Posterior(known, of_units, genus, of_genera, of_groups, family, order)


def tied(evidence: Evidence) -> Mask:
    """(queries, UNITS): the units that the query's sites cannot tell from its nearest."""
    e = evidence
    equal = (e.mismatches == e.mismatches[:, :1]) & (2 * e.shared >= e.shared[:, :1])
    return equal & (e.unit >= 0) & np.where(e.shared > 0, True, e.distance == e.distance[:, :1])


def _shared(of_units: Floats, evidence: Evidence) -> Floats:
    """Units with the query's very barcode share their probability, by how often each has it."""
    same = tied(evidence) & (evidence.mismatches == 0)
    claims = np.sqrt(evidence.copies) * same
    pooled = (of_units * same).sum(axis=1, keepdims=True)
    return np.where(
        same, pooled * claims / np.maximum(claims.sum(axis=1, keepdims=True), 1), of_units
    )


def _at_prior(even: Floats, share: float) -> Floats:
    even = np.clip(even, 1e-9, 1 - 1e-9)
    return even * share / (even * share + (1 - even) * (1 - share))


def _sides(yes: Mask) -> Mask:
    return np.column_stack([yes, ~yes])


def _balanced(kind: np.ndarray, shares: list[float]) -> Floats:
    return (np.array(shares) / np.maximum(np.bincount(kind, minlength=3), 1))[kind]
