"""Telling names from placeholders, one cell at a time."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from zslab.data.formats.tables import is_blank

RANKS = ("species", "genus", "family", "order", "class", "phylum", "kingdom")
SPECIES, GENUS, FAMILY, ORDER, CLASS, PHYLUM, KINGDOM = range(7)

SOURCE = "a source, not a species"
_OPEN_NAME = "named only above species"

_UNNAMED = re.compile(
    r"un(known|classified|identified|cultured|cultivated|assigned|determined|named|specified)"
    r"|incertae|indet\b|bold:|not?[ _]|synthetic|artificial|environmental|ambiguous[ _]taxa",
    re.I,
)
# UNITE's Fungi_gen_Incertae_sedis, PR2's Dinophyceae_XX, mothur's Bacilli_unclassified and
# Bacilli_ge, EUKARYOME's Dothideales.gen05.
_STAND_IN = re.compile(
    r"(?i:incertae[\W_]*sedis|inc\.[ _]?sed|metagenome|[ _](unclassified|uncultured|unidentified))"
    r"|_(X+|ph|cl|or|fa|ge)$|[._ ](reg|kgd|phy|cls?|ord|fam|gen)\.?\d*$|^cf\.|^[\W\d_]*$"
)
# Homonyms' and subgenera's brackets, and notes on a name's standing.
_REMARK = re.compile(r"(?<=\w) ?\(.*|[. ](s\.str|s\.lat|nom\.prov)\.?$| sp\.?$")
_ITALICS = re.compile(r"</?(?:i|em|b)>|\*")
_BRACKETED = re.compile(r"[\[(\"']+([^\[\]()\"']+)[\])\"']+")

_FORMS = {
    "family": r"\w+(idae|aceae)",
    "order": r"\w{4,}(iformes|ales)|(Cole|Derma|Di|Ephemer|Hemi|Hymen|Lepid|Mec|Megal|Neur|Orth"
    r"|Plec|Psoc|Raphidi|Strepsi|Thysan|Trich|Chir)o?ptera|Odonata|Blattodea|Mantodea|Psocodea"
    r"|Phasmatodea|Siphonaptera|Araneae|Opiliones|Mesostigmata|(Amphi|Deca|Iso)poda|Primates"
    r"|Rodentia|Carnivora|Artiodactyla|Squamata|Testudines|Anura|Caudata|(Cala|Cyclo)[np]oida",
    "class": r"\w{3,}(mycetes|phyceae)|(Magnoli|Lili|Pin|Bry|Polypodi)opsida|\w+proteobacteria"
    r"|(Gastro|Chilo|Diplo|Cephalo|Branchio)poda|Insecta|Arachnida|Collembola|Malacostraca|Aves"
    r"|Mammalia|Amphibia|Reptilia|Actinopter(i|ygii)|Chondrichthyes|Bivalvia|Polychaeta|Ostracoda"
    r"|Clitellata|Anthozoa|Hydrozoa|Bacilli|Clostridia",
    "phylum": r"\w{3,}(mycota|phyta)|Arthropoda|Chordata|Mollusca|Annelida|Nematoda|Cnidaria"
    r"|Porifera|Echinodermata|Platyhelminthes|Rotifera|Bryozoa|Tardigrada|Nemertea|Ciliophora"
    r"|Apicomplexa|Cercozoa|Proteobacteria|Firmicutes|Cyanobacteria|Pseudomonadota|Bacillota",
    "kingdom": r"Animalia|Metazoa|Plantae|Viridiplantae|Fungi|Chromista|Protista|Protozoa"
    r"|Bacteria|Archaea|Eukaryota|Eukarya",
    "other": r"\w{3,}(inae|ini|oidea|oideae|ineae|mycotina)|Acari|Crustacea|Copepoda|Oligochaeta"
    r"|Hirudinea|Hexapoda|Vertebrata|Teleostei|Heteroptera|Hydracarina|Oribatida|Amoebozoa",
}
_FORM = re.compile("|".join(f"(?P<{rank}>{form})" for rank, form in _FORMS.items()), re.I)

# English words that start a description, where a genus would be.
_VERNACULAR = re.compile(
    r"human|mouse|marine|soil|freshwater|(in)?vertebrate|fungal|fungus|bacterial|bacterium|algal"
    r"|archaeon|eukaryot(e|ic)|cloning|expression|vector|plasmid|cytochrome|internal|ribosomal"
    r"|small|large|partial|complete|mitochondrial|primary|secondary|endosymbiont|sample|sequence"
    r"|specimen|voucher|isolate|strain|clone|metagenome|organism|insect|plant|fish",
    re.I,
)
_DESCRIPTION = re.compile(
    r"metagenome|bacterium|archaeon|fungus|eukaryote|organism|vector|construct|enrichment"
    r"|\w*proteobacterium|(cyano|actino)bacterium|gut|soil|sludge|sediment",
    re.I,
)
_NO_EPITHET = re.compile(
    r"(spp?|spec|species|cf|aff|nr|pr|near|gen|n|bin|sect|subg|subgen|ser|sensu|environmental"
    r"|(endo)?symbiont|endophyte|hybrid|cultivar|clade|group|complex|voucher|isolate|strain|clone"
    r"|mitochondri(al|on)|chloroplast|plastid|cytochrome|gene|genes|genomic|complete|partial"
    r"|internal|ribosomal|larvae?|nymphs?|pupae?|adults?|eggs?|juv|juveniles?|imago|exuviae?"
    r"|(fe)?male|immature)(\.|$)|.*[?/]",
    re.I,
)
_GROUP = re.compile(r"(complex|group|grp?|agg|cf|aff|/|or|\?)\.?", re.I)
_PARTICLE = re.compile(r"d[aeiu]|de[lnr]|della|dos|l[ae]|v[ao]n|te[nr]|zur?|d['’].*")
_EPITHET = re.compile(r"(\d{1,2}-(?=[a-z]{4}))?[^\W\d_]+(-[^\W\d_]+)?")
# A capitalised word is an epithet if it ends like Latin, and is not one of these authors.
_LATIN = re.compile(r"[A-Z][a-z]+(a|ae|i|us|um|is|es|ns|[aei]x|ps|or|[fg]er|ense|a[lr]e)")
_AUTHORS = re.compile(
    r"Linnaeus|Fabricius|Scopoli|Rondani|Bezzi|Curtis|Stephens|Evans|Lewis|Harris|Davis|Jones"
    r"|Bates|Forbes|Fries|Matsumura|Costa|Rossi|Bonelli|Spinola|Illiger|Staudinger|Taylor|Berlese"
)
_HYBRID = ("x", "X", "×")
_BEFORE_NAME = re.compile(r"^(?:['\"]|Candidatus[ _]|Ca\. |[x×][ _](?=[A-Z])|×(?=[A-Z]))+")
_AROUND_GENUS = re.compile(r"^\[(\w+)\]")
_SUBGENUS = re.compile(r"[ _]?\([A-Z][a-z]+\)(?=[ _][a-z])|\((?:[A-Z]{2}_|[\d.]+\)).*")
# GTDB splits a genus or species with a letter, and Greengenes2 adds a number.
_SUFFIX = r"_[A-Z]{1,2}(?:_\d+)?"
_FIRST_WORD = re.compile(rf"([^ _]+(?:(?:{_SUFFIX}|_\d{{5,}})(?= |_[a-z]))?)([ _]*)(.*)")
_SUFFIXED = re.compile(rf"[a-z]{{3,}}(?:{_SUFFIX}|_\d{{5,}})$")
_GENOME = re.compile(r"sp\d{9}")


class Name(NamedTuple):
    """What a species cell says."""

    first: str = ""  # the word before the epithet: usually a genus
    species: str = ""
    coded: bool = False  # as "Aedes DHJ02", which is no Linnaean name
    why: str = ""  # there is no species
    is_epithet: bool = False  # the cell leaves the genus out


def spelling(name: str) -> str:
    """What the ways to write one name have in common."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).replace("×", "x")
    return name.casefold().replace("_", " ").replace(" x ", " ").rstrip(".")


@lru_cache(1 << 16)
def higher_taxon(cell: str) -> str:
    """A genus or anything above it, or "" for a placeholder."""
    name = " ".join(_ITALICS.sub("", cell).split())
    if bracketed := _BRACKETED.fullmatch(name):
        name = bracketed[1]
    if is_blank(name) or _UNNAMED.match(name):
        return ""
    # Taxa may be numbered, as in an anonymised table.
    return "" if _STAND_IN.search(name) and not name.isdecimal() else _REMARK.sub("", name)


@lru_cache(1 << 16)
def genus_name(cell: str) -> str:
    """As `higher_taxon`, but a family is no genus, and an author goes."""
    name = re.sub(r"^([A-Z][a-z]+) \D+,? \d{4}$", r"\1", higher_taxon(cell))
    if name.islower() and (_VERNACULAR.fullmatch(name) or _DESCRIPTION.fullmatch(name)):
        return ""
    return "" if re.fullmatch(r"\w+(idae|inae|aceae)(_gen\w*)?", name) else name


@lru_cache(1 << 16)
def rank_of(word: str) -> str:
    """The rank that a name's form shows, "other" for one between RANKS, or else "genus"."""
    form = _FORM.fullmatch(word)
    return str(form.lastgroup) if form else "genus"


def parse_species(cell: str, genus: str, is_prokaryote: bool = False) -> Name:
    """The species in a cell, without subgenus, subspecies, author or voucher.

    A space parts genus and epithet, even if an underscore did. A code stays as it is written.
    """
    cell = " ".join(_ITALICS.sub("", cell).split())
    if is_blank(cell):
        return Name()
    if _UNNAMED.match(cell):
        after = re.match(r"[Uu]n[a-z]+[ _]([A-Z][a-z]+)(?![a-z])", cell)
        first = after[1] if after and not _VERNACULAR.fullmatch(after[1]) else ""
        return Name(first, why="a placeholder")
    cell = re.sub(r"^([A-Z][a-z]?\.)(?=[a-z]{3})", r"\1 ", cell)
    cell = _SUBGENUS.sub("", _AROUND_GENUS.sub(r"\1", _BEFORE_NAME.sub("", cell)))
    if not (parts := _FIRST_WORD.match(cell.replace("×", "× ").replace("  ", " "))):
        return Name(why="not a name")
    first, joiner, rest = parts[1].rstrip(",;"), parts[2][:1], parts[3]
    if genus and re.fullmatch(r"[A-Z][a-z]?\.", first):
        first = genus
    elif genus and _starts_at_epithet(first, joiner, genus):
        name = _with_epithet(genus, " ", cell, f"{genus} {cell}", is_prokaryote)
        words = re.split("[ _]", cell)
        if _VERNACULAR.fullmatch(first) or any(map(_DESCRIPTION.fullmatch, words)):
            return Name(why=SOURCE)
        return name._replace(is_epithet=True)
    if _VERNACULAR.fullmatch(first) or "metagenom" in cell or " phytoplasma" in cell:
        return Name(why=SOURCE)
    if _NO_EPITHET.match(first) and joiner != "_" and not (rest and first.istitle()):
        return Name(why=_OPEN_NAME)
    if not rest:
        return Name(first, why=_OPEN_NAME) if first.isalpha() else Name("", first, coded=True)
    return _with_epithet(first, joiner, rest, cell, is_prokaryote)


def _starts_at_epithet(first: str, joiner: str, genus: str) -> bool:
    is_genus = first.lower() == genus.lower()
    if not (_EPITHET.fullmatch(first) or _GENOME.fullmatch(first)):
        return False
    if first.islower():
        return not joiner or not is_genus
    return not joiner and not is_genus and rank_of(first) == "genus"


def _with_epithet(first: str, joiner: str, rest: str, cell: str, is_prokaryote: bool) -> Name:
    if (
        _SUFFIXED.match(rest)
        and (is_prokaryote or joiner == " ")
        and not _NO_EPITHET.match(rest.partition("_")[0])
    ):
        return Name(first, f"{first} {rest}")
    second, *others = (word.rstrip(",;'\"") for word in re.split("[ _]+", rest))
    sign = ""
    if second in _HYBRID and others and others[0].islower():
        sign, second = f"{second} ", others.pop(0)
    third = others[0] if others else ""
    if _DESCRIPTION.fullmatch(second):
        return Name("" if rank_of(first) == "genus" else first, why=SOURCE)
    # Paenibacillus larvae is a species.
    is_stage = not (second == "larvae" and first.endswith("bacillus"))
    is_open = (_NO_EPITHET.match(second) and is_stage) or _UNNAMED.match(second)
    is_higher = second.istitle() and rank_of(second) != "genus"
    if is_open or is_higher or _GROUP.fullmatch(third) or re.fullmatch("X+", second):
        return Name(first, why=_OPEN_NAME)
    if second in _HYBRID or (third in _HYBRID and len(others) > 1):
        return Name(first, why="a cross of two species")
    if _is_author(second, third):
        return Name(first, why="an author, not an epithet")
    epithet = second.rstrip(".")
    if _GENOME.fullmatch(epithet):
        return Name(first, f"{first} {epithet}")
    if not _EPITHET.fullmatch(epithet) or re.search("[a-z][A-Z]", epithet):
        return Name(first, cell, coded=True)
    is_doubtful = epithet.istitle() and not _LATIN.fullmatch(epithet)
    epithet = epithet.lower() if epithet.istitle() else epithet
    return Name(first, f"{first} {sign}{epithet}", coded=is_doubtful)


def _is_author(word: str, following: str) -> bool:
    if word.islower():
        is_name = following[:1].isupper() or _PARTICLE.fullmatch(following)
        return bool(_PARTICLE.fullmatch(word) and (is_name or not word.isalpha()))
    is_cited = re.fullmatch(r"1[789]\d\d\)?|20\d\d\)?|&|et|ex", following) and word.istitle()
    return bool(is_cited or _AUTHORS.fullmatch(word) or re.match(r"\(|[A-Z][a-z]*\.", word))
