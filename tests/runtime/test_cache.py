import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.support import read_tsv, write
from zslab.embed.barcodes.kmer import Kmer
from zslab.runtime import cache
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache
from zslab.runtime.digest import digest
from zslab.runtime.files import write_table


class Counting:
    def __init__(self, most=10**6):
        self.cache, self.computed = Cache(Path("cache"), most), []

    def __call__(self, key):
        def compute():
            self.computed.append(key)
            time.sleep(0.02)
            return np.zeros(1000)

        return self.cache.fetch(np.ndarray, key, compute)


def test_a_changed_file_setting_or_code_is_never_served_stale(monkeypatch):
    fetch, file = Counting(), write("data", "one")
    fetch((file, Kmer(k=3)))
    fetch((write("copy", "one"), Kmer(k=3)))
    assert len(fetch.computed) == 1
    stamp = file.stat()
    os.utime(write("data", "two"), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    fetch((file, Kmer(k=3)))
    fetch((file, Kmer(k=4)))
    monkeypatch.setattr(cache, "code_digest", lambda module: "next")
    fetch((file, Kmer(k=4)))
    assert len(fetch.computed) == 4


def test_a_user_s_own_source_file_is_part_of_the_key(monkeypatch):
    source = "from zslab.embed.base import Features\nclass Mine(Features): pass\n"
    monkeypatch.syspath_prepend(write("own_embedder.py", source).absolute().parent)
    from own_embedder import Mine

    before = digest(Mine())
    write("own_embedder.py", source + "# changed")
    assert digest(Mine()) != before


def test_values_that_only_look_alike_hash_apart():
    values = [
        texts(["ab", "c"]),
        texts(["a", "bc"]),
        np.zeros((2, 3)),
        np.zeros((3, 2)),
        1,
        "1",
        [[1], 2],
        [[1, 2]],
    ]
    assert len({digest(value) for value in values}) == len(values)


def test_the_least_recently_used_go_and_nothing_else():
    fetch, mine = Counting(most=20_000), write("cache/mine.npz", "x" * 50_000)
    for key in "ABACAB":
        fetch(key)
    assert fetch.computed == list("ABCB")
    assert mine.exists()


def test_a_damaged_entry_is_computed_again():
    fetch = Counting()
    fetch("A")
    [file] = Path("cache").glob("*/*.npz")
    file.write_bytes(file.read_bytes()[:500])
    assert not fetch("A").any()
    assert len(fetch.computed) == 2


def test_those_who_ask_at_once_compute_once():
    fetch = Counting()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetch, "AAAA"))
    assert fetch.computed == ["A"]


def test_a_link_is_written_through():
    Path("link.tsv").symlink_to(write("real.tsv", "new\nrow\n"))
    write_table(Path("link.tsv"), ["new"], [])
    assert Path("real.tsv").read_text() == "new\n"


def test_a_failed_write_leaves_the_old_file_and_formulas_stay_text():
    write_table(Path("out.tsv"), ["id"], [["=1+1"], ["@x"], ["a\tb"], [-1.5]])
    with pytest.raises(ZeroDivisionError):
        write_table(Path("out.tsv"), ["id"], ([1 / n] for n in (1, 0)))
    assert [row["id"] for row in read_tsv("out.tsv")] == ["'=1+1", "'@x", "a\tb", "-1.5"]
    assert [file.name for file in Path().iterdir()] == ["out.tsv"]
