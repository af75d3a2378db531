"""Class side information from DNA: each class's mean embedding (Badirli et al. 2021)."""

from dataclasses import replace

import numpy as np

from zslab.data.dataset import Dataset, take
from zslab.data.task import Task, Trial
from zslab.embed.base import ViewEmbedder
from zslab.runtime.arrays import Floats, class_means, rows_by_label
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few

_DESCRIBING_SHARE = 0.2
_OF_DNA = {"barcodes", "dna"}  # A dataset's ready "dna" vectors were made from its barcodes.


def reserve_describers(trial: Trial, seed: int) -> tuple[Trial, Dataset]:
    """Take a fifth of each unseen class's specimens, and at least one, out of the queries.

    Returns the trial without them, and those specimens with their labels.
    """
    task, random = trial.task, np.random.default_rng(seed)
    if len(task.genera):
        raise UserError("side= needs protocol=conventional or protocol=generalized.")
    if len(absent := np.setdiff1d(task.unseen, trial.truth)):
        raise UserError(f"No specimen describes {first_few(task.classes.names[absent])}.")
    describes = np.zeros(len(trial.truth), bool)
    members = rows_by_label(trial.truth, len(task.classes))
    for rows in (members[unseen] for unseen in task.unseen):
        describes[random.permutation(rows)[: max(1, round(_DESCRIBING_SHARE * len(rows)))]] = True
    if (describes | trial.is_seen).all():
        raise UserError("side= needs an unseen class with 2 specimens: one to describe it by.")
    views, asked = take(task.queries, describes), ~describes
    describers = Dataset(trial.ids[describes], trial.truth[describes], task.classes, views)
    task = replace(task, queries=take(task.queries, asked))
    return Trial(task, trial.ids[asked], trial.truth[asked]), describers


def withheld_views(embedder: ViewEmbedder, task: Task) -> set[str]:
    """The view that describes the classes, and any other form of the same measurement."""
    views = {embedder.parts(task)[0].view}
    return views | _OF_DNA if views & _OF_DNA else views


def described_by(embedder: ViewEmbedder, describers: Dataset, task: Task, context: Context) -> Task:
    """The task, with each class's mean embedding for attributes, and that view withheld.

    The embedder is fitted on the training rows, which also describe the seen classes.
    """
    [suited], withheld = embedder.parts(task), withheld_views(embedder, task)
    embedding, rows, train = suited.fit(task.train, context)
    means = np.zeros((len(task.classes), train.shape[1]))
    means[task.seen] = class_means(train, task.train.labels[rows])
    means[task.unseen] = class_means(embedding(describers.views[suited.view]), describers.labels)
    return with_attributes(task, means, withheld)


def with_attributes(task: Task, attributes: Floats, withheld: set[str]) -> Task:
    """The task with these attributes for its classes, and without the `withheld` views."""
    views, queries = (
        {name: rows for name, rows in both.items() if name not in withheld}
        for both in (task.train.views, task.queries)
    )
    classes = replace(task.classes, attributes=attributes)
    return replace(task, train=replace(task.train, views=views, classes=classes), queries=queries)
