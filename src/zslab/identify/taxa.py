"""Reads of each taxon in each sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, vstack

from zslab.data.formats.counts import Counts, Joined, join, read_counts
from zslab.identify.answers import LINEAGE, NOT_IN_QUERIES, Answer
from zslab.identify.queries import CountSource
from zslab.runtime.arrays import Array, chunks, texts
from zslab.runtime.errors import UserError, first_few, shortened

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = (*LINEAGE, "verdict")

_DENSE_CELLS = 1 << 20  # that are held at once, while rows are written


@dataclass(frozen=True)
class Abundances:
    """A table of counts, joined to the queries, with what did not join."""

    joined: Joined
    ignored: tuple[str, ...]

    @classmethod
    def read(
        cls, source: CountSource, ids: Sequence[str], reads: Sequence[str] | None = None
    ) -> Abundances:
        counts = read_counts(source, ids, reads)
        if not len(counts.samples):
            raise UserError("The table of counts has no samples. Give it a column for each.")
        if clashes := [sample for sample in counts.samples if sample in COLUMNS]:
            raise UserError(
                f"The counts have a sample named {clashes[0]}, as a column of the table of taxa "
                "is. Rename it, or delete it if it is no sample."
            )
        return cls(join(counts, ids), counts.ignored)

    @property
    def matched(self) -> Counts:
        return self.joined.matched

    def remarks(self) -> list[str]:
        """What the user should hear of the join."""
        extra, absent = self.joined.only_in_table, self.joined.only_in_queries
        total = self.matched.matrix.sum() + extra.matrix.sum()
        lines = [f"Reads counted: {as_count(total)}. Samples: {len(extra.samples):,}."]
        if len(extra.ids):
            lines.append(
                f"ASVs of the counts that are no query: {len(extra.ids):,} ({_some(extra.ids)}). "
                f"Their reads, {as_count(extra.matrix.sum())} in all, are {NOT_IN_QUERIES}."
            )
        if len(absent):
            lines.append(
                f"Queries that the counts lack: {len(absent):,} ({_some(absent)}). "
                "They count for no reads."
            )
        if self.ignored:
            lines.append(f"Not read as counts: {first_few(self.ignored)}.")
        return lines

    def unjoined(self) -> Iterator[tuple[str, str, float | None]]:
        """Each id that is on one side only, that side, and its reads."""
        extra = self.joined.only_in_table
        for name, reads in zip(extra.ids, extra.matrix.sum(axis=1).tolist(), strict=True):
            yield name, "counts", reads
        yield from ((name, "queries", None) for name in self.joined.only_in_queries)


@dataclass(frozen=True)
class TaxaTable:
    """A row for each distinct answer. Every read of the counts is in it once."""

    labels: list[tuple[str, ...]]  # each row's COLUMNS
    samples: Array
    matrix: csr_array  # (labels, samples)

    @classmethod
    def of(cls, answers: Sequence[Answer], abundances: Abundances) -> TaxaTable:
        matched, extra = abundances.matched, abundances.joined.only_in_table
        of_asv = [*map(_label, answers)]
        of_asv += [(*[""] * len(LINEAGE), NOT_IN_QUERIES)] * len(extra.ids)
        return cls._of(of_asv, matched.samples, vstack([matched.matrix, extra.matrix], "csr"))

    @classmethod
    def of_queries(cls, answers: Sequence[Answer]) -> TaxaTable:
        """One sample, in which each query counts once."""
        ones = csr_array(np.ones((len(answers), 1), np.int64))
        return cls._of([*map(_label, answers)], texts(["all queries"]), ones)

    @classmethod
    def _of(cls, of_asv: list[tuple[str, ...]], samples: Array, reads: csr_array) -> TaxaTable:
        # Relatives come together, and a blank rank comes after the names beside it.
        labels = sorted(set(of_asv), key=lambda label: [(not name, name) for name in label])
        row_of = {label: row for row, label in enumerate(labels)}
        return cls(labels, samples, summed(reads, [row_of[label] for label in of_asv], len(labels)))

    @property
    def header(self) -> tuple[str, ...]:
        return (*COLUMNS, *self.samples)

    def rows(self) -> Iterator[list[object]]:
        for rows in chunks(len(self.labels), _DENSE_CELLS // (len(self.samples) + 1) + 1):
            counts = self.matrix[rows].toarray().tolist()
            yield from ([*a, *b] for a, b in zip(self.labels[rows], counts, strict=True))

    def frame(self) -> DataFrame:
        import pandas as pd

        counts = pd.DataFrame(self.matrix.toarray(), columns=self.samples, copy=False)
        return pd.concat([pd.DataFrame(self.labels, columns=COLUMNS), counts], axis=1)


def summed(matrix: csr_array, groups: Sequence[int], count: int) -> csr_array:
    """(count, columns): the sum of the rows of each group. `groups` has each row's."""
    ones, rows = np.ones(len(groups), matrix.dtype), np.arange(len(groups))
    return csr_array((ones, (groups, rows)), (count, len(groups))) @ matrix


def as_count(reads: float) -> str:
    """With thousands separators, and decimals only if the table has fractions."""
    return f"{reads:,.2f}".removesuffix(".00")


def _label(answer: Answer) -> tuple[str, ...]:
    return (*answer.lineage, answer.verdict)


def _some(ids: Array) -> str:
    return first_few(map(shortened, ids), 3)
