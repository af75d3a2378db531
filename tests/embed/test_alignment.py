import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import mutated, other_strand, random_read
from zslab import UserError
from zslab.embed.barcodes import identity
from zslab.embed.barcodes.identity import References
from zslab.embed.barcodes.index import cluster_reads
from zslab.embed.barcodes.window import find_window
from zslab.runtime.arrays import texts

GENE = random_read(np.random.default_rng(0), 900)
MARKER = GENE[200:600]


def library(seed=0):
    random = np.random.default_rng(seed)
    return [mutated(random, MARKER, 0.08) for _ in range(40)]


WINDOW = find_window(texts(library()))


def aligned(read, window=WINDOW):
    return "".join("ACGT.-"[code] for code in window.align(texts([read])).sites[0])


@given(st.integers(0, 999), st.integers(0, 400), st.integers(500, 900), st.booleans())
def test_a_read_lands_on_its_own_sites(seed, start, end, reverse):
    gene = mutated(np.random.default_rng(seed), GENE, 0.1)
    expected = ("." * start + gene[start:end]).ljust(900, ".")[200:600]
    found = aligned(other_strand(gene[start:end]) if reverse else gene[start:end])
    # The aligner may shift a mismatched base or two at either end.
    assert sum(a != b for a, b in zip(found, expected, strict=True)) <= 4


@given(st.integers(40, 340), st.integers(1, 12), st.booleans())
def test_an_indel_moves_no_other_site(at, length, deletion):
    read = MARKER[:at] + (MARKER[at + length :] if deletion else "G" * length + MARKER[at:])
    found = aligned(read)
    assert all(a in (b, "-") for a, b in zip(found, MARKER, strict=True))
    assert found.count("-") == length * deletion
    assert WINDOW.align(texts([read])).frameshift[0] == bool(length % 3)


@given(
    st.lists(st.text("ACGTNRY-", max_size=60) | st.sampled_from(library()), min_size=1, max_size=5)
)
def test_neither_strand_nor_company_matters(pieces):
    read = "".join(pieces)
    together = WINDOW.align(texts([*pieces, GENE * 3, other_strand(read)])).sites[-1]
    assert list(together) == list(WINDOW.align(texts([read])).sites[0])


def test_ambiguity_codes_are_missing_and_spelling_does_not_matter():
    read = (MARKER[:100] + "RYN" + MARKER[103:]).lower().replace("t", "u")
    assert aligned("---" + read) == MARKER[:100] + "..." + MARKER[103:]


@pytest.mark.parametrize("junk", ["", "N" * 400, "A" * 400, "AT" * 200, GENE[620:]])
def test_what_is_not_the_marker_is_left_unplaced(junk):
    assert set(aligned(junk)) == {"."}


def test_the_window_is_the_stretch_that_a_ragged_library_shares():
    random = np.random.default_rng(1)
    reads = [
        read[random.integers(60) : 400 - random.integers(60)] for read in library(1)
    ] + library(2)[:15]
    reads += [mutated(random, GENE, 0.08) for _ in range(3)] + [
        random_read(random, 400),
        MARKER[:50] + MARKER[59:],
    ]
    reads[::3] = map(other_strand, reads[::3])
    assert aligned(MARKER, find_window(texts(reads))) == MARKER
    assert np.array_equal(find_window(texts(reads[::-1])).scores, find_window(texts(reads)).scores)


def test_a_library_with_no_bases_is_refused():
    with pytest.raises(UserError, match="known bases"):
        find_window(texts(["NNNN", "ACGT"]))


@given(st.integers(0, 99), st.integers(1, 140))
def test_the_comparison_counts_as_a_loop_does(seed, length):
    first, second = np.random.default_rng(seed).integers(6, size=(2, 4, length), dtype=np.uint8)
    pairs = [
        [(a, b) for a, b in zip(x, y, strict=True) if max(a, b) < 4]
        for x, y in zip(first, second, strict=True)
    ]
    shared, mismatches = [len(p) for p in pairs], [sum(a != b for a, b in p) for p in pairs]
    [(matches, overlap)] = References(second).compare(first)
    assert (list(np.diag(overlap - matches)), list(np.diag(overlap))) == (mismatches, shared)


@pytest.mark.parametrize("length", [1023, 1024, 2047, 2048, 5000])
@pytest.mark.parametrize("count", [1, 6, 7])
def test_two_queries_share_a_row_exactly_even_at_the_largest_counts(length, count, monkeypatch):
    monkeypatch.setattr(identity, "_CACHED_PAIRS", 28)
    random = np.random.default_rng(length)
    reads = np.tile(random.integers(4, size=length, dtype=np.uint8), (7, 1))
    reads[2, 0], reads[4], reads[5, ::3] = 3 - reads[2, 0], 3 - reads[4], 4
    shared = (reads[:count, None] < 4) & (reads < 4)
    matches, overlap = np.concatenate([*References(reads).compare(reads[:count])], axis=1)
    assert (overlap == shared.sum(axis=2)).all()
    assert (matches == (shared & (reads[:count, None] == reads)).sum(axis=2)).all()


def test_clusters_hold_the_reads_near_one_leader():
    random = np.random.default_rng(0)
    reads = [mutated(random, read, 0.005) for read in library()[:3] * 2]
    labels = cluster_reads(reads, 0.02)
    assert list(labels[:3]) == list(labels[3:6])
    assert len(set(labels)) == 3
