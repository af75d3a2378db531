"""Telling names from placeholders."""

import re
from dataclasses import dataclass
from functools import lru_cache

from zslab.data.formats.tables import is_blank

_UNNAMED = re.compile(
    r"un(known|classified|identified|cultured|assigned|determined)|incertae|indet\b|bold:|not? "
    r"|synthetic",
    re.I,
)
_OPEN = re.compile(
    r"(spp?|spec|species|cf|aff|nr|pr|near|gen|n|x|bin|bacterium|environmental"
    r"|endo(symbiont|phyte))(\.|$)|.*\?",
    re.I,
)
_GROUP = re.compile(r"(complex|group|grp?|agg|x|cf|aff|\?)\.?", re.I)
_EPITHET = re.compile(r"[^\W\d_]+(-[^\W\d_]+)?")

# BOLD and GenBank put the lowest rank known where the species would be.
_FAMILY = re.compile(r"\w+(idae|aceae)", re.I)
_ORDER = re.compile(
    r"\w{4,}(iformes|ales)|(Cole|Derma|Di|Ephemer|Hemi|Hymen|Lepid|Mec|Megal|Neur|Orth|Plec|Psoc"
    r"|Raphidi|Strepsi|Thysan|Trich|Chir)o?ptera|Odonata|Blattodea|Mantodea|Psocodea|Phasmatodea"
    r"|Siphonaptera|Araneae|Opiliones|Mesostigmata|(Amphi|Deca|Iso)poda",
    re.I,
)
_OTHER_RANK = re.compile(
    r"\w{3,}(inae|ini|oidea|myc(ota|etes)|phyta)|(Arthro|Gastro|Cope|Chilo|Diplo)poda|Animalia"
    r"|Insecta|Arachnida|Acari|Collembola|Crustacea|Malacostraca|Chordata|Aves|Mammalia|Amphibia"
    r"|Reptilia|Actinopterygii|Mollusca|Bivalvia|Annelida|Polychaeta|Clitellata|Nematoda|Cnidaria"
    r"|Porifera|Echinodermata|Plantae|Fungi|Fungal|Bacteria|Eukaryota",
    re.I,
)


@dataclass(frozen=True)
class Name:
    """What a species cell says. A `coded` name, such as "Aedes DHJ02", is no Linnaean one."""

    first: str = ""  # the word before the epithet: usually a genus
    species: str = ""
    coded: bool = False


@lru_cache(1 << 16)
def higher_taxon(cell: str) -> str:
    """An order, family or genus, or "" for a placeholder."""
    cell = " ".join(cell.split())
    return "" if is_blank(cell) or _UNNAMED.match(cell) else cell


@lru_cache(1 << 16)
def genus_name(cell: str) -> str:
    name = re.sub(r" (\(.*|sp\.?)$", "", higher_taxon(cell))
    return "" if re.fullmatch(r"\w+(idae|inae|aceae)(_gen\w*)?", name) else name


@lru_cache(1 << 16)
def rank_of(word: str) -> str:
    """What a name that stands alone is: "family", "order", "other" or, failing those, "genus"."""
    kinds = {"family": _FAMILY, "order": _ORDER, "other": _OTHER_RANK}
    return next((rank for rank, form in kinds.items() if form.fullmatch(word)), "genus")


@lru_cache(1 << 16)
def parse_species(cell: str, genus: str) -> Name:
    """A subspecies, author or voucher after the binomial goes, and so does a subgenus."""
    cell = re.sub(r"^Candidatus[ _]|[ _]\([A-Z][a-z]+\)(?=[ _][a-z])", "", higher_taxon(cell))
    joiner = "_" if " " not in cell or re.match(r"[A-Za-z]+_[a-z]", cell) else " "
    words = [word.rstrip(",;") for word in re.split(f"[ {joiner}]+", cell) if word]
    if not words:
        return Name()
    is_alone = len(words) == 1
    if genus and re.fullmatch(r"[A-Z][a-z]?\.", words[0]):
        words[0] = genus
    elif genus and _EPITHET.fullmatch(words[0]) and (is_alone or joiner == " "):
        is_genus = words[0].lower() == genus.lower()
        if (words[0].islower() and (is_alone or not is_genus)) or (is_alone and not is_genus):
            words, joiner = [genus, *words], " "  # the cell starts at the epithet
    if _OPEN.match(words[0]) and (is_alone or joiner == " "):
        return Name()
    if len(words) == 1:
        return Name(words[0]) if words[0].isalpha() else Name(species=words[0], coded=True)
    first, second, *rest = words
    if _OPEN.match(second) or _UNNAMED.match(second) or (rest and _GROUP.fullmatch(rest[0])):
        return Name(first)
    epithet = second.rstrip(".")
    if not _EPITHET.fullmatch(epithet) or re.search("[a-z][A-Z]", epithet):
        return Name(first, cell, coded=True)
    # With a capital it may be an author, and not an epithet.
    return Name(first, first + joiner + epithet, coded=epithet.istitle())
