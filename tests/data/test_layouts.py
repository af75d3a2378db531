"""Each database's layout, as its makers or its users' tools write it, on invented records."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from tests.support import write
from zslab import UserError
from zslab.data.formats import limits
from zslab.data.formats.sequences import read_queries
from zslab.data.library import read_library

READ = "ACGTTGCAAGCTTACGGATCCATG"
TAXA = [
    ("Eukaryota", "Arthropoda", "Insecta", "Diptera", "Culicidae", "Aedes", "vexans"),
    ("Eukaryota", "Arthropoda", "Insecta", "Diptera", "Culicidae", "Culex", "pipiens"),
    ("Eukaryota", "Chordata", "Actinopteri", "Gadiformes", "Gadidae", "Gadus", "morhua"),
]
FASTA = ">a Aedes vexans\nACGT\n"


def lineages(library):
    """From the species up."""
    columns = [np.append(n, "")[t] for n, t in zip(library.names, library.taxa.T, strict=True)]
    return list(zip(*columns, strict=True))


def filled(template):
    return [
        template.format(**dict(zip("kpcofge", taxon, strict=True)), id=f"AB{number}")
        for number, taxon in enumerate(TAXA, 1)
    ]


def expected(ranks):
    return [
        tuple(name * (rank in ranks) for rank, name in zip("sgfocpk", names, strict=True))
        for *above, e in TAXA
        for names in [(f"{above[-1]} {e}", *above[::-1])]
    ]


ALL = "kpcofgs"
LAYOUTS = {
    "UNITE general": ("{g}_{e}|{id}|SH1.10FU|reps|k__{k};p__{p};c__{c};o__{o};f__{f};g__{g};"
                      "s__{g}_{e}", ALL, "Aedes_vexans|AB1|SH1.10FU|reps"),
    "UNITE full": ("{id}|k__{k};p__{p};c__{c};o__{o};f__{f};g__{g};s__{g}_{e}|SH1.10FU",
                   ALL, "AB1"),
    "UNITE SINTAX": ("{id}|SH1.08FU;tax=d:{k},p:{p},c:{c},o:{o},f:{f},g:{g},s:{g}_{e}_SH1.08FU;",
                     ALL, "AB1|SH1.08FU"),
    "SILVA": ("{id}.1.900 {k};{p};{c};{o};{f};{g};{g} {e} (common name)", ALL, "AB1.1.900"),
    "SILVA 132": ("{id} D_0__{k};D_1__{p};D_2__{c};D_3__{o};D_4__{f};D_5__{g};D_6__{g} {e}",
                  ALL, "AB1"),
    "SILVA 138": ("{id} d__{k}; p__{p}; c__{c}; o__{o}; f__{f}; g__{g}; s__{g}_{e}", ALL, "AB1"),
    "PR2 long": ("{id}.1.9_U|18S_rRNA|nucleus|strain_x|{k}|Obazoa|Opisthokonta|{p}|{c}|{o}|{f}|{g}|"
                 "{g}_{e}", ALL, "AB1.1.9_U"),
    "PR2 4": ("{k};Opisthokonta;{p};{c};{o};{f};{g};{g}_{e};", ALL, "1"),
    "PR2 UTAX": ("{id};tax=k:{k},d:Obazoa,p:{p},c:{c},o:{o},f:{f},g:{g},s:{g}_{e}", ALL, "AB1"),
    "GTDB": ("RS_{id}~NZ_1.1 d__{k};p__{p};c__{c};o__{o};f__{f};g__{g};s__{g} {e} "
             "[location=1..9] [ssu_len=9]", ALL, "RS_AB1~NZ_1.1"),
    "GTDB DADA2": ("{k};{p};{c};{o};{f};{g};{g}_{e}(RS_GCF_{id}.1)", ALL, "1"),
    "Greengenes": ("{id} X1.1 a clone k__{k}; p__{p}; c__{c}; o__{o}; f__[{f}]; g__{g}; s__{e}; "
                   "otu_1", ALL, "AB1"),
    "MIDORI2 RDP": ("{id}.<1.>9\troot_1;{k}_2759;{p}_1;{c}_2;{o}_3;{f}_4;{g}_5;{g} {e}_6",
                    ALL, "AB1.<1.>9"),
    "MIDORI2 BLAST": ("{id}###root_1;{k}_2759;{p}_1;{c}_2;order_{f}_4;{f}_4;{g}_5;{g}_{e}_6",
                      "kpcfgs", "AB1"),
    "MIDORI2 RAW": ("{id}\troot_1;domain_{k}_2759;clade_Bilateria_7;phylum_{p}_1;class_{c}_2;"
                    "order_{o}_3;suborder_Xa_8;family_{f}_4;genus_{g}_5;species_{g} {e}_6",
                    ALL, "AB1"),
    "MIDORI2 DADA2": ("{p}_1;{c}_2;{o}_3;{f}_4;{g}_5;{g} {e}_6", "pcofgs", "1"),
    "EUKARYOME": ("{id};k__{k};p__{p};c__{c};o__{o};f__{f}.nom.prov;g__{g}(Metazoa);s__{e}",
                  ALL, "AB1"),
    "EUKARYOME bare": ("{id};Metazoa;{p};{c};{o}.ord.incertae.sedis;{f};{g}.s.str;{e}",
                       None, "AB1"),
    "RDP": ('{id} {g} {e}; T 1\tLineage=Root;rootrank;{k};domain;"{p}";phylum;{c};class;Xidae;'
            "subclass;{o};order;{f};family;{g};genus", ALL, "AB1"),
    "RDP training": ("{id}|S1\tRoot;{k};{p};{c};{o};{f};{g}", "kpcofg", "AB1"),
    "CRABS IDTAXA": ("{id};Root;{k};{p};{c};{o};{f};{g};{g}_{e}", ALL, "AB1"),
    "CRABS species": ("{id} {g} {g}_{e}", "gs", "AB1"),
    "OBITools": ("{id} family_name={f}; species_name={g} {e}; family=8; genus_name={g}; "
                 "rank=species; genus=9; species=10; {g} {e} mitochondrion", "fgs", "AB1"),
    "OBITools 4": ('{id} {{"count":1,"family_name":"{f}","genus_name":"{g}","genus_taxid":"9",'
                   '"species_name":"{g} {e}"}}', "fgs", "AB1"),
    "OBITools title": ("{id} count=2; taxid=9; {g} {e} mitochondrion, complete", "gs", "AB1"),
    "MitoFish": ("gb|{id}|{g}_{e}", "gs", "AB1"),
    "old NCBI": ("gi|7|ref|{id}| {g} {e} mitochondrion", "gs", "7"),
    "NCBI": ("{id} {g} {e} internal transcribed spacer 1, partial; 5.8S gene; and ITS2",
             "gs", "AB1"),
    "submission": ("{id} [organism={g} {e}] [country=Fiji] COI", "gs", "AB1"),
    "bars": ("{id}|COI|{k}|{p}|{c}|{o}|{f}|{g}|{g} {e}", ALL, "AB1"),
    "commas": ("{id};tax={p},{c},{o},{f},{g},{g}_{e};", "pcofgs", "AB1"),
    "name, then lineage": ("{id}|{g} {e}|{c}|{o}|{f}", "cofgs", "AB1"),
    "a later field": ("{id}|Costa Rica|2019|{g} {e}", "gs", "AB1"),
    "spaces": ("{id} {c} {o} {f} {g} {e}", "gs", "AB1"),
    "name first": ("{g} {e}|{id}", "gs", "AB1"),
    "name only": ("{g} {e}", "gs", "1"),
    "one word": ("NC_{id}_{g}_{e}_COI", "gs", "NC_AB1_Aedes_vexans_COI"),
}  # fmt: skip


@pytest.mark.parametrize(("template", "ranks", "first_id"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_header_gives_its_id_and_ranks(template, ranks, first_id):
    library = read_library(write("l.fasta", "".join(f">{h}\nACGT\n" for h in filled(template))))
    wanted = expected(ranks) if ranks else [(*row[:6], "Metazoa") for row in expected("pcfgs")]
    assert (lineages(library), library.ids[0]) == (wanted, first_id)


@pytest.mark.parametrize(
    "template",
    [
        "{id}\t{g} {e}\t71\t{k}\t{p}\t{c}\t{o}\t{f}\t{g}\t{g} {e}\t" + READ,
        "{id},{k};{p};{c};{o};{f};{g};{g} {e}," + READ,
    ],
)
def test_a_table_needs_no_header(template):
    library = read_library(write("l.txt", "\n".join(filled(template))))
    assert (lineages(library), list(library.ids)) == (expected(ALL), ["AB1", "AB2", "AB3"])


def test_bacteria_keep_their_ranks_beside_eukaryotes_of_any_depth():
    headers = [
        "Bacteria;Aota;Bia;Cales;Dee;Eus;Eus unus",
        "Eukaryota;Amorphea;Obazoa;Metazoa;Arthropoda;Hexapoda;Insecta;Diptera;Aedes vexans",
        "Eukaryota;Amorphea;Fungi;Ascomycota;Hypocreales;Nectriaceae;Fusarium;Homo sapiens",
        "Eukaryota;SAR;Alveolata;Suessiaceae;Symbiodinium;uncultured eukaryote",
    ]
    library = read_library(write("l.fa", "".join(f">a {header}\nAC\n" for header in headers)))
    assert lineages(library) == [
        ("Eus unus", "Eus", "Dee", "Cales", "Bia", "Aota", "Bacteria"),
        ("Aedes vexans", "Aedes", "", "Diptera", "Insecta", "Arthropoda", "Metazoa"),
        ("", "Fusarium", "Nectriaceae", "Hypocreales", "", "Ascomycota", "Fungi"),
        ("", "Symbiodinium", "Suessiaceae", "", "", "", "Eukaryota"),
    ]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{id}|{g} {e}|Host{e} alba", "two species in a header.*taxonomy file"),
        ("{id};XY1", r"first record has 'AB1;XY1'.*second file"),
    ],
)
def test_an_ambiguous_header_is_shown(template, message):
    with pytest.raises(UserError, match=message):
        read_library(write("l.fasta", "".join(f">{h}\nACGT\n" for h in filled(template))))


def test_a_higher_taxon_between_bars_is_no_lineage():
    library = read_library(write("l.fa", ">A|Aedes vexans|COI-5P\nAC\n>B|Diptera|COI-5P\nAC"))
    assert lineages(library)[1] == ("", "", "", "Diptera", "", "", "")


def flat_file(kind):
    above = "Eukaryota Metazoa Ecdysozoa Arthropoda Insecta Diptera Nematocera Culicidae Culicinae"
    notes = {"molecule_type": "DNA", "taxonomy": [*above.split(), "Aedes", "Aedimorphus"]}
    records = [
        SeqRecord(Seq(READ), f"AB{n}.1", f"AB{n}", annotations=notes | {"organism": organism})
        for n, organism in enumerate(["Aedes vexans", "Aedes sp. 3"])
    ]
    SeqIO.write(records, text := io.StringIO(), kind)
    return text.getvalue()


@pytest.mark.parametrize("kind", ["genbank", "embl"])
def test_a_flat_file(kind):
    library = read_library(write("l.txt", flat_file(kind)))
    above = ("Aedes", "Culicidae", "Diptera", "Insecta", "Arthropoda", "Metazoa")
    assert lineages(library) == [("Aedes vexans", *above), ("", *above)]
    assert (list(library.ids), library.views["barcodes"][0]) == (["AB0.1", "AB1.1"], READ)
    with pytest.raises(UserError, match=r"record 2.*cut short"):
        read_library(write("l.txt", flat_file(kind)[:-12]))


def pack(name, members):
    if name.endswith((".zip", ".qza")):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, text in members.items():
                archive.writestr(member, text)
    else:
        with tarfile.open(name, "w:gz") as archive:
            for member, text in members.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
    return Path(name)


@pytest.mark.parametrize("name", ["l.zip", "l.tar.gz", "l.tgz"])
@pytest.mark.parametrize(
    "members",
    [
        {"all": FASTA},
        {"db/l.fasta": FASTA, "db/l_dev.fasta": "", "README.txt": "", "__MACOSX/l.fasta": ""},
        {"l.fasta": ">a\nACGT", "l_taxonomy.txt": "a\tg__Aedes;s__vexans", "notes.pdf": ""},
        {"l.csv": "species,sequence\nAedes vexans,ACGT"},
    ],
)
def test_an_archive_opens_as_its_library(name, members):
    assert list(read_library(pack(name, members)).names[0]) == ["Aedes vexans"]


def test_artifacts_of_qiime():
    root = "0" * 36
    clutter = {f"{root}/VERSION": "", f"{root}/provenance/action/metadata.tsv": ""}
    reads = pack("reads.qza", clutter | {f"{root}/data/dna-sequences.fasta": ">a\nACGT"})
    lineage = {f"{root}/data/taxonomy.tsv": "Feature ID\tTaxon\na\tg__Aedes; s__vexans"}
    library = read_library(reads, pack("names.qza", clutter | lineage))
    assert list(library.names[0]) == ["Aedes vexans"]


@pytest.mark.parametrize("name", ["l.zip", "l.tgz"])
def test_an_archive_leaves_nothing_behind(name, tmp_path, monkeypatch):
    (scratch := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    path = pack(name, {"../../../escaped.fasta": FASTA})
    before = set(tmp_path.rglob("*"))
    assert len(read_library(path)) == 1
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["l.zip", "l.tgz"])
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"97.fasta": FASTA, "99.fasta": FASTA}, r"97\.fasta, 99\.fasta\. Unpack it"),
        ({"a.pdf": "", "b.pdf": ""}, r"Its files: a\.pdf, b\.pdf"),
        ({"db/l.fasta": ">a Aedes vexans\nAC>b"}, r"^l\.\w+ \(db/l\.fasta\), record 1"),
        ({"l.fasta": FASTA + "A" * 9_000_000}, "expands more than"),
    ],
)
def test_a_bad_archive_is_explained(name, members, message, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", 1 << 20)
    with pytest.raises(UserError, match=message):
        read_library(pack(name, members))


def test_gzipped_files_in_an_archive_share_its_limit(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", 1 << 20)
    with zipfile.ZipFile("plate.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for well in range(8):
            archive.writestr(f"{well}.fasta.gz", gzip.compress(b">a\nACGT\n" * 100_000))
    with pytest.raises(UserError, match=r"^plate\.zip expands more than"):
        next(read_queries(Path("plate.zip")))


def test_links_in_an_archive_are_not_followed():
    link = tarfile.TarInfo("l.fasta")
    link.type, link.linkname = tarfile.SYMTYPE, str(write("outside.fasta", FASTA).absolute())
    with tarfile.open("l.tar", "w") as archive:
        archive.addfile(link)
    with pytest.raises(UserError, match="Its files: none"):
        read_library(Path("l.tar"))


@pytest.mark.parametrize(
    "taxonomy",
    [
        "a\tEukaryota(100);Arthropoda(100);Insecta(99);Diptera(99);Culicidae(9);Aedes(9);vexans(9);",
        "OTU,Genus,Species\na,Aedes,Aedes vexans",
        "a\tAedes vexans",
    ],
)
def test_a_taxonomy_file_as_tools_write_it(taxonomy):
    library = read_library(write("l.fa", ">a;size=3\nACGT"), write("t.txt", taxonomy))
    assert list(library.names[0]) == ["Aedes vexans"]


@pytest.mark.parametrize("line", ["b\tCulex pipiens", "a\tAedes vexans"])
def test_a_taxonomy_file_must_change_a_header(line):
    with pytest.raises(UserError, match="changes no name"):
        read_library(write("l.fa", FASTA), write("t.tsv", line))


def test_the_shared_layouts_hold_the_same_species(shared):
    for path in (shared / "cases" / "layouts").iterdir():
        assert [len(names) for names in read_library(path).names[:2]] == [18, 6], path.name
