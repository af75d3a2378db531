"""Putative species among the reads that were called new."""

from collections import Counter
from pathlib import Path

import numpy as np

from zslab.embed.barcodes.identity import cluster
from zslab.identify.answers import Answer
from zslab.runtime.arrays import Indices
from zslab.runtime.files import write_table


class Grouping:
    """Within a genus, reads within `gap` of a leading read are one putative species."""

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._reads: dict[str, dict[bytes, int]] = {}  # each genus's distinct ones, numbered
        self._members: list[tuple[str, str, int]] = []

    def add(self, answer: Answer, sites: Indices) -> None:
        if answer.verdict == "new_species":
            reads = self._reads.setdefault(answer.genus, {})
            self._members.append(
                (answer.id, answer.genus, reads.setdefault(sites.tobytes(), len(reads)))
            )

    def write(self, path: Path) -> None:
        groups = {
            genus: cluster(np.stack([np.frombuffer(read, np.uint8) for read in reads]), self._gap)
            for genus, reads in self._reads.items()
        }
        rows = [
            (name, f"{genus} sp. {groups[genus][read] + 1}", genus)
            for name, genus, read in self._members
        ]
        sizes = Counter(group for _, group, _ in rows)
        write_table(
            path, ("id", "group", "genus", "reads"), ((*row, sizes[row[1]]) for row in rows)
        )
