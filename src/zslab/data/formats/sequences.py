"""The records of a file of reads: FASTA, FASTQ, GenBank, EMBL, a Sanger trace or a table."""

import math
import re
import struct
import warnings
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from zslab.data.formats import limits
from zslab.data.formats.archives import SEQUENCE_FILE, TABLE_FILE, matching, only, unpacked
from zslab.data.formats.damage import reading
from zslab.data.formats.headers import first_word
from zslab.data.formats.sequence_tables import is_read, read_sequence_table
from zslab.data.formats.tables import is_blank
from zslab.data.formats.text import inspect, open_text, readable
from zslab.data.formats.workbooks import is_workbook
from zslab.runtime.errors import UserError

Record = dict[str, str]  # "sequence", and a "header" or whichever other COLUMNS the file has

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
    "kingdom": ("kingdom", "kingdomname", "domain", "superkingdom"),
    "lineage": ("taxonomy", "taxon", "lineage"),
    "marker": ("markercode", "marker", "gene", "locus"),
    "image": ("image", "imagepath", "imagefile", "photo"),
    "feature_row": ("featurerow",),
}

_AS_DNA = str.maketrans("Uu", "TT", "-.~ \t\r\n\xa0")
_WIDEST_WRAP = 80  # bases on a line


def read_queries(path: Path) -> Iterator[tuple[str, str]]:
    """Stream the reads of a file.

    Parameters
    ----------
    path : Path
        FASTA, FASTQ, GenBank, an .ab1 trace, bare reads or a table; or an archive of those, whose
        files are read in the order of their names; or ``-`` for standard input.

    Yields
    ------
    id : str
        As given, with any ``;size=``. A read without one takes its number, from 1; in DADA2's
        sequence table, a read is its own id.
    read : str
        In capitals, with T for U and no gaps. It may be empty.

    Raises
    ------
    UserError
        If the file is damaged, ambiguous or of another kind.
    """

    def choose(names: list[str]) -> list[str]:
        return matching(names, [SEQUENCE_FILE]) or only(path, "queries", TABLE_FILE)(names)

    columns = {key: COLUMNS[key] for key in ("id", "sequence")}
    with unpacked(path, choose) as files:
        records = (r for file in files for r in read_sequences(file, columns, are_queries=True))
        for number, record in enumerate(records, 1):
            name = first_word(record["header"]) if "header" in record else record.get("id")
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


def read_sequences(
    path: Path, columns: dict[str, tuple[str, ...]], are_queries: bool = False, find_id: bool = True
) -> Iterator[Record]:
    """The records of a file that is no archive. `columns` and `find_id` apply to a table."""
    limits.check_file(path)
    with path.open("rb") as file:
        is_trace = file.read(5) == b"ABIF\0"
    most_bytes = math.inf if are_queries else limits.FILE_BYTES
    head = "" if is_trace or is_workbook(path) else inspect(path, most_bytes, are_queries)
    unit = "record"
    if is_trace:
        records = _trace(path)
    elif start := re.match(r"(?:\s*[#;].*\n)*\s*([>@])", head):
        records = _sequence_file(path, start[1])
    elif start := re.search(r"^(LOCUS  |ID   ).* (bp|BP)\b", head[:2000], re.M):
        records = _flat_file(path, is_embl=start[1] != "LOCUS  ")
    elif is_read("".join(head.split())) and is_read("".join(head.lstrip().splitlines()[0].split())):
        records = _bare_reads(path)
    else:
        unit, records = "line", read_sequence_table(path, columns, head, find_id)
    for number, record in records:
        record["sequence"] = checked_read(record["sequence"], f"{path}, {unit} {number}")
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


def _flat_file(path: Path, is_embl: bool) -> Iterator[tuple[int, Record]]:
    from Bio import BiopythonParserWarning
    from Bio.GenBank.Scanner import EmblScanner, GenBankScanner

    number = 0
    with open_text(path) as file:
        entries = (EmblScanner if is_embl else GenBankScanner)().parse_records(file, False)
        while True:
            number += 1
            with reading(f"{path}, record {number}", "EMBL" if is_embl else "GenBank"):
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", BiopythonParserWarning)
                    if (entry := next(entries, None)) is None:
                        return
                if any("Premature end" in str(warning.message) for warning in caught):
                    raise ValueError("the file ends inside it")
                read = str(entry.seq) if entry.seq.defined else ""
            names = [*entry.annotations.get("taxonomy", ()), entry.annotations.get("organism", "")]
            lineage = readable("; ".join(names), path, f"record {number}")
            yield number, {"id": entry.id, "lineage": lineage, "sequence": read}


def _trace(path: Path) -> Iterator[tuple[int, Record]]:
    """The bases that the sequencer called, under the file's name, since samples' names repeat."""
    from Bio import SeqIO

    size = path.stat().st_size
    limits.check_size(path, size, size)
    with reading(path, "a Sanger trace"):
        with path.open("rb") as file:
            entry_bytes, entries = struct.unpack(">16xHI", file.read(22))
        if entry_bytes != 28 or entry_bytes * entries > size:  # Biopython would loop for hours
            raise ValueError("its directory does not fit")
        read = str(SeqIO.read(path, "abi").seq)
    yield 1, {"id": path.stem, "sequence": read}


def _bare_reads(path: Path) -> Iterator[tuple[int, Record]]:
    """A read on each line; but a paragraph of short lines of one length is one read, wrapped."""
    with open_text(path) as file:
        lines = ("".join(line.split()) for line in file)
        paragraphs = (list(group) for is_filled, group in groupby(lines, bool) if is_filled)
        number = 0
        for *full, last in paragraphs:
            widths = set(map(len, full))
            is_wrapped = len(widths) == 1 and len(last) <= min(widths) <= _WIDEST_WRAP
            for read in ["".join([*full, last])] if is_wrapped else [*full, last]:
                yield (number := number + 1), {"sequence": read}
