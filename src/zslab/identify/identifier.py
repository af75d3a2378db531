"""A fitted library, which names queries."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np

from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import MISSING
from zslab.embed.images import ImageEncoder
from zslab.identify import folder
from zslab.identify.answers import VERDICTS, Answer, phrase
from zslab.identify.coding import has_stop
from zslab.identify.grouping import Grouping
from zslab.identify.queries import BATCH_READS, Queries, read_batches, read_images, read_vectors
from zslab.identify.report import REPORTS, Report
from zslab.models.hybrid.model import Fitted
from zslab.runtime.arrays import Array, Floats, chunks, texts
from zslab.runtime.errors import UserError
from zslab.runtime.files import check_table_target, write_table
from zslab.runtime.parallel import cores, progress, thread_map

_LEAST_SITES = 60


def least_sites(window: Window) -> int:
    """With fewer, a read is too short to say."""
    return min(_LEAST_SITES, len(window) * 3 // 4)


@dataclass(frozen=True)
class Identifier:
    """A fitted reference library, as `zslab.fit` and `zslab.load` return it.

    Attributes
    ----------
    report : Report
        What was fitted and what was set aside, and the accuracy to expect. Print it.
    """

    reader: Window | ImageEncoder | None  # of barcodes, of images, or of ready features
    width: int  # of what the reader gives
    fitted: Fitted
    ids: Array  # of the library's records
    names: tuple[Array, ...]  # of its taxa
    frame: int | None  # if the marker codes for a protein
    gap: float
    report: Report

    def save(self, path: str | PathLike[str]) -> None:
        """Save to a new or empty folder, or over a model. `zslab.load` opens it."""
        folder.save(Path(path), self, REPORTS, self.report.write)

    def identify(self, queries: Queries, novel_share: float | None = None) -> list[Answer]:
        """An `Answer` for each query, in order.

        Parameters
        ----------
        queries : path, sequence, mapping or DataFrame
            A file; reads, alone or with their ids; or, as the library was, features or images.
        novel_share : float, optional
            The share of the queries that are expected to be new. By default it is as fitted.
        """
        return [answer for answer, _ in self._answers(queries, novel_share)]

    def identify_to(
        self,
        queries: Queries,
        output: str | PathLike[str],
        novel_share: float | None = None,
        groups: str | PathLike[str] | None = None,
    ) -> dict[str, int]:
        """Stream the answers into a table, and count each verdict.

        `groups` names a second table, of putative species among the new-species reads.
        """
        if groups and not isinstance(self.reader, Window):
            raise UserError("Only barcodes can be grouped into putative species.")
        files = [
            Path(f).resolve() for f in (queries, output, groups) if isinstance(f, str | PathLike)
        ]
        if len(set(files)) < len(files):
            raise UserError("The queries, the answers and the groups must be different files.")
        if groups:
            check_table_target(Path(groups), Grouping.HEADER)
        counts, grouping = Counter(dict.fromkeys(VERDICTS, 0)), Grouping(self.gap)

        def rows() -> Iterator[Answer]:
            for answer, item in progress(self._answers(queries, novel_share), "identifying"):
                counts[answer.verdict] += 1
                if groups:
                    grouping.add(answer, item)
                yield answer
            if not counts.total():
                raise UserError(f"{queries} has no queries.")

        write_table(Path(output), Answer._fields, rows())
        if groups:
            grouping.write(Path(groups))
        return dict(counts)

    def _answers(
        self, queries: Queries, novel_share: float | None
    ) -> Iterator[tuple[Answer, Array]]:
        share = self.report.novel_share if novel_share is None else novel_share
        if not 0 < share < 1:
            raise UserError(f"The novel share must lie between 0 and 1, such as 0.4, not {share}.")
        if isinstance(self.reader, Window):
            window, batches = self.reader, read_batches(queries)
            # A batch to each core, so that one's bookkeeping overlaps another's arithmetic.
            while several := list(islice(batches, 2 * cores())):
                for answers in thread_map(lambda b: [*self._of_reads(window, *b, share)], several):
                    yield from answers
            return
        ids, vectors = self._vectors(queries)
        for rows in chunks(len(ids), BATCH_READS):
            for name, vector, answer in zip(
                ids[rows], vectors[rows], self._phrase(vectors[rows], share), strict=True
            ):
                yield answer._replace(id=name), vector

    def _of_reads(
        self, window: Window, ids: list[str], reads: Array, share: float
    ) -> Iterator[tuple[Answer, Array]]:
        aligned = window.align(reads)
        usable = (aligned.sites < MISSING).sum(axis=1) >= least_sites(window)
        answers = self._phrase(aligned.sites[usable], share)
        stops = (
            np.zeros(len(ids), bool) if self.frame is None else has_stop(aligned.sites, self.frame)
        )
        for row, name in enumerate(ids):
            if not usable[row]:
                is_short = sum(map(reads[row].count, "ACGT")) < least_sites(window)
                note = (
                    "too short to say"
                    if is_short
                    else "not the library's marker, or not its window"
                )
                yield Answer(name, "no_match", note=note), aligned.sites[row]
                continue
            answer = next(answers)
            shifted = self.frame is not None and aligned.frameshift[row]
            notes = (answer.note, "stop codon" * bool(stops[row]), "frameshift" * bool(shifted))
            yield answer._replace(id=name, note="; ".join(filter(None, notes))), aligned.sites[row]

    def _phrase(self, items: Array, share: float) -> Iterator[Answer]:
        yield from phrase(*self.fitted.weigh(items, share), self.fitted.units, self.names, self.ids)

    def _vectors(self, queries: Queries) -> tuple[Array, Floats]:
        if isinstance(self.reader, ImageEncoder) and isinstance(queries, str | PathLike):
            ids, paths = read_images(queries)
            return ids, self.reader(paths)
        own_ids, vectors = read_vectors(queries, self.width)
        return texts(range(len(vectors))) if own_ids is None else own_ids, vectors
