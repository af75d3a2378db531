"""What the answers claim, on libraries that evolved down a known taxonomy."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from tests.identify.libraries import Record, coding_gene, evolved, fitted, like_coi, like_its
from tests.support import mutated, other_strand, random_read, read_tsv, with_indels, write
from zslab.embed.barcodes.screen import is_foreign
from zslab.runtime.arrays import texts

ADAPTER = "TCGTCGGCAGCGTCAGATGTGTATAAGAGACAG"  # Nextera's
SPECIMENS = 4


def share(conditions):
    return np.mean(list(conditions))


def sequences(records):
    return [record.sequence for record in records]


def share_named(model, reads, records):
    answers = model.identify(reads)
    return share(a.species == record.species for a, record in zip(answers, records, strict=True))


def held_out(records):
    """The library, and the last specimen of each species."""
    asked = records[SPECIMENS - 1 :: SPECIMENS]
    return [record for n, record in enumerate(records, 1) if n % SPECIMENS], asked


@pytest.fixture(scope="module")
def coi(tmp_path_factory):
    """A coding marker of 600 bases. Its library ends in a twin species and three bad records."""
    random = np.random.default_rng(0)
    root = coding_gene(random, 200)
    records = evolved(random, root, like_coi, (3, 3, 3, 4, SPECIMENS))
    new = [record for record in records[::SPECIMENS] if record.species.endswith("sdus")]
    sound, known = held_out([record for record in records if not record.species.endswith("sdus")])
    twin = sound[0]._replace(species=f"{sound[0].genus} geminus")
    stranger = sound[30]._replace(sequence=like_coi(random, root, 0.3))
    other_genes = [record._replace(sequence=coding_gene(random, 200)) for record in sound[60:62]]
    library = [*sound, twin, stranger, *other_genes]
    model = fitted(library, tmp_path_factory.mktemp("coi"))
    return SimpleNamespace(
        root=root, sound=sound, known=known[1:], new=new, library=library, model=model
    )


def test_known_species_are_named_and_new_ones_get_their_genus(coi):
    assert share_named(coi.model, sequences(coi.known), coi.known) > 0.95
    answers = zip(coi.model.identify(sequences(coi.new)), coi.new, strict=True)
    assert share((a.verdict, a.genus) == ("new_species", new.genus) for a, new in answers) > 0.9


def test_confidence_never_rises_with_depth_and_decides_the_named_ranks(coi):
    random, ranks = np.random.default_rng(0), ("order", "family", "genus", "species")
    reads = [like_coi(random, r.sequence, n / 400)[: 90 + 6 * n] for n, r in enumerate(coi.known)]
    for least in (0.5, 0.95):
        answers = coi.model.identify(reads, min_confidence=least)
        answers = [answer._asdict() for answer in answers if answer.verdict != "no_match"]
        for answer in answers:
            confidences = [answer[f"{rank}_confidence"] for rank in ranks]
            assert all(upper >= lower for upper, lower in pairwise([1, *confidences, 0]))
            assert [bool(answer[rank]) for rank in ranks] == [p >= least for p in confidences]
            assert answer["class_confidence"] is None
        assert len({sum(bool(answer[rank]) for rank in ranks) for answer in answers}) >= 4


def test_a_read_that_equals_a_reference_is_never_new(coi):
    reads = [other_strand(record.sequence) for record in coi.library[:-2]]
    verdicts = {answer.verdict for answer in coi.model.identify(reads, novel_share=0.999)}
    assert verdicts <= {"known_species", "unresolved"}


def test_twin_species_are_unresolved_and_both_are_listed(coi):
    original, twin = coi.sound[0], coi.library[-4]
    [answer] = coi.model.identify([twin.sequence])
    assert (answer.verdict, answer.species, answer.genus) == ("unresolved", "", twin.genus)
    assert set(answer.alternatives.split("; ")) == {original.species, twin.species}
    assert [set(pair) for pair in coi.model.report.audit.twins] == [
        {original.species, twin.species}
    ]


def test_the_gene_of_a_distant_group_is_outside_the_library(coi):
    random = np.random.default_rng(0)
    answers = coi.model.identify([like_coi(random, coi.root, 0.28) for _ in range(20)])
    assert {(answer.verdict, answer.order) for answer in answers} == {("outside_library", "")}


@pytest.mark.parametrize("distance", [0.12, 0.16, 0.2, 0.24, 0.32])
def test_no_far_read_passes_for_a_noisy_one_of_a_known_species(coi, distance):
    random = np.random.default_rng(0)
    reads = [mutated(random, read, distance) for read in sequences(coi.known)]
    assert max(answer.species_confidence or 0 for answer in coi.model.identify(reads)) < 0.1


def test_other_genes_shuffled_reads_and_repeats_match_nothing(coi):
    random = np.random.default_rng(0)
    shuffled = ["".join(random.permutation(list(read))) for read in sequences(coi.known)]
    junk = [*shuffled, *sequences(coi.library[-2:]), "A" * 300, "AT" * 200, "N" * 300, ADAPTER * 3]
    assert {answer.verdict for answer in coi.model.identify(junk)} == {"no_match"}


def with_primers(random, read):
    return mutated(random, read[200:225], 0.2) + read[225:430] + mutated(random, read[430:455], 0.2)


def with_adapters(random, read):
    return ADAPTER + random_read(random, 8) + with_primers(random, read) + other_strand(ADAPTER)


def with_poor_ends(random, read):
    return mutated(random, read[:40], 0.3) + read[40:-60] + mutated(random, read[-60:], 0.3)


def from_a_nanopore(random, read):
    return with_indels(random, mutated(random, read, 0.01), len(read) // 20)


@pytest.mark.parametrize("damage", [with_primers, with_adapters, with_poor_ends, from_a_nanopore])
def test_untrimmed_and_noisy_reads_get_their_species(coi, damage):
    random = np.random.default_rng(0)
    reads = [damage(random, read) for read in sequences(coi.known)]
    assert share_named(coi.model, reads, coi.known) >= 0.9


def test_primers_that_match_another_genus_make_neither_a_chimera_nor_a_new_species(coi):
    primed = coi.sound[-1].sequence
    reads = [primed[200:226] + read[226:390] + primed[390:414] for read in sequences(coi.known)]
    assert not [answer for answer in coi.model.identify(reads) if "chimera" in answer.note]
    assert share_named(coi.model, reads, coi.known) >= 0.9


def test_chimeras_are_noted_and_get_no_species(coi):
    reads = sequences(coi.known)
    chimeras = [left[:300] + right[300:] for left, right in zip(reads, reads[20:], strict=False)]
    answers = coi.model.identify(chimeras)
    noted = [answer for answer in answers if "chimera" in answer.note]
    assert len(noted) >= 0.8 * len(chimeras)
    assert {(answer.verdict, answer.genus) for answer in noted} == {("unresolved", "")}
    whole = coi.model.identify(reads + sequences(coi.new))
    assert not [answer for answer in whole if "chimera" in answer.note]


def test_only_the_records_of_other_genes_are_left_out(coi):
    count = len(coi.library)
    aside = {reason: list(ids) for reason, ids in coi.model.report.set_aside.items()}
    assert aside == {"too short, or another marker": [f"r{count - 2}", f"r{count - 1}"]}


def test_a_far_record_is_listed_and_carries_no_confident_answer(coi):
    stranger = coi.library[-3].sequence
    assert [row[0] for row in coi.model.report.audit.suspects] == [f"r{len(coi.library) - 3}"]
    for answer in coi.model.identify([stranger, mutated(np.random.default_rng(0), stranger, 0.01)]):
        assert (answer.species, answer.genus, answer.order) == ("", "", "")
        assert "mislabelled" in answer.note


def test_the_novel_share_is_estimated_on_request_and_else_only_remarked_on(coi, zslab):
    coi.model.save("model")

    def shown(records, *options):
        fasta = write("q.fa", "".join(f">{n}\n{r.sequence}\n" for n, r in enumerate(records)))
        return zslab("identify", "model", fasta, "-o", "answers.tsv", *options)

    assert "--novel-share auto" in shown(coi.known)
    assert "--novel-share auto" not in shown(coi.known[:40] + coi.new)
    mostly_new = coi.known[:9] + coi.new
    estimate = shown(mostly_new, "--novel-share", "auto").partition("An estimated ")[2]
    assert int(estimate.partition("%")[0]) == pytest.approx(75, abs=8)
    in_python = coi.model.identify(iter(sequences(mostly_new)), novel_share="auto")
    assert [float(row["confidence"]) for row in read_tsv("answers.tsv")] == [
        answer.confidence for answer in in_python
    ]


def spacers(random):
    return evolved(random, random_read(random, 220), like_its, (6, 1, 2, 2, SPECIMENS))


def loops(random):
    """Of a species' specimens, one has a substitution."""
    roots = evolved(random, random_read(random, 50), like_its, (24, 1, 1, 1, 1))
    return [
        root._replace(sequence=mutated(random, root.sequence, 0.02 * (n == 0)))
        for root in roots
        for n in range(SPECIMENS)
    ]


def fragments(random):
    """A species' specimens cover the same third of the gene, and its congeners the others."""
    records = evolved(random, random_read(random, 600), mutated, (2, 2, 2, 3, SPECIMENS))
    return [
        record._replace(sequence=record.sequence[200 * (n // SPECIMENS % 3) :][:200])
        for n, record in enumerate(records)
    ]


@pytest.mark.parametrize("marker", [spacers, loops, fragments])
def test_a_library_with_no_common_window_keeps_and_knows_every_record(marker, tmp_path):
    library, asked = held_out(marker(np.random.default_rng(0)))
    model = fitted(library, tmp_path)
    assert (model.report.records, model.report.set_aside) == (len(library), {})
    assert not len(model.report.audit.suspects)
    assert share_named(model, sequences(library), library) == 1
    assert share_named(model, [*map(other_strand, sequences(asked))], asked) >= 0.9


@pytest.mark.parametrize("count", [15, 25])
def test_a_few_unrelated_reads_are_all_kept(count):
    random = np.random.default_rng(count)
    assert not is_foreign(texts(random_read(random, 200) for _ in range(count))).any()


def test_records_named_only_to_genus_do_not_make_known_species_new(coi, tmp_path):
    """Two of each species' three records lose their epithet."""
    library = [
        record._replace(species=f"{record.genus} sp.") if n % 3 else record
        for n, record in enumerate(coi.sound[:108])
    ]
    model, asked = fitted(library, tmp_path), coi.known[:35]
    assert share_named(model, sequences(asked), asked) >= 0.9
    verdicts = {answer.verdict for answer in model.identify(sequences(asked + library))}
    assert verdicts <= {"known_species", "unresolved"}


def test_a_species_without_a_family_or_order_is_named_as_surely_as_any(coi, tmp_path):
    orphan = coi.sound[-1]._replace(order="", family="")
    [answer] = fitted([*coi.sound[:18], orphan], tmp_path).identify([orphan.sequence])
    assert answer[1:6] == ("known_species", orphan.species, orphan.genus, "", "")
    assert answer.confidence > 0.95
    assert (answer.family_confidence, answer.order_confidence) == (None, None)


@pytest.mark.parametrize("strand", [str, other_strand])
def test_the_gene_s_own_stop_is_not_noted_but_an_earlier_one_is(strand, tmp_path):
    random = np.random.default_rng(0)
    tail = "TAA" + "CTAGTTAACTAGATAACGTTAGCA"  # The stop, then bases with a stop in every frame.
    genes = evolved(random, coding_gene(random, 150), like_coi, (1, 2, 2, 2, 2))
    library = [Record(*record[:4], strand(record.sequence + tail)) for record in genes]
    gene = genes[0].sequence
    reads = [gene + tail, gene[:300] + "TAG" + gene[303:] + tail]
    answers = fitted(library, tmp_path).identify(reads)
    assert [answer.note for answer in answers] == ["", "stop codon"]
