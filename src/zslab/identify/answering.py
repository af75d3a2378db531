"""One pass over some queries, and what makes it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from zslab.identify.answers import VERDICTS, Answer
from zslab.identify.novelty import NoveltyTally
from zslab.identify.queries import Queries
from zslab.identify.report import Report

NovelShare = float | Literal["auto"] | None


@dataclass
class Answering:
    """One pass over some queries: its settings, and what it has seen so far."""

    novel_share: float
    min_confidence: float
    verdicts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(VERDICTS, 0)))
    novelty: NoveltyTally = field(default_factory=NoveltyTally)

    def remarks(self, is_estimated: bool) -> list[str]:
        """What the user should hear of the share of new queries."""
        if is_estimated:
            return [f"An estimated {self.novel_share:.0%} of the queries are of new species."]
        if not self.novelty.contradicts(self.novel_share):
            return []
        return [
            f"About {self.novelty.share:.0%} of these queries seem to be of new species, where "
            f"{self.novel_share:.0%} was assumed. --novel-share auto would suit confidence to them."
        ]


class Answerer(Protocol):
    """As much of an `Identifier` as it takes to write its answers."""

    @property
    def report(self) -> Report: ...

    @property
    def gap(self) -> float: ...

    @property
    def has_reads(self) -> bool: ...

    def stream(
        self, queries: Queries, novel_share: NovelShare, min_confidence: float
    ) -> tuple[Answering, Iterator[tuple[Answer, Any]]]: ...
