"""What must hold of each model, composed as users compose it."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import SMALL_DATA
from zslab.evaluate.accuracy import AccuracyScorer
from zslab.experiment.config.plan import plan
from zslab.models.tuning import fit_model
from zslab.runtime.context import Context

OPEN_SET = [
    *("model=bzsl", "embedder=kmer embedder.k=4", "model=bzsl model.local_prior=true"),
    *("model=top_hit", "model=consensus", "model=hybrid", "embedder=cnn embedder.epochs=2"),
    *(
        f"experiment=osbc_{name} dataset=simulated embedder@embedder.first=sites model.shrinkage=1"
        for name in ("dic", "dil", "dit")
    ),
]
ZERO_SHOT = [
    *(f"model={name} model.steps=40" for name in ("vcl", "cdvsc", "bmvsc", "wdvsc", "dem")),
    *("model=ridge", "model=ridge model.direction=to_semantic", "model=transport"),
    *("model=transport_inductive", "model=bzsl embedder=features"),
]
CASES = [
    *OPEN_SET,
    *(f"{case} protocol={p}" for case in ZERO_SHOT for p in ("conventional", "generalized")),
]


@pytest.mark.parametrize("case", CASES)
def test_it_learns_without_the_queries_labels(case, small):
    config = plan([*case.split(), *SMALL_DATA]).jobs[0].config
    cut = config.protocol.cut(small)

    def predict(trial):
        task = config.embedder.embed(trial.task, Context()) if config.model.embedded else trial.task
        return task.candidates[fit_model(config.model, task, Context()).best(task.queries)[0]]

    trial = config.protocol.trial(small, cut)
    predicted = predict(trial)
    labels = small.labels.copy()
    labels[cut.queries] = np.random.default_rng(0).integers(
        len(small.classes), size=len(cut.queries)
    )
    relabelled = config.protocol.trial(replace(small, labels=labels), cut)

    assert (relabelled.truth != trial.truth).mean() > 0.8
    assert list(predict(relabelled)) == list(predicted)
    marks = AccuracyScorer(trial)(predicted)
    assert np.mean(list(marks.values())) > 20  # chance is 8 at most
