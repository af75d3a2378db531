"""Reads and their names, from FASTA, FASTQ or a table."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from zslab.data.formats import limits
from zslab.data.formats.headers import parse_header, parse_lineage
from zslab.data.formats.tables import is_blank, read_records, read_rows
from zslab.data.formats.text import inspect, open_text, readable
from zslab.data.formats.workbooks import is_workbook
from zslab.runtime.errors import UserError

Record = dict[str, str]  # "id" and "sequence", and whichever other COLUMNS the file has

COLUMNS = {
    "id": (
        *("id", "processid", "sampleid", "specimenid", "sequenceid", "seqid", "featureid"),
        *("accession", "asv", "asvid", "otu", "otuid", "readid", "queryid", "recordid"),
        *("specimen", "sample", "query", "read", "identifier", "name"),
        *("samplename", "sequencename", "seqname", "queryname", "header", "label"),
        "",  # R leaves its row names without a heading
    ),
    "sequence": (
        *(
            "sequence",
            "nucleotides",
            "nuc",
            "nucraw",
            "seq",
            "dnabarcode",
            "dnasequence",
            "coisequence",
        ),
        *("barcodesequence", "sequences", "dna", "coi", "barcode"),
    ),
    "species": ("species", "speciesname", "scientificname", "organism", "specificepithet"),
    "genus": ("genus", "genusname"),
    "family": ("family", "familyname"),
    "order": ("order", "ordername"),
    "class": ("class", "classname"),
    "phylum": ("phylum", "phylumname"),
    "kingdom": ("kingdom", "kingdomname"),
    "lineage": ("taxonomy", "taxon", "lineage"),
    "marker": ("markercode", "marker", "gene", "locus"),
    "image": ("image", "imagepath", "imagefile", "photo"),
    "feature_row": ("featurerow",),
}

_AS_DNA = str.maketrans("Uu", "TT", "-.~ \t\r\n\xa0")


def read_references(path: Path, taxonomy: Path | None = None) -> Iterator[Record]:
    """`taxonomy` is QIIME 2's second file, which names the records of the first by id."""
    lineages = _read_taxonomy(taxonomy) if taxonomy else None
    for record in _read(path, COLUMNS, limits.FILE_BYTES):
        if "header" in record:
            header = record["header"]
            record |= {"id": _first_word(header)} if lineages else parse_header(header)
        if lineage := lineages.get(record.get("id", "")) if lineages else record.get("lineage"):
            is_name = not re.search("[;:]|__", lineage)
            named = {"species": lineage} if is_name else parse_lineage(lineage)
            record |= {rank: name for rank, name in named.items() if is_blank(record.get(rank, ""))}
        yield record


def read_queries(path: Path) -> Iterator[tuple[str, str]]:
    """Ids and reads, streamed. One with no id takes its number in the file."""
    records = _read(path, {key: COLUMNS[key] for key in ("id", "sequence")}, math.inf)
    for number, record in enumerate(records, 1):
        name = _first_word(record["header"]) if "header" in record else record.get("id")
        yield name or str(number), record["sequence"]


def checked_read(text: str, place: object) -> str:
    """In capitals, with T for U and no gaps."""
    read = "" if is_blank(text) else text.translate(_AS_DNA).upper()
    if ">" in read:
        raise UserError(f"{place}: a header starts inside the read. Put it on a line of its own.")
    if len(read) > limits.READ_BASES:
        raise UserError(
            f"{place}: {len(read):,} bases are over the limit of {limits.READ_BASES:,}."
        )
    return read


def _read(path: Path, columns: dict[str, tuple[str, ...]], most_bytes: float) -> Iterator[Record]:
    head = "" if is_workbook(path) else inspect(path, most_bytes)
    start = re.match(r"(?:\s*[#;].*\n)*\s*([>@])", head)
    if start:
        records = _sequence_file(path, start[1])
    else:
        records = read_records(path, columns, ["sequence"], head)
    for number, record in records:
        place = f"{path}, {'record' if start else 'line'} {number}"
        record["sequence"] = checked_read(record["sequence"], place)
        yield record


def _sequence_file(path: Path, mark: str) -> Iterator[tuple[int, Record]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    number = 0
    with open_text(path) as file:
        # A header that is indented, or follows a joined file's byte-order mark, is still one.
        lines = (line.lstrip("\ufeff \t") or "\n" for line in file)
        entries = SimpleFastaParser(lines) if mark == ">" else FastqGeneralIterator(file)
        try:
            for number, (header, read, *_) in enumerate(entries, 1):
                header = readable(header.strip(), path, f"record {number}")
                yield number, {"header": header, "sequence": read}
        except UserError:
            raise
        except ValueError as error:
            raise UserError(f"{path}, record {number + 1}: {error}") from None


def _read_taxonomy(path: Path) -> dict[str, str]:
    rows = read_rows(path, lambda cells: len(cells) > 1)
    if rows is None:
        raise UserError(f"{path} must have two columns: each record's id, and its lineage.")
    return {
        cells[0].strip(): readable(cells[1].strip(), path, f"line {line}")
        for line, cells in rows
        if len(cells) > 1
    }


def _first_word(header: str) -> str:
    return header.split(maxsplit=1)[0] if header else ""
