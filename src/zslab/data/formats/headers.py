"""Where a library's FASTA headers keep the id, the names and the marker.

The rule is the same for every database. The names are the ranks that tag themselves, else a list
of names, else the field in which the file's headers most often have a binomial.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zslab.data.formats.lineages import ROOT, Ranks, find_tagged, read_lineages
from zslab.data.formats.names import KINGDOM, RANKS, SPECIES, parse_species, rank_of
from zslab.runtime.errors import UserError

_SAMPLE = 500  # headers, spread over the file, that decide which field is which
_NO_RANKS = ("",) * len(RANKS)

_TOP = rf"(?:{ROOT}|(?:D_0__)?(?:Bacteria|Archaea|Eukary(?:ot)?a|Animalia|Metazoa|Fungi|Plantae))"
_WORD = r"[A-Z](?:[a-z][\w-]*)?"
_STARTS = {
    mark: [
        re.compile(rf"(?<![^\s|;,=#])(?:{first}){re.escape(mark)}")
        for first in (rf"{_TOP}(?:_\d+|:\w+)?", rf"{_WORD}{re.escape(mark)} ?{_WORD}")
    ]
    for mark in ";,|\t"
}
_ENDS = {";": re.compile(r"[|\t]| \[\w+=|$"), ",": re.compile(r"[;|\t]|$")}

_ATTRIBUTES = re.compile(r"(?<=\s)(?:\w+=[^;=]*;\s*)+|^([^{]*)\{\".*\}\s*")
_DEFINITION = re.compile(r'"definition": ?"([^"]*)')
_BEFORE_TITLE = re.compile(r"^(?:(?:UNVERIFIED|PREDICTED|TPA|MAG|TSA|TLS)\w*:? |Mitochondrion )+")
_AFTER_NAME = re.compile(
    r"^(\S+\s+\S.*?) (?:voucher|isolate|strain|clone|haplotype|gene|mitochondri|chloroplast"
    r"|cytochrome|internal|small subunit|complete|partial|\d+S |CO[I1X]).*"
)
_STARTS_AS_BINOMIAL = re.compile(r"['\[]?[A-Z][a-z]+\]?(_[A-Z]{1,2})?[ _](\(\w+\) )?[a-z×]")
_STARTS_AS_NAME = re.compile(r"[A-Z][a-z]\w*(\s|$)")
_DATABASE = re.compile(r"gb|gi|emb|dbj|ref|lcl|ENA")
_MARKER = re.compile(
    r"(CO(I{1,3}|[1-3])|COX[1-3I]+|CYT ?B|ND[1-6]L?|ATP[68]|\d+(\.8)?S|ITS[12]?|matK|rbcL|trn[A-Z]"
    r"|rpo[BC]|psb[A-Z]|tufA|EF1|H3|CAD|Wnt1|D-loop|UPA|LSU|SSU)(a|[-_ ]\S+)?",
    re.I,
)


class Header(NamedTuple):
    """What one header says."""

    id: str
    label: str  # the part that names the record, as written
    ranks: Ranks
    marker: str


class _Field(NamedTuple):
    """A place in a header: a field between marks, or all that follows some words."""

    mark: str
    place: int

    def of(self, header: str) -> str:
        if self.mark == " ":
            parts = header.split(maxsplit=self.place)
            if not all(word.istitle() for word in parts[1 : self.place]):
                return ""  # only higher taxa may come between; a binomial deep in a title is a host
        else:
            parts = header.split(self.mark, self.place if self.mark == "_" else -1)
        text = parts[self.place].strip() if len(parts) > self.place else ""
        return _BEFORE_TITLE.sub("", text)


def first_word(header: str) -> str:
    """A FASTA record's usual id."""
    return next(iter(header.split(maxsplit=1)), "")


def parse_headers(headers: Sequence[str], path: Path, is_fasta: bool = True) -> list[Header]:
    """Read all the headers of a library.

    Parameters
    ----------
    headers : sequence of str
        Without their ``>``.
    path : Path
        The file, for messages.
    is_fasta : bool
        False for the joined cells of a table's rows, where a lone word is not taken for a name.

    Returns
    -------
    list of Header
        One for each header. An id that a header lacks is "".

    Raises
    ------
    UserError
        If two fields hold species, and nothing says which is the record's own.
    """
    ids, labels, rests = [], [], []
    for header in headers:
        start, end = span = _lineage_span(header)
        before = re.sub(r"[\s;]*\b(tax\w*|[Ll]ineage)=$|[\s;|,#]+$", "", header[:start])
        before = before.partition("###")[0]
        is_fields = "|" in before and "__" not in header and "tax=" not in header
        name = before if "tax=" in header else first_word(before).rstrip(";")
        ids.append(_id_field(before, "|") if is_fields else name)
        labels.append(header[start:end])
        rests.append(header if span == (0, 0) else header[:start] + header[end:])
    lineages = read_lineages(filter(None, labels))
    ranks = [lineages.get(label, _NO_RANKS) for label in labels]

    # Lineages that all stop at the genus may have the species beside them.
    have_species = any(lineage[SPECIES] for lineage in lineages.values())
    shapes = defaultdict(list)  # files of several layouts are often joined
    for row, (label, rest) in enumerate(zip(labels, rests, strict=True)):
        if not (label and have_species):
            shapes[bool(label), "|" in first_word(rest)].append(row)
    for (has_lineage, _), rows in shapes.items():
        texts = [_without_attributes(rests[row]) for row in rows]
        field = _name_field(texts, path, is_fasta and not has_lineage)
        for row, text in zip(rows, texts, strict=True):
            name = _AFTER_NAME.sub(r"\1", field.of(text), 1) if field else ""
            ranks[row] = (name, *ranks[row][1 : KINGDOM + 1]) if name else ranks[row]
            if has_lineage:
                labels[row] = f"{labels[row]} {name}".strip()
            else:
                ids[row], labels[row] = _id(text, field), name
    marker = _marker_field(headers)
    markers = [marker.of(header) if marker else "" for header in headers]
    return list(map(Header, ids, labels, ranks, markers, strict=True))


def _lineage_span(header: str) -> tuple[int, int]:
    if tagged := find_tagged(header):
        return tagged[:2]
    for mark, forms in _STARTS.items():
        for is_rooted, form in zip((True, False), forms if mark in header else (), strict=False):
            if not (found := form.search(header)):
                continue
            ending = _ENDS[mark].search(header, found.start()) if mark in _ENDS else None
            end = ending.start() if ending else len(header)
            names = header[found.start() : end].split(mark)
            shown = sum(rank_of(name.strip()) != "genus" for name in names)
            if is_rooted and (mark == ";" or len(names) > 2):
                return found.start(), end
            # Bars and tabs part many things besides names, so such a list must show more.
            if shown + (len(names) > 4) > (mark not in _ENDS):
                return found.start(), end
    return 0, 0


def _without_attributes(header: str) -> str:
    """OBITools puts its annotations between the id and the title, or the title among them."""
    if title := _DEFINITION.search(header):
        return f"{first_word(header)} {title[1]}"
    return _ATTRIBUTES.sub(r"\1", header)


def _sample(headers: Sequence[str]) -> Sequence[str]:
    return headers[:: max(len(headers) // _SAMPLE, 1)]


def _name_field(headers: Sequence[str], path: Path, may_be_lone: bool) -> _Field | None:
    sample = _sample(headers)
    fields = [
        _Field(mark, place)
        for mark, most in (("|", 20), ("\t", 20), (";", 9), (" ", 8), ("_", 6), (",", 9), (":", 3))
        if mark == " " or 2 * sum(mark in header for header in sample) >= len(sample)
        for place in range(most + 1)
    ]
    found = {field: [_binomial(field.of(header)) for header in sample] for field in fields}
    counts = {field: sum(map(bool, names)) for field, names in found.items()}
    usual = _Field("|" if "|" in first_word(sample[0]) else " ", 1)
    named = sum(bool(_STARTS_AS_NAME.match(usual.of(header))) for header in sample) * may_be_lone
    best = max(fields, key=lambda field: (counts[field], len(set(found[field]))))
    if not counts[best] or named > 4 * counts[best]:
        return (
            usual if named else None
        )  # genera, families or codes, where BOLD and GenBank put them
    for rival in fields:
        pairs = [
            (a, b) for a, b in zip(found[best], found[rival], strict=True) if a and b and a != b
        ]
        varies = len(set(found[rival])) > 1 or len(set(found[best])) == 1
        if rival.mark == best.mark not in " _" and varies and 2 * len(pairs) > counts[best]:
            raise UserError(
                f"{path} has two species in a header, such as {' and '.join(pairs[0])}. Keep only "
                "the record's own, or give the names in a taxonomy file."
            )
    return best


def _binomial(text: str) -> str:
    if not _STARTS_AS_BINOMIAL.match(text):
        return ""
    name = parse_species(text, "")
    return name.first if re.match(r"\w+[ _]sp(\b|_)", text) else name.species * (not name.coded)


def _id(header: str, field: _Field | None) -> str:
    if field and field.mark not in " _":
        others = header.split(field.mark)
        if field.place == 0:
            return first_word(others[1]) if len(others) > 1 else ""
        if field.mark != "|" or " " not in others[0]:
            return _id_field(field.mark.join(others[: field.place]), field.mark)
    if field and field.place == 0 and not _binomial(first_word(header)):
        return ""  # the header starts with the name
    return first_word(header)


def _id_field(text: str, mark: str) -> str:
    """The first field that is not the name of a database."""
    fields = [field.strip() for field in text.split(mark)]
    return next((field for field in fields if not _DATABASE.fullmatch(field)), fields[0])


def _marker_field(headers: Sequence[str]) -> _Field | None:
    sample = [header for header in _sample(headers) if "|" in header]
    for field in (_Field("|", place) for place in range(1, 5)):
        if 2 * sum(bool(_MARKER.fullmatch(field.of(header))) for header in sample) > len(sample):
            return field
    return None
