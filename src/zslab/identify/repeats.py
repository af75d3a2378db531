"""Ids that several queries have."""

from array import array

import numpy as np

from zslab.runtime.errors import first_few, shortened

_MOST_KEPT = 100_000  # ids, from which examples are taken


class RepeatedIds:
    """Counts the repeats in a stream of ids, in 8 bytes for each."""

    def __init__(self) -> None:
        self._hashes = array("q")
        self._kept: set[str] = set()
        self._examples: dict[str, None] = {}

    def add(self, name: str) -> None:
        self._hashes.append(hash(name))
        if name in self._kept:
            self._examples[name] = None
        elif len(self._kept) < _MOST_KEPT:
            self._kept.add(name)

    def describe(self) -> str:
        """A sentence on the repeats, or "" if there are none."""
        hashes = np.sort(self._hashes)
        if not (count := int((hashes[1:] == hashes[:-1]).sum())):
            return ""
        examples = f" ({first_few(map(shortened, self._examples), 3)})" if self._examples else ""
        subject = "1 query has" if count == 1 else f"{count:,} queries have"
        return f"{subject} the id of an earlier one{examples}."
