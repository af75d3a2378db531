"""Putative species among the reads that were called new."""

from collections import Counter
from pathlib import Path

from zslab.embed.barcodes.index import cluster_reads
from zslab.identify.answers import Answer
from zslab.runtime.files import write_table


class Grouping:
    """Within a genus, reads within `gap` of a leading read are one putative species."""

    HEADER = ("id", "group", "genus", "reads")

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._reads: dict[tuple[str, str], dict[str, int]] = {}  # each genus's distinct ones
        self._members: list[tuple[str, tuple[str, str], int]] = []

    def add(self, answer: Answer, read: str) -> None:
        if answer.verdict == "new_species":
            reads = self._reads.setdefault(genus := (answer.genus, answer.family), {})
            self._members.append((answer.id, genus, reads.setdefault(read, len(reads))))

    def write(self, path: Path) -> None:
        numbers = {}
        used: Counter[str] = Counter()  # Two families may each have a genus of one name.
        for genus, reads in self._reads.items():
            numbers[genus] = used[genus[0]] + 1 + cluster_reads(list(reads), self._gap)
            used[genus[0]] = int(numbers[genus].max())
        rows = [(name, f"{g[0]} sp. {numbers[g][read]}", g[0]) for name, g, read in self._members]
        sizes = Counter(group for _, group, _ in rows)
        write_table(path, self.HEADER, ((*row, sizes[row[1]]) for row in rows))
