"""Tables of counts, and their join with the queries."""

import gzip
import json
import zipfile
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import write
from zslab import UserError
from zslab.data.formats.counts import join, read_counts

IDS = ["a", "b", "c"]
VALUES = [[5, 0], [1200, 7], [0, 3]]
EXPECTED = (IDS, ["S1", "S2"], VALUES)
FRAME = pd.DataFrame(VALUES, IDS, ["S1", "S2"])
TABLE = "OTU\tS1\tS2\na\t5\t0\nb\t1200\t7\nc\t0\t3\n"
LONG = FRAME.reset_index(names="OTU").melt("OTU", var_name="Sample", value_name="Abundance")


def biom_json(**changes):
    table = biom.Table(np.array(VALUES), IDS, ["S1", "S2"]).to_json("tests")
    return json.dumps({k: v for k, v in (json.loads(table) | changes).items() if v is not None})


def told(counts):
    return counts.ids.tolist(), counts.samples.tolist(), counts.matrix.toarray().tolist()


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        gzip.compress(TABLE.encode()),
        "\ufeff" + TABLE.replace("\t", ";").replace("\n", "\r\n").replace("1200", "1 200,0"),
        "Counts, 2026\n\n" + TABLE.replace("\t0", "\t").replace("\nb", "\n\t\t\nb"),
        TABLE.replace("OTU\t", "").replace("\t0", "\tNA"),
        FRAME.to_csv(),
        FRAME.T.to_csv(),
        FRAME.reset_index(names="ASV").to_csv(),
        FRAME.T.reset_index(names="site").to_csv(),
        FRAME.assign(taxonomy=["k__A; p__B", "", "k__C"], Confidence=0.9).to_csv(sep="\t"),
        '"a" "b" "c"\n"S1" 5 1200 0\n"S2" 0 7 3\n',
        "label\tGroup\tnumOtus\ta\tb\tc\n0.03\tS1\t3\t5\t1200\t0\n0.03\tS2\t3\t0\t7\t3\n",
        "OTU,total,S1,S2\na,5,5,0\nb,1207,1200,7\nc,3,0,3\nTotal,1215,1205,10\n",
        biom.Table(np.array(VALUES), IDS, ["S1", "S2"]).to_tsv(),
        biom.Table(np.array(VALUES), IDS, ["S1", "S2"]).to_json("tests"),
        "\ufeff" + biom_json(matrix_type=None),
        biom_json(matrix_type="dense", data=VALUES),
        LONG.to_csv(),
        LONG.assign(pH=[-1, "low", 3, 4, 5, 6]).to_csv(sep="\t", index=False),
        "sample,id,count\nS1,a,5\nS1,b,1200\nS2,b,7\nS2,c,3",
    ],
)
def test_a_table_as_tools_and_people_save_it(saved):
    counts = read_counts(write("counts", saved), ["c", "a", "z"])
    assert told(counts) == EXPECTED and counts.matrix.dtype == np.int64


def test_binary_tables():
    with h5py.File("table.biom", "w") as file:
        biom.Table(np.array(VALUES), IDS, ["S1", "S2"]).to_hdf5(file, "tests")
    with zipfile.ZipFile("table.qza", "w") as archive:
        archive.write("table.biom", "0" * 36 + "/data/feature-table.biom")
        archive.writestr("0" * 36 + "/provenance/metadata.tsv", "")
    FRAME.T.to_excel("table.xlsx")
    for name in ("table.biom", "table.qza", "table.xlsx"):
        assert told(read_counts(name, IDS)) == EXPECTED
    with pytest.raises(UserError, match="BIOM table"):
        read_counts(write("cut.biom", Path("table.biom").read_bytes()[:900]), IDS)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.T,
        FRAME.reset_index(names="zOTU"),
        FRAME.T.reset_index(names="site"),
        FRAME.replace(0, np.nan).assign(note="text"),
        FRAME.astype(pd.SparseDtype(int, 0)),
        LONG,
        LONG.set_index("Sample"),
        FRAME.astype("Int64").replace(0, pd.NA),
    ],
)
def test_a_frame(frame):
    assert told(read_counts(frame, IDS)) == EXPECTED


def test_numbers_may_be_names():
    table = write("counts", "#OTU ID,1,2,taxonomy\n1,5,0,k__A\n2,1200,7,k__B\n3,0,3,k__C")
    for ids in (["1", "2", "3"], ["1", "2"]):
        assert told(read_counts(table, ids)) == (["1", "2", "3"], ["1", "2"], VALUES)


def test_a_long_table_may_number_its_samples_and_name_each_asv_once():
    counts = read_counts(write("long", ",sample,ASV,reads\n1,7,2,5\n2,9,1,3"), ["1", "2"])
    assert told(counts) == (["2", "1"], ["7", "9"], [[5, 0], [0, 3]])


def test_asvs_may_be_named_by_their_reads():
    reads = ["ACGT" * 9, "GGCA" * 9, "TTAC" * 9]
    table = write("seqtab.csv", FRAME.set_axis(reads).T.to_csv())
    assert told(read_counts(table, IDS, reads)) == EXPECTED


def test_what_is_no_count_is_reported_and_a_sample_named_total_is_kept():
    counts = read_counts(write("c", "id,S1,Total,length,note\na,1,7,250,x\nb,2,0,251,y"), IDS)
    assert (list(counts.samples), counts.ignored) == (["S1", "Total"], ("note", "length"))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (TABLE.replace("1200", "1,200"), "line 3, column S1: '1,200'"),
        (TABLE.replace("1200", "1.200"), "line 3, column S1: '1.200'"),
        (TABLE.replace("1200", "many"), "line 3, column S1: 'many'"),
        (TABLE.replace("1200", "-4"), "row b, column S1: -4"),
        (TABLE.replace("\t7", ""), "line 3: 2 cells"),
        (TABLE.replace("S2", "S1"), "repeats the sample S1"),
        (TABLE.replace("\nb", "\na"), "repeats the ASV a"),
        (TABLE.partition("\n")[2], "needs a header row"),
        ("x,S1\ny,4", r"none of the queries \(a, b, c\). Its rows are y"),
        (",a,b\na,1,2\nb,3,4", "both its rows and its columns"),
        ('{"rows": []}', "BIOM table .it lacks columns, shape, data"),
        (biom_json(shape=[2, 3]), "its shape is"),
        (biom_json(matrix_type="dense", data=FRAME.T.to_numpy().tolist()), "a list for each row"),
        (biom_json(data=VALUES), "a row, a column and a count"),
        (biom_json(data=[[0.5, 0, 1]]), "a row, a column and a count"),
        (biom_json(data=[[3, 0, 1]]), "cannot be read as a BIOM table"),
        ("site,id,x\nS1,a,5\nS2,a,1", "head its columns `sample`, `ASV` and `count`"),
        ("sample,id,count\nS1,a,5\nS1,a,1", "a has 2 rows for the sample S1"),
        ("sample,id,count\nS1,a,5\n,b,1", "a row of b names no sample"),
        ("sample,id,count\nS1,a,few", "line 2, column count: 'few'"),
    ],
)
def test_a_bad_table_is_explained(saved, message):
    with pytest.raises(UserError, match=message):
        read_counts(write("counts", saved), IDS)


def test_ids_join_despite_annotations_and_strays_are_reported():
    counts = read_counts(FRAME.set_axis(["a;size=5", "X4f", "c"]), ["4f"])
    joined = join(counts, ["4f;size=1207;", "z", "a"])
    assert told(joined.matched)[2] == [[1200, 7], [0, 0], [5, 0]]
    assert told(joined.only_in_table)[::2] == (["c"], [[0, 3]])
    assert list(joined.only_in_queries) == ["z"]
    with pytest.raises(UserError, match="Several queries have the id c"):
        join(counts, ["c;size=1", "c;size=2"])


@given(
    st.lists(st.lists(st.integers(0, 5000), min_size=2, max_size=2), min_size=3, max_size=3),
    st.sampled_from("\t,;"),
)
def test_every_layout_gives_the_same_counts(values, separator):
    frame = pd.DataFrame(values, IDS, ["S1", "S2"])
    long = frame.reset_index(names="id").melt("id", var_name="sample", value_name="count")
    table = biom.Table(np.array(values), IDS, ["S1", "S2"])
    with h5py.File("table.biom", "w") as file:
        table.to_hdf5(file, "tests")
    texts = [each.to_csv(sep=separator) for each in (frame, frame.T, long)]
    for saved in (*texts, table.to_json("tests"), Path("table.biom").read_bytes()):
        assert told(read_counts(write("counts", saved), IDS)) == (IDS, ["S1", "S2"], values)


@given(st.lists(st.sampled_from(["a", "b;size=2", "c;size=1;", "y", "z"]), unique=True))
def test_a_join_conserves_each_sample(ids):
    joined = join(read_counts(FRAME, IDS), ids)
    reads = joined.matched.matrix.sum(axis=0) + joined.only_in_table.matrix.sum(axis=0)
    assert reads.tolist() == [1205, 10]
