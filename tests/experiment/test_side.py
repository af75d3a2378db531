"""side= describes classes by DNA, which no query then has."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support import SMALL_DATA, read_tsv, write_features
from zslab import load
from zslab.data.sources.insect import Insect
from zslab.experiment.config.plan import plan
from zslab.experiment.workspace import Workspace


@pytest.fixture
def insect(monkeypatch, small):
    """The views that the insect files have, with simulated content."""
    views = small.views | {"dna": small.views["features"][:, :20]}
    dataset = replace(small, views=views, classes=replace(small.classes, attributes=None))
    monkeypatch.setattr(Insect, "load", lambda self, cache: dataset)
    return "dataset=insect", "side=dna", "protocol=conventional"


@pytest.mark.parametrize("protocol", ["conventional", "generalized"])
@pytest.mark.parametrize("stage", ["val", "test"])
def test_no_query_s_dna_describes_a_class(small, protocol, stage):
    def task_of(second):
        write_features(small, "dna.npz", features=second)
        data = (f"dataset.path={write_features(small)}", "dataset.second_view=dna.npz")
        [job] = plan(["dataset=features", *data, "side=dna", f"protocol={protocol}"]).jobs
        workspace = Workspace()
        task = workspace.embed(job, stage, workspace.context(job))[1]
        rows = np.isin(workspace.dataset(job).ids, workspace.trial(job, stage).ids)
        return task, rows

    task, asked = task_of(small.views["features"])
    changed, _ = task_of(np.where(asked[:, None], 7, small.views["features"]))
    assert asked.sum() == len(task.queries["features"])
    assert task.classes.attributes[task.candidates].any(axis=1).all()
    np.testing.assert_array_equal(changed.classes.attributes, task.classes.attributes)


def test_the_insects_images_are_named_by_their_dna(zslab, insect, small):
    assert zslab.job(*insect, "embedder=features", "model=ridge")["test/unseen"] > 40
    predicted = {row["id"]: row["predicted"] for row in read_tsv("job/predictions.tsv")}
    rows = np.isin(small.ids, list(predicted))
    assert list(load("job").predict(small.views["features"][rows])) == list(predicted.values())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("", "different views"),
        ("embedder=kmer", "different views"),
        ("embedder=paper_dna", "different views"),
        ("embedder=concatenated", "different views"),
        ("embedder=transferred", "different views"),
        ("embedder=side_by_side model=bzsl_late_fusion", "different views"),
        ("embedder=concatenated embedder@embedder.first=sites", "different views"),
        ("model=top_hit", "no barcodes view"),
        ("embedder=features protocol=open_set", "protocol=conventional"),
        ("embedder=features model.local_prior=true", "protocol=open_set"),
        ("embedder=features side.epochs=2", "side.epochs would have no effect"),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(zslab, insect, overrides, message):
    assert message in zslab.fails("run", *insect, *overrides.split(), "hydra.run.dir=job")
    assert not Path("job").exists()


def test_jobs_with_and_without_it_do_not_compete(zslab):
    sweep = ("model=ridge", "side=null,sites", "hydra.sweep.dir=out")
    zslab("run", "-m", *SMALL_DATA, *sweep)
    winners = read_tsv("out/winners.tsv")
    assert [row["side"] for row in winners] == ["null", "sites"]
    assert float(winners[1]["test/unseen"]) > 20
