"""Queries as the field's tools leave them."""

import gzip
import io
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import write
from zslab import UserError
from zslab.data.formats import limits
from zslab.data.formats.sequences import read_queries

A, B = "ACGTTGCA" * 12, "GGATCCTA" * 13


def queries(saved, name="queries"):
    return list(read_queries(write(name, saved)))


def trace(read):
    """The least ABIF file: a header, a directory of called bases and qualities, and those."""
    entry, start = struct.Struct(">4sI2H4I"), 128 + 2 * 28
    head = b"ABIF" + struct.pack(">H", 101) + entry.pack(b"tdir", 1, 1023, 28, 2, 56, 128, 0)
    tags = [
        entry.pack(tag, 2, 2, 1, len(read), len(read), start + place * len(read), 0)
        for place, tag in enumerate((b"PBAS", b"PCON"))
    ]
    return head.ljust(128, b"\0") + b"".join(tags) + read.encode() + b"(" * len(read)


@pytest.mark.parametrize(
    "saved",
    [
        f"zOTU\tS1\tS2\tsequence\nx\t1\t2\t{A}\ny\t3\t4\t{B}",
        f"S1,Cluster,consensus\n1,x,{A}\n2,y,{B}",
        f'"sequence"\t"abundance"\n"x"\t"{A}"\t5\n"y"\t"{B}"\t3\n',
        f'"sequence" "abundance"\n"x" "{A}" 5\n"y" "{B}" 3\n',
        f'"x"\n"x" "{A}"\n"y" "{B}"\n',
        f'"","zOTU","seq"\n"1","x","{A}"\n"2","y","{B}"\n',
        f"x\t{A}\ny\t{B}",
        f"```csv\nid,n,seq\nx,1,{A}\ny,2,{B}\nTotal,3,\n```",
        f"id,sequence,length\n,,-\nx,{A},96\ny,{B},104",
        f"id,sequence,length\n(text),bases,bp\nx,{A},96\ny,{B},104",
        f"id\tsequence\n#q2:types\tcategorical\nx\t{A}\ny\t{B}",
        f"My reads\n\nx;{A}\ny;{B}",
    ],
)
def test_ids_and_reads_are_found_whatever_their_columns_are_called(saved):
    assert queries(saved) == [("x", A), ("y", B)]


def test_a_first_query_without_a_read_is_no_row_of_units():
    assert queries(f"id,sequence\nx,\ny,{B}") == [("x", ""), ("y", B)]


def test_r_names_a_single_row():
    assert queries(f"sequence\tabundance\nx\t{A}\t5\n") == [("x", A)]


@pytest.mark.parametrize(
    "saved",
    [
        f'"","{A}","{B}"\n"S1",1,0\n"S2",3,4\n',
        f"{A}\t{B}\nS1\t1\t0\n",
        f"site,{A},{B},Total\nS1,1,0,1\n",
        f",S1\n{A},1\n{B},0\nTotal,1",
        f'"{A}" "{B}"\n"S1" 1 0\n',
        f'"","S1","S2"\n"{A}",1,3\n"{B}",0,4\n',
        f"S1\tS2\n{A}\t1\t3\n{B}\t0\t4\n",
    ],
)
def test_a_read_is_its_own_id_in_a_sequence_table(saved):
    assert queries(saved) == [(A, A), (B, B)]


def test_a_sequence_table_may_be_wider_than_a_line(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    assert len(queries("," + ",".join([A] * 3000) + "\nS1" + ",1" * 3000)) == 3000


@pytest.mark.parametrize(
    ("saved", "reads"),
    [
        (A, [A]),
        (f"{A[:60]}\r\n{A[60:].lower()}\r\n", [A]),
        (f"{A}\n{A}\n{B}", [A, A, B]),
        (f"{A[:60]}\n{A[60:]}\n\n{B}", [A, B]),
        (f"sequence,abundance\n{A},9\n{B},4", [A, B]),
    ],
)
def test_reads_without_ids_are_numbered(saved, reads):
    assert queries(saved) == [(str(number), read) for number, read in enumerate(reads, 1)]


def test_an_archive_of_traces_and_reads():
    with zipfile.ZipFile("plate.zip", "w") as archive:
        archive.writestr("run/b.ab1", trace(B))
        archive.writestr("run/a.fasta.gz", gzip.compress(f">OTU_1;size=3;\n{A}".encode()))
        archive.writestr("run/report.txt", "fine")
    assert list(read_queries(Path("plate.zip"))) == [("OTU_1;size=3;", A), ("b", B)]


def test_standard_input(monkeypatch):
    def piped(data):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return list(read_queries(Path("-")))

    assert piped(gzip.compress(f">x\n{A}".encode())) == [("x", A)]
    with pytest.raises(UserError, match=r"^Standard input is empty"):
        piped(b"")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is a binary file"),
        (f">x\n{A}".encode("utf-16"), "UTF-16"),
        (b"7z\xbc\xaf'\x1c\0\4", r"\.7z or \.rar archive\. Unpack it"),
        (tarfile.TarInfo("a.fasta").tobuf(), r"End its name in \.tar"),
        (gzip.compress(b"\x89HDF\r\n\x1a\n\0"), "HDF5.* not gzipped"),
        (f"a\tb\nx\t1\t{A}\ny\t{B}\n", "line 2: 3 cells under 2"),
        (trace(A)[:16] + b"\0\0\xff\xff\xff\xff" + trace(A)[22:], "directory does not fit"),
        (trace(A)[:140], "Sanger trace"),
        (f"well,forward,reverse\nx,{A},{B}", "columns 2 and 3 both hold DNA"),
    ],
)
def test_bad_queries_are_explained(saved, message):
    with pytest.raises(UserError, match=message):
        queries(saved)


def test_the_shared_queries(shared):
    for path in (shared / "cases" / "queries").iterdir():
        assert {len(read) for _, read in read_queries(path)} == {450}, path.name
