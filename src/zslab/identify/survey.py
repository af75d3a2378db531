"""The answers to a set of queries, with their reads in each sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from zslab.identify.answering import Answerer, NovelShare
from zslab.identify.answers import Answer
from zslab.identify.grouping import Grouping
from zslab.identify.queries import CountSource, Queries, named_reads, query_files, sequence_table
from zslab.identify.repeats import RepeatedIds
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.parallel import progress

if TYPE_CHECKING:
    from pandas import DataFrame

    from zslab.identify.taxa import Abundances, TaxaTable


class Surveying:
    """Iterates once over the answers, and notes what the user should hear of them.

    Without counts, nothing is held. With them, reads are held and the counts are joined first, so
    that a mistake in either is told before any query is answered.
    """

    def __init__(
        self,
        model: Answerer,
        queries: Queries,
        counts: CountSource | None,
        novel_share: NovelShare,
        min_confidence: float,
        grouping: Grouping | None = None,
    ) -> None:
        self.repeats = RepeatedIds()
        self._source = first_few(query_files(queries)) or "The input"
        self._counts, self._grouping, self._is_estimated = counts, grouping, novel_share == "auto"
        self._abundances: Abundances | None = None
        if counts is not None and model.has_reads and (queries := list(named_reads(queries))):
            self._abundances = _read_abundances(counts, *zip(*queries, strict=True))
        self.answering, self._answers = model.stream(queries, novel_share, min_confidence)

    def __iter__(self) -> Iterator[Answer]:
        for answer, item in progress(self._answers, "identifying"):
            self.repeats.add(str(answer.id))
            if self._grouping:
                self._grouping.add(answer, item)
            yield answer
        if not self.answering.verdicts.total():
            raise UserError(f"{self._source} has no queries.")

    def remarks(self) -> list[str]:
        """What there is to say once all are answered."""
        lines = self.answering.remarks(self._is_estimated)
        if repeats := self.repeats.describe():
            lines.append(f"{repeats} Each has an answer of its own, in order.")
        return lines + (self._abundances.remarks() if self._abundances else [])

    def survey(self) -> Survey:
        """Answer every query, and hold the answers."""
        rows = list(self)
        if self._counts is not None and self._abundances is None:  # of features or images
            self._abundances = _read_abundances(self._counts, [answer.id for answer in rows])
        return Survey(rows, self._abundances, self.remarks())


@dataclass(frozen=True, repr=False)
class Survey:
    """Answers and taxa per sample, as `Identifier.survey` returns them.

    Attributes
    ----------
    answers : DataFrame
        A row for each query, in order, with the columns of ANSWERS.tsv.
    taxa : DataFrame
        A row for each distinct answer: its ranks from kingdom to species, its verdict, and its
        reads in each sample. ASVs that are no query have the verdict "not_in_queries".
    unjoined : DataFrame
        The ids on one side only: `id`, `only_in` ("counts" or "queries") and `reads`.
    remarks : list of str
        What the command line would say, such as which columns were not read as counts.
    """

    rows: list[Answer]
    abundances: Abundances | None
    remarks: list[str]

    UNJOINED = ("id", "only_in", "reads")

    @cached_property
    def answers(self) -> DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows, columns=Answer._fields)

    @cached_property
    def taxa(self) -> DataFrame:
        return self.table.frame()

    @cached_property
    def unjoined(self) -> DataFrame:
        import pandas as pd

        return pd.DataFrame(self._counted().unjoined(), columns=self.UNJOINED)

    @cached_property
    def table(self) -> TaxaTable:
        """The taxa per sample as a sparse matrix."""
        from zslab.identify.taxa import TaxaTable

        return TaxaTable.of(self.rows, self._counted())

    def __repr__(self) -> str:
        return "\n".join([f"A survey of {len(self.rows):,} queries.", *self.remarks])

    def _counted(self) -> Abundances:
        if self.abundances is None:
            raise UserError("This survey has no samples. Give `survey` a table of counts.")
        return self.abundances


def own_counts(model: Answerer, queries: Queries) -> Path | None:
    """The file of queries, if it is also a table of counts."""
    return sequence_table(queries) if model.has_reads else None


def _read_abundances(
    counts: CountSource, ids: Sequence[str], reads: Sequence[str] | None = None
) -> Abundances:
    from zslab.identify.taxa import Abundances  # SciPy's sparse arrays are slow to import.

    return Abundances.read(counts, ids, reads)
