"""The names that FASTA headers and lineage strings carry."""

import re

_RANKS = {"o": "order", "f": "family", "g": "genus", "s": "species"}
_UNRANKED = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
_RANKED = re.compile(r"(?:^|[;,=|\s])([dkpcofgs])(?:__|:)([^;,|\t]*)")
_NAME = re.compile(r"[A-Z][a-z]\w*(\s|$)")


def parse_lineage(text: str) -> dict[str, str]:
    """`k__…;g__Aedes` (QIIME 2), `k:…,g:Aedes` (SINTAX), or ranks by position (DADA2)."""
    if ranked := _RANKED.findall(text):
        return {_RANKS[rank]: name.strip() for rank, name in ranked if rank in _RANKS}
    names = zip(_UNRANKED, text.split(";"), strict=False)
    return {rank: name.strip() for rank, name in names if rank in _RANKS.values()}


def parse_header(header: str) -> dict[str, str]:
    """The id, and whichever of the ranks and the marker the header gives."""
    first, rest = [*header.split(maxsplit=1), "", ""][:2]
    if sintax := re.match(r"(.*?)[;\s]*\btax=(.*)", header):
        return {"id": sintax[1], **parse_lineage(sintax[2])}
    if re.match(r"[dk]__|[A-Z][A-Za-z_]+;(?!size=)", header):  # DADA2's assignTaxonomy has no id
        return {"id": "", **parse_lineage(header)}
    if re.search(r"[|\s][dk]__", header) or re.match(r"[A-Z][A-Za-z_]+;", rest):
        return {"id": first.split("|k__")[0], **parse_lineage(rest or header)}
    fields = [field.strip() for field in header.split("|")]
    if len(fields) == 4 and len(names := fields[3].split(",")) > 8:  # BOLD v5, with tribes
        ranks = {"order": names[3], "family": names[4], "genus": names[7], "species": names[8]}
        return {"id": fields[0], "marker": fields[1], **ranks}
    if "|" in first and _NAME.match(fields[1]):  # BOLD
        return dict(zip(("id", "species", "marker"), fields, strict=False))
    title = re.sub(r"^(UNVERIFIED|PREDICTED|TPA|MAG)\w*: ", "", rest)
    if _NAME.match(title):  # GenBank, and DADA2's assignSpecies
        return {"id": first, "species": title}
    return {"id": first}
