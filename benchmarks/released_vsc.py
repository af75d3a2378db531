"""Wan et al.'s released recipe in plain PyTorch, from its description. Uses nothing of zslab."""

import time

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from torch import nn
from torch.nn import functional as F

STEPS = 6000


def chamfer(cost):
    return cost.min(0).values.sum() + cost.min(1).values.sum()


def matching(cost):
    return cost[linear_sum_assignment(cost.detach())].sum()


def wasserstein(cost, epsilon=0.01):
    with torch.no_grad():
        f = g = torch.zeros(len(cost))
        for _ in range(1000):
            before = f
            f = -epsilon * (np.log(len(cost)) + torch.logsumexp((g - cost) / epsilon, 1))
            g = -epsilon * (np.log(len(cost)) + torch.logsumexp((f[:, None] - cost) / epsilon, 0))
            if (f - before).abs().sum() < 1e-2:
                break
    return (torch.exp((f[:, None] + g - cost.detach()) / epsilon) * cost).sum()


STRUCTURES = {
    "vcl": (None, 0),
    "cdvsc": (chamfer, 5e-4),
    "bmvsc": (matching, 5e-5),
    "wdvsc": (wasserstein, 1e-3),
}


def cluster(task):
    queries = normalize(task.queries["features"])
    return KMeans(len(task.unseen), n_init=50, random_state=0).fit(queries).cluster_centers_


def train(task, name, clusters, steps=STEPS, fused=False):
    """Predicted answers, and the seconds that a step took. Fused Adam is the same update."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # weight decay breeds denormals, which would slow it unfairly
    structure, beta = STRUCTURES[name]
    rows = normalize(task.train.views["features"])
    real = np.stack([rows[task.train.labels == label].mean(0) for label in task.seen])
    real, clusters = (F.normalize(torch.tensor(array)) for array in (real, clusters))
    attributes = F.normalize(torch.tensor(task.classes.attributes[np.r_[task.seen, task.unseen]]))
    network = nn.Sequential()
    for inputs, outputs in ((attributes.shape[1], 2048), (2048, 2048), (2048, rows.shape[1])):
        network.extend([nn.Linear(inputs, outputs), nn.LeakyReLU(0.2)])
        nn.init.xavier_uniform_(network[-2].weight)
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, weight_decay=5e-4, fused=fused)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [4000], 0.1)
    start = time.perf_counter()
    for _ in range(steps):
        seen, unseen = F.normalize(network(attributes)).split([len(real), len(task.unseen)])
        loss = (seen - real).square().sum() / (2 * len(real))
        if structure:
            loss = loss + beta * structure(torch.cdist(unseen, clusters).square())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    seconds = (time.perf_counter() - start) / steps
    torch.set_flush_denormal(False)
    scores = normalize(task.queries["features"]) @ unseen.detach().numpy().T
    return task.unseen[scores.argmax(1)], seconds
