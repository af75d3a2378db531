"""Telling names from placeholders."""

import re
from dataclasses import dataclass
from functools import lru_cache

from zslab.data.formats.tables import is_blank

_UNNAMED = re.compile(
    r"(un(known|classified|identified|cultured|assigned|determined)|incertae|indet|bold:)", re.I
)
_OPEN = {"sp", "spp", "cf", "aff", "nr", "near", "gen", "n", "spec", "x", "?", "bacterium", "bin"}
_GROUP = {"complex", "group", "grp", "gr", "agg", "x", "?", "cf", "aff"}
_HIGHER_RANK = re.compile(r"\w+(idae|inae|aceae|oidea)(_gen\w*)?", re.I)
_EPITHET = re.compile(r"[^\W\d_]+(-[^\W\d_]+)?")


@dataclass(frozen=True)
class Name:
    """What a species cell says. A `coded` name, such as "Aedes DHJ02", is no Linnaean one."""

    genus: str = ""
    species: str = ""
    coded: bool = False
    family: str = ""


@lru_cache(1 << 16)
def higher_taxon(cell: str) -> str:
    """An order, family or genus, or "" for a placeholder."""
    cell = " ".join(cell.split())
    return "" if is_blank(cell) or _UNNAMED.match(cell) else cell


@lru_cache(1 << 16)
def genus_name(cell: str) -> str:
    name = higher_taxon(cell)
    return "" if _HIGHER_RANK.fullmatch(name) else re.sub(r" (\(.*|sp\.?)$", "", name)


@lru_cache(1 << 16)
def parse_species(cell: str, genus: str) -> Name:
    """A subspecies, author or voucher after the binomial goes, and so does a subgenus."""
    cell = re.sub(r"^Candidatus[ _]|[ _]\([A-Z][a-z]+\)(?=[ _][a-z])", "", higher_taxon(cell))
    joiner = " " if " " in cell else "_"
    # A full stop after a short word marks an abbreviation, such as "aff."; otherwise it is noise.
    words = [word.rstrip(",;." if len(word) > 5 else ",;") for word in cell.split(joiner) if word]
    if not words:
        return Name()
    bare = [word.lower().rstrip(".") for word in words]
    if _HIGHER_RANK.fullmatch(words[0]):
        return Name(family=words[0].split("_")[0] if "inae" not in bare[0] else "")
    if bare[0] in _OPEN and not (joiner == "_" and len(words) > 1):
        return Name()
    if len(words) == 1 and genus and bare[0] != genus.lower() and _EPITHET.fullmatch(words[0]):
        return Name(genus, f"{genus} {words[0]}")  # the epithet alone
    if len(words) == 1:
        return Name(words[0]) if words[0].isalpha() else Name(species=words[0], coded=True)
    is_open = bare[1] in _OPEN or re.match(r"(spp?|cf|aff|nr|n)\.|bold:|\?", words[1], re.I)
    if is_open or set(bare[2:3]) & _GROUP or words[1].endswith("?"):
        return Name(words[0])
    if _EPITHET.fullmatch(words[1]) and not re.search("[a-z][A-Z]", words[1]):
        return Name(words[0], joiner.join(words[:2]))
    return Name(words[0], cell, coded=True)
