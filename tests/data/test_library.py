import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.support import write
from zslab import UserError
from zslab.data.formats.class_files import read_class_list, read_class_table
from zslab.data.formats.sequences import read_queries
from zslab.data.library import read_library
from zslab.runtime.arrays import texts

TABLE = "id\tfamily\tgenus\tspecies\tsequence\na\tCulicidae\tAedes\tAedes vexans\tACGT\n"
TABLE += "b\tCulicidae\tCulex\tCulex pipiens\tGGTT\n"
EXPECTED = [
    ("a", "ACGT", "Aedes vexans", "Aedes", "Culicidae"),
    ("b", "GGTT", "Culex pipiens", "Culex", "Culicidae"),
]


def records(path, **options):
    library = read_library(path, **options)
    names = [np.append(library.names[rank], "")[library.taxa[:, rank]] for rank in range(3)]
    return list(zip(library.ids, library.views["barcodes"], *names, strict=True))


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        gzip.compress(TABLE.encode()),
        "\ufeff" + TABLE.replace("\n", "\r\n").replace("\t", ";"),
        TABLE.replace("\n", "\r").replace("\t", ", "),
        "My library, 2026\n\n" + TABLE.replace("\nb", "\n\t\t\t\t\n\nb"),
        "sep=|\n" + TABLE.replace("\t", "|"),
        '"' + TABLE.replace("\t", '","').replace("\n", '"\n"')[:-1],
        TABLE.replace("id\t", " Process ID \t")
        .replace("species", "Scientific_Name")
        .replace("sequence", "NUC"),
        TABLE.replace("ACGT", "--ac gu").replace("Aedes vexans", "vexans"),
        TABLE.replace("Aedes vexans", "Aedes (Aedimorphus) vexans arabiensis (Patton, 1905)"),
        TABLE.replace("\nb", "\n" + TABLE.splitlines()[0] + "\nb"),
        ">a;tax=o:Diptera,f:Culicidae,g:Aedes,s:Aedes vexans;\r\nAC\r\nGT\r\n"
        "\ufeff>b;\ttax=f:Culicidae,g:Culex,s:Culex pipiens\nggtt",
        ">a k__Animalia; f__Culicidae; g__Aedes; s__vexans\nACGT\n"
        ">b Animalia;B;C;D;Culicidae;Culex;pipiens\nGGTT",
        ">a|COI-5P|New Zealand|A,B,C,D,Culicidae,None,None,Aedes,Aedes vexans,None\nACGT\n"
        ">b|COI||A,B,C,D,Culicidae,,,Culex,Culex pipiens\nGGTT",
        ">a|COI-5P|Fiji|A,B,C,D,Culicidae,Culicinae,Aedes,Aedes vexans,None\nACGT\n"
        ">b|COI-5P|Fiji|A,B,C,D,Culicidae,None,Culex,Culex pipiens,Culex pipiens molestus\nGGTT",
        ">a;tax=k:Eukaryota_2759,o:order_X_7,f:Culicidae_71,g:Aedes_72,s:Aedes vexans_73\nACGT"
        "\n>b Eukaryota;Obazoa;Metazoa;Arthropoda;Insecta;Culicidae;Culex;Culex pipiens\nGGTT",
        "accession\torganism\ttaxonomy\tsequence\n"
        "a\tAedes vexans\tEukaryota; Metazoa; Ecdysozoa; Arthropoda; Hexapoda; Insecta; Diptera; "
        "Culicidae; Culicinae; Aedini; Aedes; Aedimorphus.\tACGT\n"
        "b\t\tArthropoda;Insecta;Diptera;Culicidae;Culex;pipiens\tGGTT",
        TABLE.replace("\na", "\n1\ta").replace("\nb", "\n2\tb"),
        TABLE.replace("id\t", "processid\tnote\t")
        .replace(
            "a\tCulicidae\tAedes\tAedes vexans",
            'a\t"5 ""km""\n\nN"\tCulicidae\tAedes\t"Aedes vexans"',
        )
        .replace("\nb", '\nb\t"5 km'),
    ],
)
def test_a_library_as_people_save_it(saved):
    assert records(write("library.txt", saved)) == EXPECTED


def test_a_workbook_with_its_table_on_a_later_sheet():
    book = Workbook()
    book.active.append(["notes"])
    hidden, sheet = book.create_sheet("old"), book.create_sheet("new")
    hidden.append(["species", "sequence"])
    hidden.sheet_state = "hidden"
    book.create_sheet("legend").append(["sequence", "the COI read"])
    for line in ("Title", "", *TABLE.replace("\nb\t", "\n7\t").splitlines()):
        sheet.append([int(cell) if cell.isdigit() else cell for cell in line.split("\t")])
    book.save(path := write("library.XLSX", ""))
    assert records(path) == [EXPECTED[0], ("7", *EXPECTED[1][1:])]
    hidden.sheet_state = "visible"
    book.save(path)
    with pytest.raises(UserError, match="in each of old, new"):
        records(path)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Eukaryota;Obazoa;Opisthokonta;Metazoa;Arthropoda;Crustacea;Maxillopoda;Neocalanus;"
         "Neocalanus_cristatus;", ("Neocalanus cristatus", "Neocalanus", "")),
        ("b Eukaryota; Metazoa; Ecdysozoa; Arthropoda; Hexapoda; Insecta; Diptera", ("", "", "")),
        ("b Ab;B;C;D;Culicidae;Aedes;vexans;nipponii", ("Aedes vexans", "Aedes", "Culicidae")),
        ("b Ab;B;C;Diptera;Culicidae;Aedes;vexans;NA", ("Aedes vexans", "Aedes", "Culicidae")),
        ("b Ab;B;C;D;Culicidae;Culicinae;Aedes;vexans", ("Aedes vexans", "Aedes", "Culicidae")),
        ("b Ab;B;C;Clostridiales;Family_XIII;Eubacterium_nodatum_group;",
         ("", "Eubacterium_nodatum_group", "Family_XIII")),
        ("b Arthropoda;Insecta;Diptera;Culicidae;Aedes", ("", "Aedes", "Culicidae")),
        ("b Bacteria;Firmicutes;Clostridia;Clostridiales;Clostridiaceae;Clostridium sensu stricto;",
         ("", "Clostridium sensu stricto", "Clostridiaceae")),
        ("b|COI-5P||A,B,C,D,Culicidae,Culicinae,Aedes,None,None", ("", "Aedes", "Culicidae")),
        ("b|COI-5P||A,B,C,D,Culicidae,Culicinae,Aedini,None,None", ("", "", "Culicidae")),
    ],
)  # fmt: skip
def test_a_lineage_of_other_ranks_gives_no_wrong_name(header, names):
    assert records(write("library.fasta", f">{header}\nACGT"))[0][2:] == names


@pytest.mark.parametrize(
    "name",
    [
        "Aedes sp.",
        "Aedes sp. 3 DEZ-2008",
        "Aedes cf. vexans",
        "Aedes nr. vexans",
        "Aedes pr. vexans",
        "Aedes_sp._X",
        "Aedes SP",
        "Aedes indet.",
        "Aedes unknown",
        "Aedes Meigen",
        "not identified",
        "BOLD:AAA7067",
        "Aedes BOLD:AAA7067",
        "Aedes vexansDHJ02",
        "Aedes vexans complex",
        "None",
        "NA",
        "Aedes",
        "sp.",
    ],
)
def test_a_placeholder_is_no_species_but_keeps_its_genus(name):
    assert records(write("l.tsv", TABLE + f"c\tCulicidae\tAedes\t{name}\tAC\n"))[2] == (
        "c",
        "AC",
        "",
        "Aedes",
        "Culicidae",
    )


def test_one_name_in_two_families_is_two_genera_and_case_makes_no_new_taxon():
    more = "c\tMoraceae\tAedes\tAedes alba\tAC\nd\t\tCULEX\tculex PIPIENS\tAC\n"
    more += "e\tCulicidae\t\tCulex pipiens\tAC\n"
    library = read_library(write("l.tsv", TABLE + more))
    assert list(library.names[1]) == ["Aedes", "Aedes", "Culex"]
    assert library.taxa[1].tolist() == library.taxa[3].tolist() == library.taxa[4].tolist()


@pytest.mark.parametrize(
    ("genus", "cell", "species"),
    [
        ("Aedes", "vexans nipponii", "Aedes vexans"),
        ("Aedes", "aegypti L.", "Aedes aegypti"),
        ("Pica", "pica", "Pica pica"),
        ("Aedes", "A. vexans", "Aedes vexans"),
        ("", "Aedes_vexans (Meigen 1830)", "Aedes_vexans"),
        ("*Aedes*", "<i>Aedes vexans</i> Meigen", "Aedes vexans"),
        ("", "Xestia c-nigrum", "Xestia c-nigrum"),
    ],
)
def test_a_species_as_people_write_it(genus, cell, species):
    assert records(write("l.tsv", TABLE + f"c\t\t{genus}\t{cell}\tAC\n"))[2][2].replace(
        "_", " "
    ) == species.replace("_", " ")


def test_a_higher_taxon_in_a_header_is_no_genus():
    names = ("Megaptera", "Lepidoptera", "Diptera sp. BOLD:AAA1", "Aedini", "Insecta", "Culicidae")
    library = read_library(write("l.fa", "".join(f">r|{name}|COI-5P\nAC\n" for name in names)))
    assert [list(n) for n in library.names[:4]] == [
        [],
        ["Megaptera"],
        ["Culicidae"],
        ["Diptera", "Lepidoptera"],
    ]


def test_a_mistyped_family_does_not_split_a_species():
    more = "c\tCulicidae\tAedes\tAedes vexans\tAC\nd\tCulicide\tAedes\tAedes vexans\tAC\n"
    assert records(write("l.tsv", TABLE + more))[3][2:] == EXPECTED[0][2:]


def test_accents_and_full_stops_make_no_new_taxon():
    rows = ["Aëdes vexans,Culicidae", "Ae\u0308des vexans.,Culicidae."]
    library = read_library(
        write("l.csv", ",AC\n".join(["species,family,sequence\n" + rows[0], rows[1], ""]))
    )
    assert library.taxa.tolist() == [[0, 0, 0, -1, -1, -1, -1]] * 2


def test_bold_s_other_markers_lone_quotes_and_inner_line_breaks():
    header = "processid\tspecies_name\tnotes\tmarkercode\tnucleotides\t\rimage_ids\n"
    rows = [
        'a\tAedes vexans\t"5 km\tCOI-5P\tACGT\t\r1',
        "a\tAedes vexans\t\t16S\tTT\t\r",
        "b\tAedes vexans\tCaf\xe9\tCOI-5P\tGG\t\r",
    ]
    path = write("bold.tsv", (header + "\n".join(rows)).encode("latin-1"))
    assert [record[1] for record in records(path)] == ["ACGT", "GG"]
    assert [record[1] for record in records(path, marker="16s")] == ["TT"]


@pytest.mark.parametrize(
    ("name", "kept", "species"),
    [
        ("bold_v3_combined.tsv", 100, "Aedes vexans"),
        ("bold_v4_combined.tsv", 191, "Alca torda"),
        ("bold_v5_bcdm.tsv", 170, "Cladotanytarsus pallidus"),
        ("bold_v5_portal.tsv", 174, ""),
        ("bold_datapackage_2023.tsv", 197, "Lutzomyia longipalpis"),
        ("bold_pipe.fasta", 184, "Danaus chrysippus"),
        ("ncbi.fasta", 100, "Plecotus austriacus"),
        ("sintax.fasta", 200, "Chironomus bifurcatus"),
        ("sintax_mock_tab.fasta", 24, "Aedes vexans"),
        ("qiime2_seqs.fasta", 23, "Aedes vexans"),
        ("qiime2_seqs_16S.fasta", 16, "Paenibacillus chondroitinus"),
        ("dada2_assignSpecies_16S.fasta", 14, "Rhodococcus erythropolis"),
        ("dada2_assignTaxonomy_16S.fasta", 77, ""),
        ("barcodebert_canada.tsv", 200, "Ablabesmyia aspera"),
    ],
)
def test_real_layouts(shared, name, kept, species):
    path = shared / "formats" / name
    second = path.with_name(name.replace("seqs", "taxonomy")).with_suffix(".tsv")
    found = records(path, taxonomy=second if "qiime" in name else None)
    assert (len(found), found[0][2]) == (kept, species)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        (TABLE.splitlines()[0], "no records"),
        (TABLE.encode("utf-16"), "UTF-16"),
        (TABLE.replace("vexans", "véxans").encode("latin-1"), "line 2.*not UTF-8"),
        (TABLE.replace("sequence", "bases"), "column for sequence"),
        (TABLE.replace("family", "species"), "two columns"),
        (TABLE.replace("Aedes vexans", "Aedes\tvexans"), "line 2: 6 cells"),
        (TABLE.replace("Aedes vexans", '"Aedes vexans'), "line 2.*quote"),
        (gzip.compress(TABLE.encode())[:-12], "cut short"),
        (">a\nACGT\n", "names no species"),
        (">a Aedes vexans\nACGT>b Aedes albus\nAC", "record 1: a header starts inside"),
        ("species,sequence\nA. vexans,AC", "write out the genus"),
        ('species,note,sequence\nAus unus,"big,AC\nAus duo,5",GG', "line 2: a quoted cell runs"),
    ],
)
def test_a_bad_library_is_explained(saved, message):
    with pytest.raises(UserError, match=message):
        read_library(write("library.tsv", saved))


@pytest.mark.parametrize(
    "saved",
    [
        ">a note\nAC\ngu\n\n>a\n>\nGG",
        "@a note\nACGT\n+\n@III\n@a\n\n+\n\n@\nGG\n+\nII\n",
        "Sample ID,seq\na,ACGT\na,\n,GG\n",
    ],
)
def test_no_query_is_dropped(saved):
    assert list(read_queries(write("queries", saved))) == [("a", "ACGT"), ("a", ""), ("3", "GG")]


CLASSES = texts(["001.Black_Tern", "blue+whale"])


def test_class_files_as_people_type_them():
    assert list(
        read_class_list(write("list", "\ufeffclass\r\n\r\nBlue Whale \r\nblack tern"), CLASSES)
    ) == [0, 1]
    table = "Attributes\n\n;Name;Genus;big;wet\n"
    table += "1;BLUE WHALE;B;1,5;2e1\n2;other;O;0;0\n3;black tern;C;-1;0\n"
    classes = read_class_table(write("table.csv", table), CLASSES)
    assert classes.attributes.tolist() == [[-1, 0], [1.5, 20]]
    assert list(classes.genera[classes.genus]) == ["C", "B"]
    names_last = write("table.csv", "TRUE,2,blue whale\n3,4,black tern")
    assert read_class_table(names_last, CLASSES).attributes.tolist() == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("blue+whale,1", "no row for 001"),
        ("blue+whale,1,2\nblack tern,1,", "line 2.*not a number"),
        ("blue+whale,1\nblue whale,2", "two rows"),
        ("blue+whale;1,200\nblack tern;3", "decimal mark"),
        ("blue+whale,1,sea\nblack tern,2,air", "column 3: 'air' is not a number"),
    ],
)
def test_a_bad_attribute_table_is_explained(table, message):
    with pytest.raises(UserError, match=message):
        read_class_table(write("table.csv", table), CLASSES)


PIECES = [
    *"\t,;|\n\r\"'>@+_:.?( \0é\x85",
    "id",
    "species",
    "genus",
    "sequence",
    "taxon",
    "Aedes",
    "vexans",
    "sp.",
    "ACGT",
    "tax=",
    "g:",
    "s__",
    "idae",
    "blue+whale",
    "black tern",
    "1",
]
noise = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(
    st.sampled_from(
        [TABLE, ">a Aedes vexans\nACGT\n", "@a\nAC\n+\nII\n", "blue+whale,1\nblack tern,2\n", ""]
    ),
    st.integers(0, 130),
    noise,
)
def test_mangled_text_is_read_or_refused_but_never_crashes(start, at, inserted):
    path = write("mangled", start[:at] + inserted + start[at:])
    with suppress(UserError):
        library = read_library(path)
        assert (library.taxa[:, 1] >= 0)[library.taxa[:, 0] >= 0].all()
    with suppress(UserError):
        assert all(name for name, _ in read_queries(path))
    with suppress(UserError):
        assert len(read_class_table(path, CLASSES)) == 2
    with suppress(UserError):
        assert set(read_class_list(path, CLASSES)) <= {0, 1}
