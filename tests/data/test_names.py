"""A label neither invents a taxon nor loses one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import write
from zslab.data.formats.taxa import number_taxa
from zslab.data.library import read_library

BACTERIUM = "Bacteria;Aota;Bia;Cales;Daceae;"
OTHERS = [BACTERIUM + f"{genus};{genus} unus" for genus in ("Eus", "Fus", "Gus")]


def read(label, others=OTHERS):
    """The species, genus, family and order of a label among others, and why it was demoted."""
    text = "".join(f">r{n} {header}\nACGT\n" for n, header in enumerate([*others, label]))
    library = read_library(write("l.fasta", text))
    told = dict(part.partition(" ")[::2] for part in library.labels[-1, 1].split("; "))
    names = (told.get(rank, "") for rank in ("species", "genus", "family", "order"))
    return *names, library.labels[-1, 2]


@pytest.mark.parametrize(
    ("ending", "species", "genus", "why"),
    [
        ("Eus;pond metagenome", "", "Eus", "source"),
        ("Eus;metagenome", "", "Eus", "source"),
        ("Eus;boring sponge", "", "Eus", "source"),
        ("Eus;Daceae bacterium 7", "", "Eus", "source"),
        ("Eus;Porites lutea", "", "Eus", "host"),
        ("Thermus;Mus musculus", "", "Thermus", "host"),
        ("Eus;Fus unus", "", "Eus", "host"),
        ("uncultured;Porites lutea", "", "", "host"),
        ("Porites lutea", "", "", "host"),
        ("uncultured;uncultured Eus sp.", "", "", "placeholder"),
        ("Daceae;Porites_lutea", "", "", "placeholder"),
        ("Cales;", "", "", "repeats"),
        ("Daceae_X;Daceae_X_sp.", "", "", "placeholder"),
        ("Daceae_gen_Incertae_sedis;Daceae_sp", "", "", "placeholder"),
        ("Incertae Sedis;", "", "", "placeholder"),
        ("Daceae.gen05;unclassified", "", "", "placeholder"),
        ("Daceae_unclassified;", "", "", "placeholder"),
        ("Eus;Eus_duo/tres", "", "Eus", "above species"),
        ("Eus_sensu_stricto;", "", "Eus_sensu_stricto", ""),
        ("Eus;Eus_duo", "Eus duo", "Eus", ""),
        ("Eus;Eus_x_duo", "Eus x duo", "Eus", ""),
        ("Eus;Eus_sp000000001", "Eus sp000000001", "Eus", ""),
        ("Eus;Fus duo", "Fus duo", "Eus", ""),
        ("Eus-Hus;Hus duo", "Hus duo", "Eus-Hus", ""),
        ("Eus sensu stricto 1;Eus duo", "Eus duo", "Eus sensu stricto 1", ""),
        ("Eus;Eus unus_B", "Eus unus_B", "Eus", ""),
        ("Eus_A;Eus_A_duo_C(GB_GCA_1.1)", "Eus_A duo_C", "Eus_A", ""),
        ("Eus_X;Eus_X duo", "Eus_X duo", "Eus_X", ""),
        ("Eus_A_141781;Eus_A_141781 duo", "Eus_A_141781 duo", "Eus_A_141781", ""),
        ("UBA-7;UBA-7 sp000000001", "UBA-7 sp000000001", "UBA-7", ""),
        ("Paenibacillus;Paenibacillus larvae", "Paenibacillus larvae", "Paenibacillus", ""),
    ],
)
def test_the_end_of_a_lineage(ending, species, genus, why):
    *names, reason = read(BACTERIUM + ending)
    assert names == [species, genus, "Daceae", "Cales"]
    assert why in reason and bool(why) == bool(reason)


def test_a_repeated_name_is_a_taxon_only_if_it_has_species():
    tagged = "d__Bacteria;p__Aota;c__Bia;o__{0};f__{0};g__{0};s__{1}".format
    assert read(tagged("Chloroplast", "Zea_mays"))[:4] == ("", "", "", "Chloroplast")
    assert read(tagged("UB9", "UB9 sp000000001"))[:4] == ("UB9 sp000000001", "UB9", "UB9", "UB9")


@pytest.mark.parametrize(
    ("title", "species", "genus"),
    [
        ("Aus de Geer, 1776", "", "Aus"),
        ("Aus van der Wulp", "", "Aus"),
        ("Aus Fabricius", "", "Aus"),
        ("Aus Verdia, 1901", "", "Aus"),
        ("Aus nymph", "", "Aus"),
        ("Aus sect. Bus", "", "Aus"),
        ("Aus albus x Aus niger", "", "Aus"),
        ("Aus x hybridus", "Aus x hybridus", "Aus"),
        ("Aus ×hybridus", "Aus × hybridus", "Aus"),
        ("x Aus albus", "Aus albus", "Aus"),
        ("[Aus] albus", "Aus albus", "Aus"),
        ("'Candidatus Aus albus'", "Aus albus", "Aus"),
        ("Aus Albus", "Aus albus", "Aus"),
        ("Aus albus de Geer, 1776", "Aus albus", "Aus"),
        ("Aus 4-maculatus", "Aus 4-maculatus", "Aus"),
        ("MAG TPA_asm: Aus albus", "Aus albus", "Aus"),
        ("Uncultured Aus clone 1", "", "Aus"),
        ("Aus endosymbiont of Bus duo", "", "Aus"),
        ("Shuttle vector pX", "", ""),
        ("Human mitochondrial", "", ""),
        ("Compost metagenome", "", ""),
        ("A.albus", "", ""),
    ],
)
def test_a_title(title, species, genus):
    assert read(f"{title} COI gene", ["Eus unus", "Fus duo"])[:2] == (species, genus)


def test_each_label_is_told_once_with_its_records():
    rows = ["Aidae,Aus unus", "Aidae,Aus unus", "Aidea,Aus unus", "Aidae,Aus sp.", "NA,"]
    table = "family,species,sequence\n" + "".join(f"{row},AC\n" for row in rows)
    whole = "species Aus unus; genus Aus; family Aidae"
    assert read_library(write("l.csv", table)).labels.tolist() == [
        ["Aidae;Aus unus", whole, "", 2],
        ["Aidea;Aus unus", whole, "other records outvote the family Aidea", 1],
        ["Aidae;Aus sp.", "genus Aus; family Aidae", "named only above species", 1],
        ["NA;", "no name", "", 1],
    ]


def test_a_numbered_family_is_one_in_each_order():
    lines = [["", "", "Family XI", order, "", "", ""] for order in ("Aales", "Bales")]
    assert number_taxa(lines, np.ones(2, int))[0][:, 2:4].tolist() == [[0, 0], [1, 1]]


@given(
    st.lists(
        st.lists(st.sampled_from(["", "a", "A", "b", "c"]), min_size=7, max_size=7), min_size=1
    )
)
def test_a_taxon_has_one_parent_at_every_rank(lines):
    taxa, names, _ = number_taxa(lines, np.ones(len(lines), int))
    for rank in range(7):
        paths = np.unique(taxa[taxa[:, rank] >= 0, rank:], axis=0)
        assert paths[:, 0].tolist() == list(range(len(names[rank])))
