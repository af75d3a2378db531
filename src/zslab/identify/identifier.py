"""A fitted library, which names queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from zslab.data.formats.archives import STANDARD_INPUT
from zslab.embed.base import Embedding
from zslab.embed.images import ImageEncoder
from zslab.identify import folder, wording
from zslab.identify.answering import Answering, NovelShare
from zslab.identify.answers import MIN_CONFIDENCE, Answer
from zslab.identify.coding import OpenFrame
from zslab.identify.novelty import NoveltyTally, even_sample
from zslab.identify.queries import (
    BATCH_READS,
    CountSource,
    Queries,
    query_files,
    read_batches,
    read_images,
    read_vectors,
)
from zslab.identify.report import REPORTS, Report
from zslab.identify.survey import Survey, Surveying, own_counts
from zslab.identify.targets import Targets
from zslab.identify.verdicts import decide
from zslab.identify.writing import write
from zslab.models.hybrid.calibrator import posterior
from zslab.models.hybrid.engine import Engine
from zslab.models.hybrid.evidence import Evidence
from zslab.runtime.arrays import Array, Floats, Mask, chunks, texts
from zslab.runtime.errors import UserError
from zslab.runtime.parallel import thread_stream

Batch = tuple[Any, Array]  # ids, and reads or vectors


@dataclass(frozen=True)
class Identifier:
    """A fitted reference library, as `zslab.fit` and `zslab.load` return it.

    Attributes
    ----------
    report : Report
        What was fitted and what was set aside, and the accuracy to expect. Print it.
    """

    engine: Engine
    ids: Array  # of a record that has each reference
    names: tuple[Array, ...]  # of the taxa of each rank
    is_suspect: Mask  # per reference: it looks mislabelled
    report: Report
    # Of reads.
    least_bases: int = 0  # With fewer, a read is too short to say.
    frame: OpenFrame | None = None
    gap: float = 0.0  # the distance that parts species
    # Of vectors.
    width: int = 0
    image_encoder: ImageEncoder | None = None
    preparation: Embedding | None = None  # what vectors go through before the engine sees them

    @property
    def has_reads(self) -> bool:
        """Whether the library is of barcodes, and not of features or images."""
        return self.engine.reference.has_reads

    def save(self, path: str | PathLike[str]) -> None:
        """Save to a new or empty folder, or over a model. `zslab.load` opens it."""
        folder.save(Path(path), self, REPORTS, self.report.write)

    def identify(
        self,
        queries: Queries,
        novel_share: NovelShare = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> list[Answer]:
        """An `Answer` for each query, in order.

        Parameters
        ----------
        queries : path, sequence, mapping or DataFrame
            A file, or a list of files; reads, alone or with their ids; or, as the library was,
            features or images.
        novel_share : float or "auto", optional
            The share of the queries that are expected to be new. By default it is as fitted.
            "auto" estimates it from the queries, and only then does an answer depend on others.
        min_confidence : float
            The confidence from which a rank is named.
        """
        return [answer for answer, _ in self.stream(queries, novel_share, min_confidence)[1]]

    def survey(
        self,
        queries: Queries,
        counts: CountSource | None = None,
        novel_share: NovelShare = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> Survey:
        """The answers, and the reads of each taxon in each sample, as DataFrames.

        Parameters
        ----------
        queries, novel_share, min_confidence
            As for `identify`.
        counts : path or DataFrame, optional
            Reads of each query in each sample, either way round. A file of queries that is
            DADA2's sequence table is its own.

        Returns
        -------
        Survey
            With `answers`, `taxa`, `unjoined` and `remarks`.
        """
        counts = own_counts(self, queries) if counts is None else counts
        return Surveying(self, queries, counts, novel_share, min_confidence).survey()

    def identify_to(
        self,
        queries: Queries,
        output: str | PathLike[str],
        novel_share: NovelShare = None,
        groups: str | PathLike[str] | None = None,
        min_confidence: float = MIN_CONFIDENCE,
        *,
        counts: CountSource | None = None,
        taxa: str | PathLike[str] | None = None,
        format: str | None = None,
        report: str | PathLike[str] | None = None,
    ) -> dict[str, int]:
        """Write the files that `zslab identify` does. Only files that zslab wrote are replaced.

        Parameters
        ----------
        queries, novel_share, min_confidence
            As for `identify`.
        output : path
            For the answers: a .tsv or .csv, which is streamed; an .xlsx; or "-".
        groups : path, optional
            For a table of putative species among the new-species reads.
        counts : path or DataFrame, optional
            As for `survey`, which also tells what did not join.
        taxa : path, optional
            For the table of taxa per sample: a .tsv, .csv or .xlsx.
        format : {"qiime2", "sintax"}, optional
            Write the answers as that tool does.
        report : path, optional
            For a self-contained .html page.

        Returns
        -------
        dict
            How many queries have each verdict.
        """
        targets = Targets.of(output, format, groups, taxa, report)
        return write(self, queries, counts, targets, novel_share, min_confidence).verdicts

    def stream(
        self,
        queries: Queries,
        novel_share: NovelShare = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> tuple[Answering, Iterator[tuple[Answer, Any]]]:
        """Each answer with its read or vector, as they are computed; and a running tally."""
        if not 0 < min_confidence <= 1:
            raise UserError(f"The least confidence must lie between 0 and 1, not {min_confidence}.")
        batches = self._batches(queries)
        if novel_share == "auto":
            # Files of reads are read twice, so that they need not fit in memory.
            files = query_files(queries) if self.has_reads else []
            if files and STANDARD_INPUT not in files:
                novel_share = self._estimated_share(self._batches(queries))
            else:
                held = list(batches)
                novel_share, batches = self._estimated_share(iter(held)), iter(held)
        share = self.report.novel_share if novel_share is None else novel_share
        if isinstance(share, str) or not 0 < share < 1:
            raise UserError(
                f"The novel share must be auto or lie between 0 and 1, such as 0.4, not {share}."
            )
        answering = Answering(share, min_confidence)
        return answering, self._answers(batches, answering)

    def _batches(self, queries: Queries) -> Iterator[Batch]:
        if self.has_reads:
            yield from read_batches(queries)
            return
        sources: Sequence[Queries] = query_files(queries)
        for source in sources or [queries]:
            yield from self._vector_batches(source)

    def _vector_batches(self, queries: Queries) -> Iterator[Batch]:
        ids: Array | None
        if self.image_encoder and isinstance(queries, str | PathLike):
            ids, paths = read_images(queries)
            vectors = self.image_encoder(paths)
        else:
            ids, vectors = read_vectors(queries, self.width)
        ids = texts(range(len(vectors))) if ids is None else ids
        vectors = self.preparation(vectors) if self.preparation else vectors
        yield from ((ids[rows], vectors[rows]) for rows in chunks(len(ids), BATCH_READS))

    def _estimated_share(self, batches: Iterator[Batch]) -> float:
        tally = NoveltyTally()
        if sample := even_sample(item for _, items in batches for item in items):
            items = texts(sample) if self.has_reads else np.stack(sample)
            evidence = self.engine.reference.evidence(items)
            tally.add(self.engine.conditionals(evidence).known[self._tells_of_novelty(evidence)])
        return tally.share

    def _answers(
        self, batches: Iterator[Batch], answering: Answering
    ) -> Iterator[tuple[Answer, Any]]:
        self.engine.reference.prepare()
        done = thread_stream(lambda batch: (batch[1], *self._of_batch(batch, answering)), batches)
        for items, answers, known in done:
            answering.verdicts.update(answer.verdict for answer in answers)
            answering.novelty.add(known)
            yield from zip(answers, items, strict=True)

    def _of_batch(self, batch: Batch, answering: Answering) -> tuple[list[Answer], Floats]:
        """The answers, and the even odds that each query which matched is of a known species."""
        (ids, items), taxa = batch, self.engine.reference.taxa
        evidence = self.engine.reference.evidence(items)
        conditionals = self.engine.conditionals(evidence)
        p = posterior(conditionals, evidence, taxa, answering.novel_share)
        limits = (self.is_suspect, self.engine.calibrator.furthest, answering.min_confidence)
        verdicts = decide(evidence, p, taxa, *limits)
        notes = self._coding_notes(evidence)
        answers = wording.answers(ids, evidence, p, verdicts, notes, taxa, self._names, self.ids)
        is_short = self._is_short(evidence)
        for row in np.flatnonzero(~self._matches(evidence)):
            why = "too short to say" if is_short[row] else "it is like no record of the library"
            answers[row] = Answer(ids[row], "no_match", note=why)
        return answers, conditionals.known[self._tells_of_novelty(evidence)]

    def _is_short(self, evidence: Evidence) -> Mask:
        n = evidence.neighbours
        return np.asarray((n.length < self.least_bases) & ~n.is_equal.any(axis=1))

    def _matches(self, evidence: Evidence) -> Mask:
        n = evidence.neighbours
        return n.is_homologous & ~self._is_short(evidence) & (n.otu[:, 0] >= 0)

    def _tells_of_novelty(self, evidence: Evidence) -> Mask:
        """Junk and chimeras are of no species, known or new."""
        return self._matches(evidence) & (evidence.neighbours.parents[:, 0] < 0)

    def _coding_notes(self, evidence: Evidence) -> dict[str, Mask]:
        if self.frame is None:
            return {}
        return {
            "stop codon": self.frame.has_stop(evidence.sites),
            "frameshift": evidence.frameshift,
        }

    @cached_property
    def _names(self) -> tuple[Array, ...]:
        """Each rank's names, and a last "" that −1 stands for."""
        return tuple(np.append(of_rank, "") for of_rank in self.names)
