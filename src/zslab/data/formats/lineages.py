"""Which name of a lineage stands at which rank.

A lineage tags its ranks, or lists bare names. Where a list has its family, and so the other ranks,
is decided by all the lists of the file together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from zslab.data.formats.names import (
    CLASS,
    FAMILY,
    GENUS,
    KINGDOM,
    ORDER,
    PHYLUM,
    RANKS,
    SPECIES,
    higher_taxon,
    rank_of,
)
from zslab.data.formats.tables import is_blank

Ranks = tuple[str, ...]  # the text at each of RANKS, as written

_WORDS = "|".join([*RANKS, "superkingdom", "domain"])
# g__Aedes, g:Aedes
_LETTERED = re.compile(
    r"(?<![^;,=|#\s])(sk|[dkpcofgs])(?:__|:|_(?=[A-Z]))((?:[^;,|\t ]| (?![a-z]__|\[\w+=))*)"
)
# genus_name=Aedes, "genus_name":"Aedes", [organism=Aedes vexans]; a number is a taxon's id.
_KEYED = re.compile(
    rf"(?<![\w-])\"?({_WORDS}|organism|scientific)(?:_name)?(?:=|\": ?\"|:(?=[A-Z]))(?!\d|taxon:)"
    r"((?:\[\w+\])?(?:[^;,|\t\"\] ]| (?!\w+=))*)",
    re.I,
)
# Aedes;genus. The bound keeps the time for a long header linear.
_FOLLOWED = re.compile(rf"(?<![^;=\s])([^;=\t]{{1,200}}+);({_WORDS})(?![^;\s])")
_PREFIXED = re.compile(rf"(?<![^;#\s])({_WORDS})_([^;\t]+)")  # genus_Aedes_7158
_RANK_OF_TAG = {rank[0]: place for place, rank in enumerate(RANKS)}
_ABOVE_KINGDOM = ("d", "sk", "domain", "superkingdom")
_WHOLE_NAME = ("organism", "scientific")

ROOT = r"(?:[Rr]oot(?:_1)?|[Cc]ellular[ _]?[Oo]rganisms(?:_\d+)?)"
_NUMBERED = re.compile(r"(.+)_\d+")
_BORROWED = re.compile(rf"({_WORDS})_.*")
_SINGLE = re.compile(r"[A-Z][a-z]+")
_BINOMIAL = re.compile(
    r"(?!.*[ _](group|clade|cluster|lineage|subgroup|sedis|samples)$)"
    r"(?:['\[]?(?:Candidatus[ _])?[A-Z][A-Za-z\d-]+(?:_[A-Z]{1,2})?(?:_\d+)?\]?(?: \(\w+\))?[ _]"
    r"(?!sensu|genera|incertae|unclassified)"
    r"(?:[a-z]{3}|sp|cf|nr|[x×][ _])|[a-z]+[ _][A-Za-z]{3}|metagenome)"
)
_DOMAINS = ("Bacteria", "Archaea", "Eukaryota")
_USUAL_FAMILY_PLACE = 4
_LAST_FAMILY_PLACE = 6  # PR2's; a deeper list has ranks between the usual ones
_AGREEMENT = 0.75


def find_tagged(text: str) -> tuple[int, int, Ranks] | None:
    """Where the ranks that name themselves start and end in a text, and what they hold."""
    for form in (_LETTERED, _FOLLOWED, _KEYED, _PREFIXED):
        if not (found := list(form.finditer(text))):
            continue
        pairs = [(m[2], m[1]) if form is _FOLLOWED else (m[1].lower(), m[2]) for m in found]
        first = found[0]
        if form is _PREFIXED and not {"species", "domain"} & {tag for tag, _ in pairs}:
            continue  # a prefix may instead mark a name that is borrowed from a lower rank
        is_plain = re.search('__|=|"', first[0]) or text.endswith("tax=", 0, first.start())
        if len(found) > 1 or is_plain or len(first[0]) == len(text):
            return first.start(), found[-1].end(), _by_tag(pairs)
    return None


def read_lineages(texts: Iterable[str]) -> dict[str, Ranks]:
    """The ranks of each of a file's lineages. A lone name is given as the species."""
    ranks: dict[str, Ranks] = {}
    lists: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for text in dict.fromkeys(texts):
        if tagged := find_tagged(text):
            ranks[text] = tagged[2]
        elif (names := _split(text)) is None:
            ranks[text] = (text, *[""] * KINGDOM)
        else:
            # One file may give bacteria fixed ranks, and eukaryotes any number.
            lists[names[0] if names and names[0] in _DOMAINS else ""][text] = names
    for group in lists.values():
        place = _family_place(group.values())
        genera = {n[-2] for n in group.values() if len(n) > 1 and _first_word(n[-1]) == n[-2]}
        ranks |= {text: _read_list(names, place, genera) for text, names in group.items()}
    return ranks


def _by_tag(pairs: Sequence[tuple[str, str]]) -> Ranks:
    ranks = [""] * len(RANKS)
    names = _without_numbers([name.strip() for _, name in pairs])
    for (tag, _), name in zip(pairs, names, strict=True):
        if tag in _ABOVE_KINGDOM or tag in _WHOLE_NAME:
            rank = KINGDOM if tag in _ABOVE_KINGDOM else SPECIES
            ranks[rank] = ranks[rank] or name
        elif not is_blank(name.strip("#")):
            ranks[_RANK_OF_TAG[tag[0]]] = name
    return tuple(ranks)


def _without_numbers(names: list[str]) -> list[str]:
    """MIDORI2 ends every name in NCBI's number, and names a missing rank after the next."""
    if not all(_NUMBERED.fullmatch(name) or is_blank(name) for name in names):
        return names
    bare = [name.rpartition("_")[0] for name in names]
    if all(rank_of(name) == "genus" for name in bare):
        return names  # the numbers are all that tells the taxa apart
    return ["" if _BORROWED.match(name) else name for name in bare]


def _split(text: str) -> list[str] | None:
    """A list's names, from the top. None for a lone name, whose author may bring a comma."""
    separator = next((mark for mark in ";\t|" if mark in text), ",")
    if separator == "," and (text.count(",") < 2 or " " in text.partition(",")[0]):
        return None
    cells = (
        re.sub(r"^\s*D_\d+__|\(\d+\)$", "", cell).strip(' "') for cell in text.split(separator)
    )
    names = [name for name in cells if not re.fullmatch(rf"{ROOT}|\w+=.*", name)]
    while names and not names[-1]:
        names.pop()
    if names and _SINGLE.fullmatch(names[-1][:-1]):
        names[-1] = names[-1].rstrip(".")  # GenBank's full stop
    return _without_numbers(names)


@lru_cache(1 << 16)
def _shown(name: str) -> str:
    """The rank that a name shows, also as Clostridiaceae_1 or Bacillaceae_G."""
    return rank_of(re.sub(r"[ _](\d+|[A-W])$|:\w+$", "", higher_taxon(name)))


def _first_word(name: str) -> str:
    return re.split("[ _]", name, maxsplit=1)[0] if _BINOMIAL.match(name) else ""


def _family_place(lists: Collection[list[str]]) -> int | None:
    """The place that the lists agree on for the family, if there is one."""
    families: Counter[int] = Counter()
    orders: Counter[int] = Counter()
    for names in lists:
        shown = [_shown(name) for name in names]
        if "family" in shown:
            families[len(shown) - 1 - shown[::-1].index("family")] += 1
        if "order" in shown:
            orders[shown.index("order") + 1] += 1
    if votes := families or orders:
        [(place, count)] = votes.most_common(1)
        is_agreed = count >= _AGREEMENT * votes.total() and 2 * orders[place] >= orders.total()
        has_gaps = place < _USUAL_FAMILY_PLACE and any(
            n and _shown(n[0]) == "kingdom" for n in lists
        )
        return place if is_agreed and place <= _LAST_FAMILY_PLACE and not has_gaps else None
    # No name shows its rank, so only the number of names can.
    longest = max(lists, key=len)
    place = len(longest) - 3 if longest and _BINOMIAL.match(longest[-1]) else _USUAL_FAMILY_PLACE
    return place if len(longest) in (6, 7) and place <= _USUAL_FAMILY_PLACE else None


def _read_list(names: list[str], place: int | None, genera: set[str]) -> Ranks:
    ranks = [""] * len(RANKS)
    shown = [_shown(name) for name in names]
    families = [at for at, rank in enumerate(shown) if rank == "family"]
    if place is None or (families and place not in families):
        for name, kind in zip(names, shown, strict=True):
            if kind in RANKS[FAMILY:]:
                ranks[RANKS.index(kind)] = name
        below = names[families[-1] + 1 :] if families else names[-2:]
        ranks[SPECIES], ranks[GENUS] = _by_form(below, bool(families), genera)
        return tuple(ranks)

    if 1 < len(names) <= place + 2 and _BINOMIAL.match(names[-1]):
        *names, ranks[SPECIES] = names  # SILVA ends even a short lineage in the organism
    padded = [*names, *[""] * (place + 3)]
    for rank in (FAMILY, ORDER, CLASS, PHYLUM):
        ranks[rank] = padded[at] if (at := place + FAMILY - rank) >= 0 else ""
    if above := names[: max(place - 3, 0)]:
        kingdoms = [name for name in above if _shown(name) == "kingdom"]
        is_prokaryote = above[0] in _DOMAINS[:2]  # whose kingdoms few lineages give
        ranks[KINGDOM] = kingdoms[-1] if kingdoms and not is_prokaryote else above[0]
        if len(above) > 2 and not higher_taxon(ranks[PHYLUM]):
            ranks[PHYLUM] = above[-1]  # PR2's division, where it has no subdivision
    below = names[place + 1 :]
    if len(below) > 2 or (below and _shown(below[0]) == "other"):
        ranks[SPECIES], ranks[GENUS] = _by_form(below, True, genera)
    else:
        ranks[SPECIES], ranks[GENUS] = padded[place + 2] or ranks[SPECIES], padded[place + 1]
    return tuple(ranks)


def _by_form(names: list[str], is_below_family: bool, genera: set[str]) -> tuple[str, str]:
    """The species and genus, among subfamilies, tribes, subgenera and subspecies."""
    species, before = "", list[str]()
    for name in names:
        starts_with_genus = any(name.startswith((f"{b} ", f"{b}_")) for b in before)
        is_epithet = name.isalpha() and name.islower() and before and not is_blank(name)
        if _BINOMIAL.match(name) or is_epithet or (starts_with_genus and "group" not in name):
            species = name
            if is_epithet:
                return species, before[-1]
            break
        if _SINGLE.fullmatch(name) and _shown(name) == "genus" and higher_taxon(name):
            before.append(name)
    if (first := _first_word(species)) in before:
        return species, first
    if is_below_family and len(set(before)) == 1:
        return species, before[0]
    return species, next((name for name in before if name in genera), "")
