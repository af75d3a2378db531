"""Wan et al.'s figures."""

from collections import Counter
from collections.abc import Mapping
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from zslab.data.task import vectors
from zslab.embed.images import read_image
from zslab.evaluate.diagnostics import majority
from zslab.evaluate.hubness import proposition_1
from zslab.experiment import results
from zslab.models.centres.space import Problem
from zslab.models.centres.structure import Matching
from zslab.report.drawing import Drawing
from zslab.report.planned_run import PlannedRun
from zslab.report.tsne import tsne
from zslab.runtime.arrays import Array, Floats, class_means, unit_rows
from zslab.runtime.errors import UserError
from zslab.training.centres import CentreModel

_SHOWN = 6
_MOST_POINTS = 1500


class TopImages(Drawing):
    """For six classes, the six queries that score highest among those given to each (Figure 1).

    A mistake is framed in red, with its true class below it. Where the dataset has no image files,
    each tile shows a feature vector.

    Parameters
    ----------
    runs : dict of str to tuple of str
        One run: its name, and its command-line overrides. They must include `export_scores=true`.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        [run] = runs.values()
        trial, scores = run.trial, np.load(run.folder / results.SCORES)["scores"]
        names, given = trial.task.classes.names, scores.argmax(axis=1)
        popular = np.argsort(-np.bincount(given), kind="stable")
        full = np.sort(popular[: max(_SHOWN, (np.bincount(given) >= _SHOWN).sum())])
        columns = full[:: max(len(full) // _SHOWN, 1)][:_SHOWN]
        figure.set_size_inches(11, 2 * len(columns))
        for panels, column in zip(
            figure.subplots(len(columns), _SHOWN, squeeze=False), columns, strict=True
        ):
            answer, rows = trial.task.candidates[column], np.flatnonzero(given == column)
            rows = rows[np.argsort(-scores[rows, column], kind="stable")]
            for panel in panels:
                panel.set(xticks=[], yticks=[], frame_on=False)
            panels[0].set_ylabel(_wrapped(names[answer]), fontsize=9)
            for panel, row in zip(panels, rows, strict=False):
                panel.imshow(_picture(run, int(row)), cmap="gray")
                if trial.truth[row] != answer:
                    panel.set_frame_on(True)
                    panel.spines[:].set(color="red", linewidth=3)
                    panel.set_xlabel(_wrapped(names[trial.truth[row]]), color="red", fontsize=8)
        if "images" not in trial.task.queries:
            figure.supxlabel("This dataset has no image files: each tile is a feature vector.")


class Curves(Drawing):
    """Values that were logged in training, against the step (Figures 2 and 4).

    Parameters
    ----------
    runs : dict of str to tuple of str
        The name and the command-line overrides of each run. Each run is a line in every panel.
    curves : dict of str to str
        For each panel, the label of its y axis and the name under which its value is logged.
    """

    curves: dict[str, str]  # axis label → the name that it is logged under

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        figure.set_size_inches(5 * len(self.curves), 3.6)
        panels = figure.subplots(1, len(self.curves), squeeze=False)[0]
        for name, run in runs.items():
            logged = run.rows(results.CURVES)
            for panel, (label, key) in zip(panels, self.curves.items(), strict=True):
                points = [
                    (int(row["step"]), float(row["value"])) for row in logged if row["name"] == key
                ]
                panel.plot(*np.transpose(points), label=name, linewidth=1)
                panel.set(xlabel="step", ylabel=label)
                panel.legend()


class MatchingMatrices(Drawing):
    """Which clusters of queries each predicted centre is finally matched to (Figure 3).

    The clusters are ordered so that the best one-to-one matching is the diagonal.

    Parameters
    ----------
    runs : dict of str to tuple of str
        The name and the command-line overrides of each run. Each gets a panel, and its model must
        have a structure loss: `cdvsc`, `bmvsc` or `wdvsc`.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        figure.set_size_inches(4.6 * len(runs), 4.8)
        for panel, (name, run) in zip(
            figure.subplots(1, len(runs), squeeze=False)[0], runs.items(), strict=True
        ):
            snapshot, plan = _matched(run)
            # Clusters in the order of a one-to-one matching, so that one shows as the diagonal.
            order = (
                Matching()
                .plan(-snapshot["centres"] @ snapshot["clusters"].T)
                .argmax(axis=0)
                .argsort()
            )
            panel.imshow(plan[:, order] > 0, cmap="Blues", aspect="auto")
            many = ((plan > 0).sum(axis=0) > 1).sum()
            panel.set(title=f"{name}: {many} clusters matched more than once")
            panel.set(xlabel="cluster", ylabel="predicted centre")
            panel.locator_params(integer=True)


class WrongMatch(Drawing):
    """A t-SNE map of the queries, and a close-up of the two closest mismatched classes (Figure 5).

    The close-up is the plane through a class's predicted centre X, its real centre Z, and the real
    centre Y of the class that X is matched to, so the distances between those three are true.

    A match is wrong if training's cluster for X is mostly of another class. Figure 4 matches to the
    real centres, and so counts differently. Both counts are stated.

    Parameters
    ----------
    runs : dict of str to tuple of str
        One run: its name, and its command-line overrides. Its model must have a structure loss:
        `cdvsc`, `bmvsc` or `wdvsc`.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        [run] = runs.values()
        trial, (snapshot, plan), model = run.trial, _matched(run), run.job.config.model
        assert isinstance(model, CentreModel)
        queries = Problem.of(run.embedded, model.whiten, model.centred).space(run.embedded.queries)
        classes, truth = np.unique(trial.truth, return_inverse=True)
        means = class_means(queries, truth)
        real = unit_rows(means).astype(np.float32)
        rows = np.searchsorted(trial.task.candidates, classes)
        matched = majority(truth, snapshot["membership"], plan.shape[1])[plan[rows].argmax(axis=1)]
        wrong = np.flatnonzero(matched != np.arange(len(classes)))

        figure.set_size_inches(11, 5.4)
        whole, close = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
        sample = slice(None, None, -(-len(truth) // _MOST_POINTS))
        whole.scatter(*tsne(queries[sample]).T, c=truth[sample] % 20, cmap="tab20", s=6)
        whole.set_title(f"t-SNE of the queries of {len(classes)} classes")
        figure.supxlabel(
            f"Matched to the clusters, as in training, {len(classes) - len(wrong)} of "
            f"{len(classes)} predicted centres are right. Matched to the real centres, as in "
            f"Figure 4, {run.facts()['last/diagnostic/right_matches']:g} are.",
            fontsize=10,
        )
        if not len(wrong):
            close.set_title("Every centre is matched to a cluster of its own class")
            return
        own = wrong[(real[wrong] * real[matched[wrong]]).sum(axis=1).argmax()]
        pair = (own, matched[own])
        members = np.isin(truth, pair)
        centres = np.array([snapshot["centres"][rows[own]], *real[list(pair)]])
        plane = _plane_through(*centres)
        # A real centre is a mean scaled to unit length, so its queries are scaled with it.
        lengths = np.linalg.norm(means, axis=1, keepdims=True)[truth[members]]
        points, (x, z, y) = queries[members] @ plane / lengths, centres @ plane
        for label in pair:
            close.scatter(
                *points[truth[members] == label].T,
                s=12,
                label=trial.task.classes.names[classes[label]],
            )
        close.plot(*np.transpose([x, y]), "r-", label="the match: X to Y, the other class's centre")
        close.plot(*np.transpose([x, z]), "g--", label="the right one: X to Z, its own")
        for letter, point, offset in (("X", x, (-4, 9)), ("Y", y, (7, -14)), ("Z", z, (-15, -14))):
            close.plot(*point, "k*", markersize=11)
            close.annotate(letter, point, offset, textcoords="offset points", weight="bold")
        close.set_aspect("equal", "datalim")
        close.margins(0.1)
        close.set_title("A wrong match of the predicted centre X, in the plane XYZ")
        close.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=8
        )


class Hubs(Drawing):
    """How often each candidate is predicted, beside a check of Proposition 1 on simulated points.

    A hub is a candidate that is nearest to far more than its share of the queries.

    Parameters
    ----------
    runs : dict of str to tuple of str
        The name and the command-line overrides of each run. Each run is a line in the first panel.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        figure.set_size_inches(10, 3.8)
        counts, check = figure.subplots(1, 2)
        for name, run in runs.items():
            tally = Counter(row["predicted"] for row in run.rows(results.PREDICTIONS))
            never = [0] * (len(run.trial.task.candidates) - len(tally))
            counts.plot(sorted([*tally.values(), *never], reverse=True), ".-", label=name)
        counts.set(xlabel="candidate, by rank", ylabel="queries that it is nearest to")
        alphas = np.linspace(0, 2, 5)
        for n in (10, 100):
            sampled, formula = np.transpose(
                [proposition_1(n, 1.0, alpha, 20_000) for alpha in alphas]
            )
            [line] = check.plot(alphas, formula, label=f"Eq 6, n = {n}")
            check.plot(alphas, sampled, "o", color=line.get_color(), label="sampled")
        check.set(xlabel="α", ylabel="Δ", title="Proposition 1, on simulated points (d = 1)")
        counts.legend()
        check.legend()


def _matched(run: PlannedRun) -> tuple[dict[str, Array], Floats]:
    """The final centres and clusters, and the structure loss's plan between them."""
    model = run.job.config.model
    if not (isinstance(model, CentreModel) and model.structure):
        raise UserError("This figure shows a structure loss: use cdvsc, bmvsc or wdvsc.")
    snapshot = dict(np.load(run.folder / results.SNAPSHOT))
    return snapshot, model.structure.plan(2 - 2 * snapshot["centres"] @ snapshot["clusters"].T)


def _plane_through(x: Floats, z: Floats, y: Floats) -> Floats:
    """(d, 2) orthonormal axes, in which y lies to the right of z, and x above them."""
    axes, triangle = np.linalg.qr(np.transpose([y - z, x - z]))
    return axes * np.where(triangle.diagonal() < 0, -1, 1)


def _picture(run: PlannedRun, row: int) -> Array:
    if "images" in (views := run.trial.task.queries):
        image = read_image(views["images"][row])
        image.thumbnail((224, 224))
        return np.asarray(image)
    vector = vectors(run.embedded.queries)[row]
    side = int(np.sqrt(len(vector)))
    return vector[: side * side].reshape(side, side)


def _wrapped(name: str) -> str:
    return fill(name.replace("_", " "), 20)
