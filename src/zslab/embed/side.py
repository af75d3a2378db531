"""Class side information from DNA: each class's mean embedding (Badirli et al. 2021)."""

from dataclasses import replace

import numpy as np

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.base import ViewEmbedder
from zslab.runtime.arrays import class_means
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few


def described_by(embedder: ViewEmbedder, dataset: Dataset, task: Task, context: Context) -> Task:
    """The task, with each class's mean embedding for attributes, and that view withheld.

    The embedder is fitted on the training rows. An unseen class is then described by its own
    specimens' mean, as it would be by an attribute table: no model gets the view itself.
    """
    suited = embedder.suited_to(task)
    if len(absent := np.setdiff1d(task.unseen, dataset.present)):
        raise UserError(f"No specimen describes {first_few(dataset.classes.names[absent])}.")
    embedding, rows, train = suited.fit(task.train, context)
    is_unseen = np.isin(dataset.labels, task.unseen)
    means = np.zeros((len(dataset.classes), train.shape[1]))
    means[task.seen] = class_means(train, task.train.labels[rows])
    means[task.unseen] = class_means(
        embedding(dataset.views[suited.view][is_unseen]), dataset.labels[is_unseen]
    )

    views, queries = (
        {k: v for k, v in both.items() if k != suited.view}
        for both in (task.train.views, task.queries)
    )
    classes = replace(task.classes, attributes=means)
    return replace(task, train=replace(task.train, views=views, classes=classes), queries=queries)
