"""From evidence to a probability at every rank, with weights tuned on the library's own episodes.

With K the event that the query's species is in the library, a taxon t of any rank has

    P(t) = P(K) · Σ P(species | K), over t's species  +  P(not K) · P(t | not K).

Only P(K) depends on the share of queries that are expected to be new.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zslab.data.library import GENUS, KINGDOM, RANKS, SPECIES
from zslab.models.hybrid import features
from zslab.models.hybrid.conditional_logit import FeatureSet, Logit, fit_logit
from zslab.models.hybrid.episodes import KNOWN, NOVEL_KINDS, Episodes
from zslab.models.hybrid.evidence import (
    GENUS_CANDIDATES,
    HIGHER_CANDIDATES,
    Candidates,
    Evidence,
    at,
)
from zslab.runtime.arrays import Floats, Indices, Mask

NOVEL_SHARE = 0.4  # of queries, unless the user says otherwise
# A species that is less likely than not must be this many times as likely as a new one, to be
# preferred to it. That weighs the two kinds of error alike, at the usual share.
_CAUTION = (1 - NOVEL_SHARE) / NOVEL_SHARE

_LEAST_CASES = 15  # distinct OTUs on each side of a question, to tune it
_CASES_PER_OTU = 4  # what an OTU's episodes are worth together, since they are far from independent
_CASES_PER_TAXON = 25  # likewise: five orders show little of what a sixth will be like
_USUAL_FURTHEST = 0.3
_NOISY_READ = 0.08  # a divergence that sequencing errors alone may give
_EASILY_NEW = 0.3
# Where a marker often confuses known and new species, and tuning can ask about few specimens as
# known, even the surest calls fail: at this rate times the shares of errors and of lone specimens.
_LAPSE = 0.4

# Answers a question, given its name, its features, and the taxon that each option stands for.
Ask = Callable[[str, int, FeatureSet, Indices], Floats]


@dataclass(frozen=True)
class Conditionals:
    """The answers to the questions, none of which depends on the share of new queries."""

    known: Floats  # (queries,) P(K), if half of all queries were new
    candidates: list[Candidates]  # per rank
    shares: list[Floats]  # per rank, (queries, slots): P(species | K), and above it P(t | not K)


@dataclass(frozen=True)
class Posterior:
    known: Floats  # (queries,) P(K)
    candidates: list[Candidates]  # per rank
    probabilities: list[Floats]  # per rank, (queries, slots)
    if_new: Floats  # (queries, slots) P(genus | not K)
    slots: Indices  # (queries, ranks) the likeliest lineage, or −1 where it has no name
    confidence: Floats  # (queries, ranks) its probability, which never rises with depth

    @property
    def bar(self) -> Floats:
        """The probability that a species must pass, to be preferred to a new one."""
        return np.minimum(_CAUTION * (1 - self.known), 0.5)

    @property
    def likeliest_species(self) -> Indices:
        """The slot of the single likeliest species, or −1 where a new one is likelier."""
        p = self.probabilities[SPECIES]
        return np.where(p.max(axis=1) > self.bar, p.argmax(axis=1), -1)


@dataclass(frozen=True)
class Calibrator:
    logits: dict[str, Logit]  # of the questions that could be tuned
    furthest: float  # the distance beyond which hardly any held-out genus lay
    furthest_known: float = 1.0  # the divergence beyond which no read is of a known species
    lapse: float = 0.0  # the share of queries that seem surely known, and are new

    def conditionals(self, evidence: Evidence, taxa: Indices, reads: bool) -> Conditionals:
        def ask(name: str, rank: int, question: FeatureSet, options: Indices) -> Floats:
            return self.logits.get(name, Logit()).probabilities(question)

        found = _deliberate(evidence, taxa, reads, ask)
        # No episode shows what lies beyond the library, so there every name fades.
        trust = _fading(reads * evidence.neighbours.distance[:, :1] / self.furthest)
        known = found.known * _fading(reads * _divergence(evidence) / self.furthest_known)
        shares = [found.shares[SPECIES], *(p * trust for p in found.shares[GENUS:])]
        return Conditionals((1 - self.lapse) * known, found.candidates, shares)


def _fading(share_of_limit: Floats) -> Floats:
    """1 up to the limit, and then falling by a factor of 20 with each tenth of it."""
    return np.exp(-np.clip(30 * (share_of_limit - 1), 0, 30))


def _divergence(evidence: Evidence) -> Floats:
    """From the nearest reference, leaving out either nanopore's indels or Sanger's poor ends."""
    n = evidence.neighbours
    return np.minimum(n.substitutions[:, 0], n.inner_distance[:, 0])


def posterior(
    found: Conditionals, evidence: Evidence, taxa: Indices, novel_share: float
) -> Posterior:
    known = at_share(found.known, novel_share)[:, None]
    candidates, lanes = found.candidates, found.candidates[SPECIES].lane
    of_species = known * found.shares[SPECIES]
    probabilities: list[Floats] = [of_species]
    mass: Floats = of_species
    mass_lanes = lanes
    for rank in range(GENUS, len(RANKS)):
        alone = candidates[rank].total(of_species, lanes) + (1 - known) * found.shares[rank]
        # The ranks are judged apart, so a taxon is raised to the sum of those within it.
        probabilities.append(
            np.minimum(np.maximum(alone, candidates[rank].total(mass, mass_lanes)), 1)
        )
        if taxa[:, rank].max() >= 0:
            mass, mass_lanes = probabilities[-1], candidates[rank].lane

    lineage = np.full((len(known), len(RANKS)), -1)
    slots, confidence = lineage.copy(), np.zeros(lineage.shape)
    for rank in reversed(range(len(RANKS))):
        own = taxa[at(evidence.neighbours.otu, candidates[rank].lane)]  # (queries, slots, ranks)
        agrees = ((own == lineage[:, None]) | (own < 0) | (lineage[:, None] < 0)).all(axis=2)
        p = np.where(agrees & (candidates[rank].lane >= 0), probabilities[rank], -1)
        is_named = p.max(axis=1) >= 0
        slots[:, rank] = np.where(is_named, p.argmax(axis=1), -1)
        lineage[:, rank] = np.where(is_named, at(candidates[rank].taxon, slots[:, rank]), -1)
        # A taxon that has no family, say, is not held down by the confidence in another's.
        is_unrelated = (at(own, slots[:, rank]) < 0) & (confidence < p.max(axis=1, keepdims=True))
        slots[is_unrelated], lineage[is_unrelated], confidence[is_unrelated] = -1, -1, 0
        above = slice(rank + 1, None)
        ceiling = confidence[:, above].min(axis=1, where=slots[:, above] >= 0, initial=1)
        confidence[:, rank] = np.clip(p.max(axis=1), 0, ceiling)
    return Posterior(known[:, 0], candidates, probabilities, found.shares[GENUS], slots, confidence)


def at_share(even: Floats, novel_share: float) -> Floats:
    """P(K) at this share of new queries, from P(K) at even odds."""
    known = even * (1 - novel_share)
    return known / (known + (1 - even) * novel_share)


def estimate_novel_share(even: Floats, counts: Floats) -> float:
    """The share of new queries of the highest likelihood, by EM (Saerens et al. 2002).

    `counts` says how many queries have each P(K) at even odds. Two of each kind are added.
    """
    share = NOVEL_SHARE
    for _ in range(200):
        share = float((counts @ (1 - at_share(even, share)) + 2) / (counts.sum() + 4))
    return share


def tune_calibrator(
    episodes: Episodes | None, taxa: Indices, reads: bool, most_rank: int = KINGDOM
) -> Calibrator:
    """Questions about ranks above `most_rank` keep their defaults."""
    if episodes is None:
        return Calibrator({}, _USUAL_FURTHEST)
    kind, truth, logits = episodes.kind, taxa[episodes.otu], {}
    of_kinds = np.array([1, *NOVEL_KINDS]) / np.maximum(
        np.bincount(kind + 1, episodes.weight, len(RANKS) + 1), 1e-9
    )
    weight = episodes.weight * of_kinds[kind + 1]
    is_novel = kind != KNOWN
    weight[is_novel] /= weight[is_novel].sum() or 1
    # A new species of a known genus is the one that passes for known, so the others count less.
    of_known = np.where(kind > SPECIES, _EASILY_NEW, 1) * weight
    of_known[is_novel] /= of_known[is_novel].sum() or 1

    def learn(name: str, rank: int, question: FeatureSet, options: Indices) -> Floats:
        chosen = (options == truth[:, rank, None]) & (truth[:, rank, None] >= 0)
        if name == "known":
            chosen, rows = ~is_novel[:, None], truth[:, SPECIES] >= 0
        else:
            rows = (is_novel != (rank == SPECIES)) & (truth[:, rank] >= 0)
        is_yes_or_no, rows = chosen.shape[1] == 1, rows & question.allowed[:, 0]
        rows &= is_yes_or_no | chosen.any(axis=1)
        sides = [chosen[:, 0], ~chosen[:, 0]] if is_yes_or_no else [question.allowed[:, 1]]
        if (
            rank <= most_rank
            and (otus := min(_otus(episodes, rows & side) for side in sides)) >= _LEAST_CASES
        ):
            worth = min(rows.sum(), _CASES_PER_OTU * otus)
            if is_yes_or_no and rank > GENUS:
                worth = min(worth, _CASES_PER_TAXON * len(np.unique(truth[rows, rank])))
            weights = (of_known if name == "known" else weight) * rows
            weights *= worth / weights.sum()
            logits[name] = fit_logit(
                question, chosen, weights, 16 if is_yes_or_no else 8 * (rank <= GENUS)
            )
        return logits.get(name, Logit()).probabilities(question)

    known = _deliberate(episodes.evidence, taxa, reads, learn).known
    error = np.average((known < 0.5) != is_novel, weights=of_known) if "known" in logits else 0
    distances = episodes.evidence.neighbours.distance[(kind == GENUS) & episodes.is_whole, 0]
    is_measured = len(distances) >= _LEAST_CASES
    furthest = float(np.quantile(distances, 0.99)) if is_measured else _USUAL_FURTHEST
    within = _divergence(episodes.evidence)[~is_novel]
    of_known_species = (
        min(2 * float(np.quantile(within, 0.98)), furthest) if len(within) else furthest
    )
    return Calibrator(
        logits, furthest, max(of_known_species, _NOISY_READ), float(_LAPSE * error * episodes.lone)
    )


def _otus(episodes: Episodes, rows: Mask) -> int:
    return len(np.unique(episodes.otu[rows]))


def _deliberate(evidence: Evidence, taxa: Indices, reads: bool, ask: Ask) -> Conditionals:
    """Put the questions in turn, from the species upwards."""
    otu, lanes = evidence.neighbours.otu, evidence.species_lanes
    candidates = [Candidates.of(otu, taxa[:, SPECIES], lanes.shape[1])]
    options = candidates[SPECIES].taxon
    of_species = ask("which_species", SPECIES, features.which_species(evidence, reads), options)
    known = ask("known", SPECIES, features.is_known(evidence, of_species, reads), options[:, :1])
    shares, below, below_lanes, right = [of_species], of_species, lanes, np.full(len(otu), 0.5)
    for rank in range(GENUS, len(RANKS)):
        own = Candidates.of(
            otu, taxa[:, rank], GENUS_CANDIDATES if rank == GENUS else HIGHER_CANDIDATES
        )
        candidates.append(own)
        if taxa[:, rank].max() < 0:
            shares.append(np.zeros(own.taxon.shape))
            continue
        question = features.which_taxon(evidence, own, rank, own.total(below, below_lanes), reads)
        among = ask(f"which_{RANKS[rank]}", rank, question, own.taxon)
        question = features.is_right(evidence, own, rank, among, right, reads)
        best = at(own.taxon, among.argmax(axis=1))[:, None]
        right = ask(f"right_{RANKS[rank]}", rank, question, best)[:, 0]
        # The other candidates keep their odds against the likeliest, as far as there is room.
        top = among.max(axis=1, keepdims=True)
        others = np.minimum(
            right[:, None] / np.maximum(top, 1e-9), (1 - right[:, None]) / np.maximum(1 - top, 1e-9)
        )
        shares.append(
            np.where(
                among == top,
                right[:, None] / (among == top).sum(axis=1, keepdims=True),
                among * others,
            )
        )
        below, below_lanes = among, own.lane
    return Conditionals(known[:, 0], candidates, shares)
