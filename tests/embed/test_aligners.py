"""The compiled aligners and the index, against Gotoh's recurrences and a search of every pair."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.Align import PairwiseAligner
from hypothesis import given
from hypothesis import strategies as st

from tests.support import mutated, other_strand, random_read, with_indels
from zslab.embed.barcodes import pairwise, profile
from zslab.embed.barcodes.bases import Reads, encode
from zslab.embed.barcodes.index import Hiding, ReadIndex
from zslab.embed.barcodes.window import find_window
from zslab.runtime.arrays import texts

NEVER = -(10**6)
# Biopython charges its opening score for a gap's first base.
LOCAL = PairwiseAligner(
    mode="local",
    match_score=pairwise.MATCH,
    mismatch_score=pairwise.MISMATCH,
    open_gap_score=-pairwise.GAP_OPEN - pairwise.GAP_EXTEND,
    extend_gap_score=-pairwise.GAP_EXTEND,
)


def best_score(read, reference):
    return max(LOCAL.score(read, strand) for strand in (reference, other_strand(reference)))


def align(read, references):
    """Each field of the read's alignments, with a value for each reference."""
    reads, library = Reads.of([read]), Reads.of(references)
    lanes = np.arange(pairwise.LANES)[None]
    lanes = np.where(lanes < len(references), lanes, -1)
    pairs, _ = pairwise.align_all(reads.bases, reads.starts, library.bases, library.starts, lanes)
    return dict(zip(pairwise.PAIR_FIELDS, pairs[0, : len(references)].T.tolist(), strict=True))


@pytest.mark.parametrize("length", [50, 150, 650, 1300])
def test_every_lane_scores_as_smith_waterman_does(length):
    random = np.random.default_rng(length)
    gene = random_read(random, length + 100)
    read, references = gene[50:-50], []
    for lane in range(pairwise.LANES):
        relative = with_indels(random, mutated(random, gene, lane / 250), lane % 4, longest=4)
        relative = relative[random.integers(60) : len(relative) - random.integers(60)]
        references.append(other_strand(relative) if lane % 3 else relative)
    assert align(read, references)["score"] == [best_score(read, each) for each in references]


@given(st.integers(0, 10**6), st.integers(40, 700), st.integers(1, pairwise.LANES))
def test_the_counts_explain_the_score_which_is_smith_waterman_s(seed, length, count):
    random = np.random.default_rng(seed)
    flank, core, other_flank = (random_read(random, size) for size in (20, length, 20))
    cores = (mutated(random, core, random.uniform(0, 0.1)) for _ in range(count))
    # Equal flanks keep every alignment whole, so that nothing is clipped.
    references = [flank + with_indels(random, own, length // 150, 3) + other_flank for own in cores]
    read = flank + core + other_flank
    found = {name: np.array(values) for name, values in align(read, references).items()}
    assert list(found["score"]) == [best_score(read, each) for each in references]
    gaps = pairwise.GAP_OPEN * found["gaps"] + pairwise.GAP_EXTEND * found["gap_bases"]
    counted = pairwise.MATCH * found["matches"] + pairwise.MISMATCH * found["substitutions"] - gaps
    # A match beside a gap in the read is counted as that gap.
    assert set((found["score"] - counted) / pairwise.MATCH) <= set(range(length // 150 + 2))


@given(st.text("ACGTN", max_size=90), st.lists(st.text("ACGTN", max_size=90), max_size=4))
def test_no_alignment_of_any_text_beats_smith_waterman(read, references):
    found = align(read, [*references, read])
    # Where an N met a match instead, the score could only be higher.
    ceilings = [
        best_score(read, each) + 4 * (read + each).count("N") if read and each else 0
        for each in (*references, read)
    ]
    assert all(score <= most for score, most in zip(found["score"], ceilings, strict=True))
    assert max(np.add(found["matches"], found["substitutions"])) <= len(read)


def test_the_score_of_a_very_long_read_stops_at_the_ceiling():
    read = random_read(np.random.default_rng(0), 20_000)
    found = align(read, [read])
    assert found["score"] == [2**15 - 1]
    assert found["matches"][0] >= 2**14 and found["substitutions"] == [0]


def test_transversions_and_slips_are_told_from_other_differences():
    random = np.random.default_rng(0)
    left, middle, right = (random_read(random, 60) for _ in range(3))
    read = f"{left}A{middle}CGGGGT{right}"
    found = align(
        read,
        [
            f"{left}G{middle}CGGGGT{right}",
            f"{left}T{middle}CGGGT{right}",
            f"{left}C{middle}CGGGGGGT{right}",
            f"{left}A{middle}CGGAGGT{right}",
        ],
    )
    assert (found["substitutions"], found["transversions"]) == ([1, 1, 1, 0], [0, 1, 1, 0])
    assert (found["gaps"], found["slips"]) == ([0, 1, 1, 1], [0, 1, 1, 0])


def test_an_alignment_s_differences_are_counted():
    random = np.random.default_rng(0)
    read = random_read(random, 400)
    changed = read[:50] + mutated(random, read[50:150], 0.05) + read[150:]
    found = align(
        read,
        [
            changed,
            read[:200] + read[230:],
            changed[:200] + "ACGTACG" + changed[200:300] + changed[302:],
            read[:100] + "NRY" + read[103:],
            read[120:],
        ],
    )
    # Where the read has a gap, its next base is counted as that gap and not as a match.
    assert found["matches"] == [395, 370, 393 - 1, 397, 280]
    assert found["substitutions"] == [5, 0, 5, 0, 0]
    assert (found["gaps"], found["gap_bases"]) == ([0, 1, 2, 0, 0], [0, 30, 9, 0, 0])


def gotoh(scores, read, opening, extension):
    """The best score where overhangs are free, and leaving an end off costs one gap."""
    rows, sites = len(read), scores.shape[1]
    best = np.zeros((rows + 1, sites + 1), int)
    inserted, deleted = np.full((2, *best.shape), NEVER)
    for i in range(1, rows + 1):
        for j in range(1, sites + 1):
            inserted[i, j] = max(best[i - 1, j] - opening, inserted[i - 1, j] - extension)
            deleted[i, j] = max(best[i, j - 1] - opening, deleted[i, j - 1] - extension)
            matched = best[i - 1, j - 1] + scores[read[i - 1], j - 1]
            best[i, j] = max(matched, inserted[i, j], deleted[i, j], -opening)
    return max(best[-1].max(), best[:, -1].max(), best.max() - opening)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", [np.int16, np.int32])
def test_a_read_is_placed_on_a_profile_as_gotoh_places_it(seed, kind):
    random, opening, extension = np.random.default_rng(seed), 20, 2
    gene = random_read(random, 100)
    marker = np.array(["ACGT".index(base) for base in gene[15:85]])
    scores = random.integers(-9, -2, (5, len(marker))).astype(kind)
    scores[marker, np.arange(len(marker))], scores[4] = random.integers(4, 9, len(marker)), 0
    text = with_indels(random, mutated(random, gene, 0.08), seed % 4, longest=5)
    text = text[random.integers(30) : len(text) - random.integers(30)]
    read = np.array([*map("ACGT".index, text)], np.uint8)

    sites, score, *_ = profile.place(scores, read, opening, extension)
    # The score that is reported leaves out the price of each end that was left off.
    assert score - gotoh(scores, read, opening, extension) in (0, opening, 2 * opening)
    unplaced = iter(read)
    assert all(base in unplaced for base in sites[sites < 4])
    assert (sites == marker).sum() > 0.8 * (sites < 4).sum() > 30


@given(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from([2, 10, 80]))
def test_the_band_that_seeds_give_holds_the_best_placement(seed, indels, longest):
    random = np.random.default_rng(seed)
    gene = random_read(random, 900)
    window = find_window(texts(mutated(random, gene[100:800], 0.03) for _ in range(8)))
    text = with_indels(random, mutated(random, gene, 0.04), indels, longest)
    read = text[random.integers(250) : len(text) - random.integers(250)]
    unbanded = max(
        map(window.place, map(encode, (read, other_strand(read)))), key=lambda p: p.score
    )
    # A read whose score hardly falls is laid without gaps, so a few bases at its ends may differ.
    assert np.count_nonzero(window.align(texts([read])).sites[0] != unbanded.sites) <= 20


@pytest.fixture(scope="module")
def library():
    """Two references of each of 300 OTUs in 60 genera: more OTUs than a shortlist holds."""
    random = np.random.default_rng(0)
    root = random_read(random, 150)
    genera = [with_indels(random, mutated(random, root, 0.1), 1) for _ in range(60)]
    species = [mutated(random, genus, 0.03) for genus in genera for _ in range(5)]
    references = [mutated(random, read, 0.015) for read in species for _ in range(2)]
    taxa = np.column_stack([np.arange(300), np.arange(300) // 5])
    return references, ReadIndex.of(Reads.of(references), np.arange(600) // 2, taxa)


@given(st.integers(0, 599), st.floats(0, 0.05), st.booleans())
def test_the_index_finds_the_reference_that_a_search_of_them_all_finds(library, row, rate, turn):
    (references, index), random = library, np.random.default_rng(row)
    query = mutated(random, references[row], rate)
    [nearest] = index.search(Reads.of([other_strand(query) if turn else query])).reference[:, 0]
    differences = [
        sum(a != b for a, b in zip(query, reference, strict=False)) for reference in references
    ]
    assert differences[nearest] == min(differences)


@given(st.lists(st.text("ACGTN-", max_size=40), max_size=3), st.integers(0, 599))
def test_a_read_s_neighbours_depend_on_no_other_read(library, others, row):
    references, index = library
    read = mutated(np.random.default_rng(row), references[row], 0.04)
    alone = index.search(Reads.of([read]))
    together = index.search(Reads.of([*others, references[0] * 3, read]))
    for name, values in vars(alone).items():
        assert np.array_equal(values[0], vars(together)[name][-1]), name


def test_votes_are_alike_whether_a_read_s_own_otu_is_hidden_or_absent(library):
    references, index = library
    read = Reads.of(references[:1])
    hiding = replace(Hiding.nothing(600, 1), references=np.arange(600) < 2)
    without = ReadIndex.of(Reads.of(references[2:]), np.arange(598) // 2, index.taxa[1:])
    hidden, absent = index.search(read, hiding), without.search(read)
    assert hidden.otu[0, 0] == absent.otu[0, 0] + 1
    assert hidden.vote[0, 0] == pytest.approx(absent.vote[0, 0], rel=0.1)


def test_what_is_hidden_from_a_query_is_not_its_neighbour(library):
    references, index = library
    taxa, own = np.array([[-1, -1], [-1, -1], [0, 0], [1, 0]]), np.array([-1, 0, -1, -1])
    found = index.search(Reads.of(references[:1] * 4), Hiding(np.zeros(600, bool), taxa, own))
    assert list(found.reference[:2, 0]) == [0, 1]
    assert list(found.is_equal.any(axis=1)) == [True, False, False, False]
    assert found.otu[2, 0] in range(1, 5) and 0 not in found.otu[2]
    assert found.otu[3, 0] >= 5 and not set(found.otu[3]) & set(range(5))
