"""The names that FASTA headers and lineage strings carry."""

import re
from itertools import pairwise

from zslab.data.formats.names import higher_taxon, rank_of

_ABOVE = {"d": "kingdom", "k": "kingdom", "p": "phylum", "c": "class"}
_RANKS = {"o": "order", "f": "family", "g": "genus", "s": "species"}
_ORDER, _FAMILY, _GENUS, _SPECIES = range(3, 7)  # places in a lineage of the seven usual ranks
_RANKED = re.compile(r"(?:^|[;,=|\s])([dkpcofgs])(?:__|:)([^;,|\t]*)")
_NAME = re.compile(r"[A-Z][a-z]\w*(\s|$)")
_WORD = re.compile(r"[A-Z][a-z]+\.?")
_BINOMIAL = re.compile(r"[A-Z][a-z]+[ _](?!sensu|genera|incertae)([a-z]{3,}|sp\.?)([ _]|$)")
# MIDORI2 ends each name in NCBI's number for it, and names a missing rank after the next.
_MIDORI_MARKS = re.compile(r"^(?:order|family|genus)_.*|_\d+$")


def parse_lineage(text: str) -> dict[str, str]:
    """`k__…;g__Aedes` (QIIME 2), `k:…,g:Aedes` (SINTAX), or bare names (DADA2, GenBank)."""
    is_midori = "Eukaryota_2759" in text
    ranked = _RANKED.findall(text)
    names = [name.strip() for _, name in ranked] or re.split(r"\s*;\s*", text.strip().rstrip("; "))
    if is_midori:
        names = [_MIDORI_MARKS.sub("", name) for name in names]
    if not ranked:
        return _by_place(names) or _by_form(names)
    return {(_ABOVE | _RANKS)[r]: name for (r, _), name in zip(ranked, names, strict=True)}


def _by_place(names: list[str]) -> dict[str, str] | None:
    """None unless the names can run from the kingdom down the seven usual ranks."""
    kinds = [rank_of(name.partition("_")[0]) for name in names]  # as in Clostridiaceae_1
    genus, species = [*names[_GENUS:], "", ""][:2]
    is_long = len(names) > _SPECIES + 1
    if "family" not in kinds:
        is_genus = rank_of(genus) == "genus" and not _BINOMIAL.match(genus)
        fits = not is_long and (is_genus or kinds[_ORDER] == "order")
    else:
        has_more_ranks = is_long and (rank_of(genus) != "genus" or _WORD.fullmatch(species))
        fits = kinds.index("family") == _FAMILY and not has_more_ranks
    return dict(zip(_RANKS.values(), names[_ORDER:], strict=False)) if fits else None


def _by_form(names: list[str]) -> dict[str, str]:
    """Of any number of ranks, only those whose names show what they are."""
    names = [name.rstrip(".") for name in names]
    ranks = {kind: name for name in names if (kind := rank_of(name)) in ("order", "family")}
    below = names[names.index(ranks["family"]) + 1 :] if "family" in ranks else names[-1:]
    if binomial := next((name for name in below if _BINOMIAL.match(name)), None):
        return ranks | {"species": binomial}
    for genus, epithet in pairwise(below):
        if epithet.islower():
            return ranks | {"genus": genus, "species": epithet}
    if "family" in ranks and len(below) == 1 and rank_of(below[0]) == "genus":
        return ranks | {"genus": below[0]}
    return ranks


def _of_bold(names: list[str]) -> dict[str, str]:
    """Kingdom to subfamily, a tribe in later exports, genus, species, and perhaps subspecies."""
    ends_early = not higher_taxon(names[7]) and rank_of(names[6]) == "genus"
    genus = 6 if len(names) == 9 and (" " in names[7] or ends_early) else 7
    return dict(zip(_RANKS.values(), [*names[3:5], *names[genus:]], strict=False))


def parse_header(header: str) -> dict[str, str]:
    """The id, and whichever of the ranks and the marker the header gives."""
    first, rest = [*header.split(maxsplit=1), "", ""][:2]
    if sintax := re.match(r"(.*?)[;\s]*\btax=(.*)", header):
        return {"id": sintax[1], **parse_lineage(sintax[2])}
    # DADA2's assignTaxonomy has no id.
    if re.match(r"[dk]__|([A-Z][A-Za-z_]+|Eukaryota_2759);(?!size=)", header):
        return {"id": "", **parse_lineage(header)}
    if re.search(r"[|\s][dk]__", header) or re.match(r"[A-Z][A-Za-z_]+;", rest):
        return {"id": first.split("|k__")[0], **parse_lineage(rest or header)}
    fields = [field.strip() for field in header.split("|")]
    if len(fields) == 4 and len(names := fields[3].split(",")) > 8:  # BOLD v5, and data packages
        return {"id": fields[0], "marker": fields[1], **_of_bold(names)}
    if "|" in first and _NAME.match(fields[1]):  # BOLD
        return dict(zip(("id", "species", "marker"), fields, strict=False))
    title = re.sub(r"^(UNVERIFIED|PREDICTED|TPA|MAG)\w*: ", "", rest)
    if _NAME.match(title):  # GenBank, and DADA2's assignSpecies
        return {"id": first, "species": title}
    return {"id": first}
