"""What each label of a library names, judged against the library's other labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zslab.data.formats.lineages import Ranks
from zslab.data.formats.names import (
    CLASS,
    FAMILY,
    GENUS,
    KINGDOM,
    ORDER,
    PHYLUM,
    RANKS,
    SOURCE,
    SPECIES,
    Name,
    genus_name,
    higher_taxon,
    parse_species,
    rank_of,
    spelling,
)
from zslab.data.formats.tables import is_blank
from zslab.runtime.errors import UserError, first_few

_HOST = "a host or a synonym: the lineage has another genus, or none"
_PROKARYOTES = ("bacteria", "archaea")


class Label(NamedTuple):
    """The names that a library gives a record."""

    text: str  # as written
    ranks: Ranks
    # A table's species column is curated, while a lineage may end in whatever was sampled.
    is_curated: bool = False


class _Reading(NamedTuple):
    label: Label
    ranks: list[str]
    name: Name
    reasons: list[str]


def read_labels(
    labels: Sequence[Label], counts: Sequence[int], path: Path
) -> tuple[list[list[str]], list[str]]:
    """Keep the names that are taxa.

    Parameters
    ----------
    labels : sequence of Label
        A library's distinct labels.
    counts : sequence of int
        How many records have each.
    path : Path
        The file, for messages.

    Returns
    -------
    lineages : list of list of str
        Each label's name at each of RANKS, or "".
    reasons : list of str
        Why each label names less than it seems to, or "".

    Raises
    ------
    UserError
        If a table abbreviates a genus that it gives nowhere else in the row.
    """
    readings = [_read_cells(label) for label in labels]
    short = {r.name.species for r in readings if r.label.is_curated and r.name.first.endswith(".")}
    if short := short - {""}:
        raise UserError(
            f"{path}: write out the genus of {first_few(sorted(short), 3)}, or add a genus column."
        )
    library = _Habits(readings)
    for reading in readings:
        _blank_repeats(reading, library.genera)
    library.learn_homes(readings)
    for reading in readings:
        _read_species(reading, library)
    _keep_in_one_genus(readings, counts)
    return [r.ranks for r in readings], ["; ".join(r.reasons) for r in readings]


class _Habits:
    """How the library as a whole writes names, and where it files each genus."""

    def __init__(self, readings: Sequence[_Reading]) -> None:
        names = {r.name.species: r.name for r in readings if r.name.species}.values()
        # Interim codes are placeholders among real names, but species where they are the rule.
        self.has_codes = 2 * sum(name.coded for name in names) > len(names)
        self.has_epithets = 2 * sum(name.is_epithet for name in names) > len(names)
        self.has_capitals = 2 * sum(name.first.islower() for name in names) <= len(names)
        self.states_genera = any(r.ranks[GENUS] for r in readings)
        proper = [name for name in names if self.has_codes or not name.coded]
        self.species = {spelling(name.species) for name in proper}
        self.genera = {
            spelling(name.first)
            for name in proper
            if not (name.is_epithet and not self.has_epithets)
            and not (self.has_capitals and name.first.islower())
        }
        self.homes: dict[str, list[str]] = {}

    def learn_homes(self, readings: Sequence[_Reading]) -> None:
        self.homes = {spelling(r.ranks[GENUS]): r.ranks for r in readings if r.ranks[GENUS]}

    def knows(self, genus: str) -> bool:
        return (key := spelling(genus)) in self.genera or key in self.homes

    def files_elsewhere(self, genus: str, ranks: list[str]) -> bool:
        home = self.homes.get(spelling(genus), ranks)
        return any(
            home[rank] and ranks[rank] and spelling(home[rank]) != spelling(ranks[rank])
            for rank in (CLASS, PHYLUM)
        )


def _is_prokaryote(ranks: Sequence[str]) -> bool:
    return ranks[KINGDOM].lower() in _PROKARYOTES


def _read_cells(label: Label) -> _Reading:
    cells = label.ranks
    ranks = ["", genus_name(cells[GENUS]), *map(higher_taxon, cells[FAMILY:])]
    name = parse_species(cells[SPECIES], ranks[GENUS], _is_prokaryote(ranks))
    if name.species and name.first == cells[GENUS] and name.first.endswith("_X"):
        ranks[GENUS] = name.first  # GTDB's Clostridium_X has species, unlike PR2's placeholders
    blanked = [
        rank
        for rank, cell, taxon in zip(RANKS[GENUS:], cells[GENUS:], ranks[GENUS:], strict=True)
        if not taxon and not is_blank(cell)
    ]
    reasons = [f"a placeholder as {', '.join(blanked)}"] if blanked else []
    return _Reading(label, ranks, name, reasons)


def _blank_repeats(reading: _Reading, genera: set[str]) -> None:
    """SILVA fills a missing rank with the name above. GTDB's repeats have species, and stay."""
    ranks = reading.ranks
    for rank in (GENUS, FAMILY, ORDER):
        if not ranks[rank]:
            continue
        if ranks[rank] not in [name for name in ranks[rank + 1 :] if name][:2]:
            if rank == GENUS:
                continue
            return
        if spelling(ranks[rank]) in genera:
            return
        reading.reasons.append(f"the {RANKS[rank]} repeats a higher rank")
        ranks[rank] = ""


def _read_species(reading: _Reading, library: _Habits) -> None:
    _, ranks, name, reasons = reading
    why = _why_no_species(reading, library) if name.species else name.why
    if name.species and not why:
        is_higher = name.first in ranks[FAMILY:] or (rank_of(name.first) != "genus" and name.coded)
        ranks[GENUS] = ranks[GENUS] or ("" if is_higher else name.first)
        if ranks[GENUS]:
            ranks[SPECIES] = name.species
            return
        why = "no genus"
    if why:
        reasons.append(why)
    first = name.first
    if not first or first in ranks or (why in (_HOST, SOURCE) and rank_of(first) == "genus"):
        return
    kind = "genus" if library.knows(first) else rank_of(first)
    if kind not in RANKS or not higher_taxon(first) or first.endswith("."):
        return
    rank = RANKS.index(kind)
    if rank == GENUS and library.states_genera and any(ranks) and not reading.label.is_curated:
        # The lineage leaves the genus blank, and a name that is no species may not know better.
        is_stated = reading.label.ranks[GENUS] or name.why == "a placeholder"
        if is_stated or _is_prokaryote(ranks) or not library.knows(first):
            return
    is_word = not first.istitle() and library.has_capitals and not library.knows(first)
    if not (is_word or library.files_elsewhere(first, ranks)):
        ranks[rank] = ranks[rank] or first


def _why_no_species(reading: _Reading, library: _Habits) -> str:
    label, ranks, name, _ = reading
    if name.coded and spelling(name.species) not in library.species:
        return "an interim code"
    if name.first.endswith("."):
        return "the genus is abbreviated"
    genus = ranks[GENUS]
    if name.is_epithet:
        is_phrase = re.match("[a-z]+[ _][a-z]", label.ranks[SPECIES])
        is_source = is_phrase and not (label.is_curated or library.has_epithets)
        return SOURCE if is_source else ""
    if name.first == genus or not name.first or (genus and _is_akin(name.first, genus)):
        return ""
    if name.first.islower() and library.has_capitals and not library.knows(name.first):
        return SOURCE
    if library.files_elsewhere(name.first, ranks):
        return _HOST
    if not genus:
        is_expected = library.states_genera and not label.is_curated
        return _HOST if is_expected and _is_prokaryote(ranks) else ""
    home = library.homes.get(spelling(name.first))
    is_synonym = (home and home[FAMILY] and home[FAMILY] == ranks[FAMILY]) or (
        label.ranks[SPECIES].startswith("[")  # NCBI's mark for a species that awaits its new name
    )
    return "" if is_synonym or (label.is_curated and not _is_prokaryote(ranks)) else _HOST


def _is_akin(first: str, genus: str) -> bool:
    """As Escherichia to Escherichia-Shigella, or Lactobacillus to Limosilactobacillus."""
    first, genus = spelling(first), spelling(genus)
    words = re.split(r"\W+", genus)
    return first in (genus, *words) or (len(first) > 7 and any(w.endswith(first) for w in words))


def _keep_in_one_genus(readings: Sequence[_Reading], counts: Sequence[int]) -> None:
    """A species that lineages file under several genera stays in one, and moves no record."""
    listed = [
        (reading, count)
        for reading, count in zip(readings, counts, strict=True)
        if reading.ranks[SPECIES] and not reading.label.is_curated
    ]
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for reading, count in listed:
        if reading.label.ranks[GENUS]:
            votes[spelling(reading.ranks[SPECIES])][spelling(reading.ranks[GENUS])] += count
    for (label, ranks, name, reasons), _ in listed:
        tally = votes.get(spelling(ranks[SPECIES]), Counter())
        if len(tally) > 1 and label.ranks[GENUS]:
            own = spelling(name.first)
            home = own if own in tally else max(sorted(tally), key=tally.__getitem__)
            if spelling(ranks[GENUS]) != home:
                ranks[SPECIES] = ""
                reasons.append(_HOST)
