"""Answers as QIIME 2 and SINTAX write theirs.

Programs read these files and join them by id, so an id gets no apostrophe, as it may in a table.
"""

import csv
import re
from collections.abc import Callable, Iterable
from typing import IO

from zslab.identify.answers import LINEAGE, Answer


def dump_qiime2(file: IO[str], answers: Iterable[Answer]) -> None:
    """QIIME 2's TSVTaxonomyFormat. The confidence is that of the deepest rank that is named."""
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(("Feature ID", "Taxon", "Confidence"))
    for answer in answers:
        if not (named := _named_ranks(answer)):
            writer.writerow((answer.id, "Unassigned", answer.confidence))
            continue
        # QIIME 2 counts levels by position, so a rank that the library lacks keeps its place.
        deepest, _, confidence = named[-1]
        ranks = zip(LINEAGE[: LINEAGE.index(deepest) + 1], answer.lineage, strict=False)
        taxon = "; ".join(f"{rank[0]}__{name.replace(';', '_')}" for rank, name in ranks)
        writer.writerow((answer.id, taxon, confidence))


def dump_sintax(file: IO[str], answers: Iterable[Answer]) -> None:
    """The four columns of `vsearch --sintax --sintax_cutoff … --tabbedout`, with no header."""
    for answer in answers:
        named = [
            (f"{rank[0]}:" + re.sub(r"[\s,;:()]", "_", name), confidence)
            for rank, name, confidence in _named_ranks(answer)
        ]
        cells = (
            re.sub(r"[\t\r\n]", " ", answer.id),
            ",".join(f"{name}({confidence:.2f})" for name, confidence in named),
            "+" if named else "",  # Both strands are searched, and which one matched is not kept.
            ",".join(name for name, _ in named),
        )
        file.write("\t".join(cells) + "\n")


FORMATS: dict[str, Callable[[IO[str], Iterable[Answer]], None]] = {
    "qiime2": dump_qiime2,
    "sintax": dump_sintax,
}


def _named_ranks(answer: Answer) -> list[tuple[str, str, float]]:
    """Each rank that is named, from the top, with its name and confidence."""
    return [
        (rank, name, getattr(answer, f"{rank}_confidence"))
        for rank, name in zip(LINEAGE, answer.lineage, strict=True)
        if name
    ]
