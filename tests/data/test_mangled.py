"""A damaged file of any kind is read or refused, and never crashes a reader.

HDF5 and MATLAB files are left out, since their libraries may hang or crash on one.
"""

import gzip
import io
import tarfile
import zipfile
from contextlib import suppress
from datetime import datetime

import biom
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.test_layouts import FASTA, LAYOUTS, READ, filled, flat_file
from tests.data.test_queries import trace
from tests.support import write
from zslab import UserError
from zslab.data.formats.class_files import read_class_list, read_class_table
from zslab.data.formats.counts import join, read_counts
from zslab.data.formats.sequences import read_queries
from zslab.data.library import read_library
from zslab.data.sources.features import FeatureFile
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("l.fasta"), FASTA)
    return data.getvalue()


def tarred():
    entry = tarfile.TarInfo("l.fasta")
    entry.size = len(FASTA)
    return entry.tobuf() + FASTA.encode().ljust(1536, b"\0")


def saved_by(save):
    save(data := io.BytesIO())
    return data.getvalue()


DATE = datetime(2020, 1, 1)
TABLE = biom.Table(np.eye(2), ["a", "b"], ["S1", "S2"])
FRAME = pd.DataFrame({"species": "Aus unus", "sequence": READ, "S1": [5, 1]}, ["a", "b"])
ARRAYS = {"features": np.eye(2), "labels": [0, 1], "classes": ["a", "b"], "genus": ["g", "g"]}
CLASSES = texts("ab")
HEADERS = ["".join(f">{h}\nACGT\n" for h in filled(form)) for form, *_ in LAYOUTS.values()]
SAMPLES = {
    "l.fasta": HEADERS,
    "l.txt": [
        flat_file("genbank"),
        flat_file("embl"),
        f"@a\n{READ}\n+\n{'I' * len(READ)}\n" * 2,
        f"a\tAus unus\t{READ}\nb\tAus duo\t{READ}\n",
        f'"sequence" "n"\n"a" "{READ}" 5\n"b" "{READ}" 3\n',
        f",{READ},{READ}A\nS1,1,0\n",
        f"{READ}\n{READ}\n",
    ],
    "counts.txt": [
        "OTU\tS1\tS2\ttaxonomy\na\t5\t0\tk__A\nb;size=8\t1\t7\tk__B\n",
        "a,b\nS1,1,2\nS2,0,4\n",
        "sample,id,count\nS1,a,3\nS1,b,0\nS2,a,4\n",
        TABLE.to_json("tests", creation_date=DATE),
    ],
    "classes.csv": ["class,x,genus\na,2.5,G\nb,0,H\n", "class,text\na,one thing\nb,two\n", "a\nb"],
    "l.xlsx": [saved_by(FRAME.to_excel)],
    "l.npz": [saved_by(lambda data: np.savez(data, **ARRAYS))],
    "l.fasta.gz": [gzip.compress(FASTA.encode(), mtime=0)],
    "l.ab1": [trace(READ)],
    "l.zip": [zipped()],
    "l.tar": [tarred()],
}
PIECES = [
    *"\t,;|\n\"'>_:.([ =×x-09é\0",
    "__",
    "g__",
    "tax=",
    "Bacteria;",
    "idae",
    "sp.",
    "NA",
    READ,
]
edits = st.tuples(
    st.integers(0, 40_000), st.integers(0, 30), st.lists(st.sampled_from(PIECES), max_size=4)
)


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data(), changes=st.lists(edits, min_size=1, max_size=3))
def test_it_is_read_or_refused(name, data, changes):
    saved = data.draw(st.sampled_from(SAMPLES[name]))
    saved = saved.encode() if isinstance(saved, str) else saved
    for place, cut, pieces in changes:
        at = place % (len(saved) + 1)
        saved = saved[:at] + "".join(pieces).encode() + saved[at + cut :]
    path = write(name, saved)
    with suppress(UserError):
        library = read_library(path)
        assert (library.taxa[:, 1] >= 0)[library.taxa[:, 0] >= 0].all()
        assert all(name for names in library.names for name in names)
    with suppress(UserError):
        assert len(read_library(write("bare.fasta", ">a\nACGT"), path)) == 1
    with suppress(UserError):
        assert all(name for name, _ in read_queries(path))
    with suppress(UserError):
        assert len(read_class_table(path, CLASSES)) == 2
    with suppress(UserError):
        assert set(read_class_list(path, CLASSES)) <= {0, 1}
    with suppress(UserError):
        assert np.isfinite(FeatureFile(path=path).load(Cache()).views["features"]).all()
    with suppress(UserError):
        counts = read_counts(path, ["a", "b"])
        joined = join(counts, ["a", "b"])
        assert joined.matched.matrix.sum() + joined.only_in_table.matrix.sum() == pytest.approx(
            counts.matrix.sum()
        )
