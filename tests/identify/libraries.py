"""Simulated libraries, whose true names are known."""

from collections import namedtuple
from itertools import product
from string import ascii_lowercase

import zslab
from tests.support import mutated, random_read, with_indels, write

Record = namedtuple("Record", "order family genus species sequence")

STOPS = ("TAA", "TAG")
CODONS = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in STOPS]
# The share of sites that change on the branch to an order, family, genus, species and specimen.
BRANCHES = (0.07, 0.05, 0.045, 0.025, 0.003)


def coding_gene(random, codons):
    return "".join(random.choice(CODONS, codons))


def like_coi(random, gene, share):
    """Substitutions, mostly at third positions, that make no stop codon."""
    bases = list(gene)
    for _ in range(random.binomial(len(gene), share * 4 / 3)):
        start = 3 * random.integers(len(gene) // 3)
        codon = bases[start : start + 3]
        codon[(0, 0, 1, 2, 2, 2, 2, 2, 2, 2)[random.integers(10)]] = "ACGT"[random.integers(4)]
        if "".join(codon) not in STOPS:
            bases[start : start + 3] = codon
    return "".join(bases)


def like_its(random, read, share):
    """Substitutions and indels. Orders have nothing in common."""
    if share == BRANCHES[0]:
        return random_read(random, random.integers(len(read) // 2, 3 * len(read) // 2))
    return with_indels(random, mutated(random, read, share), round(share * len(read) / 6), 6)


def evolved(random, root, change, shape):
    """`shape` is the number of orders, of families in each, and so on down to specimens."""
    reads = {"": root}
    for count, share in zip(shape, BRANCHES, strict=True):
        reads = {
            path + letter: change(random, read, share)
            for path, read in reads.items()
            for letter in ascii_lowercase[:count]
        }
    return [
        Record(f"O{p[0]}ptera", f"F{p[:2]}idae", f"G{p[:3]}us", f"G{p[:3]}us s{p[3]}us", read)
        for p, read in reads.items()
    ]


def written(records, folder):
    """A record's id is r and its number."""
    rows = ("\t".join((f"r{number}", *record)) for number, record in enumerate(records))
    return write(folder / "library.tsv", "\n".join(["\t".join(("id", *Record._fields)), *rows]))


def fitted(records, folder):
    return zslab.fit(written(records, folder))
