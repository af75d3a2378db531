"""Badirli et al.'s figures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.patches import Ellipse

from zslab.data.library import GENUS, Library
from zslab.data.task import vectors
from zslab.report.drawing import Drawing
from zslab.report.planned_run import PlannedRun
from zslab.report.tsne import tsne
from zslab.runtime.arrays import Floats


class Census(Drawing):
    """Histograms of specimens per species and species per genus (Supplementary Figure 1).

    Parameters
    ----------
    runs : dict of str to tuple of str
        One run: its name, and its command-line overrides. Only its dataset is read, which must have
        genera.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        [dataset] = (run.dataset for run in runs.values())
        species = np.unique(Library.of(dataset).taxa, axis=0)
        figure.set_size_inches(10, 3.6)
        for panel, of, (unit, per) in zip(
            figure.subplots(1, 2),
            (dataset.labels, species[:, GENUS]),
            (("specimens", "species"), ("species", "genus")),
            strict=True,
        ):
            counts = np.unique(of, return_counts=True)[1]
            step = counts.max() // 60 + 1
            panel.hist(counts, np.arange(0.5, counts.max() + step, step), rwidth=0.85)
            panel.set(xlabel=f"{unit} per {per}", ylabel="genera" if per == "genus" else per)
            panel.set_title(f"{counts.sum():,} {unit} of {len(counts):,} {panel.get_ylabel()}")
            panel.locator_params(integer=True)


class GeneraMap(Drawing):
    """t-SNE maps of the embedded training rows of a few genera (Supplementary Figure 2).

    Each genus has a colour, and each species a dashed contour at two standard deviations.

    Parameters
    ----------
    runs : dict of str to tuple of str
        The name and the command-line overrides of each run. Each run's embedding gets a panel.
    genera : tuple of str
        The genera to show. Any that the data lacks are replaced by its genera with the most
        species.
    """

    genera: tuple[str, ...]  # where the data lacks these, its genera with the most species stand in

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        figure.set_size_inches(5.5 * len(runs), 5.2)
        for panel, (name, run) in zip(
            figure.subplots(1, len(runs), squeeze=False)[0], runs.items(), strict=True
        ):
            train, classes = run.embedded.train, run.embedded.classes
            assert classes.genus is not None and classes.genera is not None
            sizes = np.bincount(classes.genus[train.present], minlength=len(classes.genera))
            wanted = np.isin(classes.genera, self.genera) & (sizes > 0)
            chosen = np.lexsort((-sizes, ~wanted))[: min(len(self.genera), np.count_nonzero(sizes))]
            shown = train.take(np.flatnonzero(np.isin(classes.genus[train.labels], chosen)))
            points = tsne(vectors(shown.views))
            for number, genus in enumerate(chosen):
                rows, colour = classes.genus[shown.labels] == genus, f"C{number}"
                panel.scatter(*points[rows].T, s=7, color=colour, label=classes.genera[genus])
                for species in np.unique(shown.labels[rows]):
                    _two_sigma(panel, points[shown.labels == species], colour)
            panel.set(title=name, xticks=[], yticks=[])
            panel.legend(
                loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, markerscale=2
            )


class SweepPlot(Drawing):
    """The plot of validation scores that a sweep leaves in its folder.

    Parameters
    ----------
    runs : dict of str to tuple of str
        One sweep: its name, and its command-line overrides.
    """

    def draw(self, figure: Figure, runs: Mapping[str, PlannedRun]) -> None:
        [image] = (imread(run.folder / "sweep.png") for run in runs.values())
        figure.set_size_inches(image.shape[1] / figure.dpi, image.shape[0] / figure.dpi)
        figure.figimage(image)


def _two_sigma(panel: Axes, points: Floats, colour: str) -> None:
    if len(points) > 2:
        variances, axes = np.linalg.eigh(np.cov(points.T))
        width, height = 4 * np.sqrt(np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
        style = {"fill": False, "color": colour, "linestyle": "--", "linewidth": 0.7}
        panel.add_patch(Ellipse(tuple(points.mean(axis=0)), width, height, angle=angle, **style))
