"""The axes of sweep.png."""

from itertools import pairwise

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from tests.support import RIDGE
from zslab.experiment.config.plan import plan
from zslab.experiment.plots import sweep_figure
from zslab.experiment.results import Result
from zslab.experiment.summary import Outcome
from zslab.experiment.winners import leaderboards


@pytest.mark.parametrize(
    ("sweep", "scale", "label"),
    [
        ("model.strength=0.01,0.1,1,10", "log", "0.01"),
        ("model.strength=0.001,0.002,0.005,0.01,0.02,0.05,0.1,0.2,0.5,1,2,5", "log", "0.1"),
        ("model.strength=range(1,25)", "linear", "10"),
        ("model.direction=to_visual,to_semantic", "linear", "to_visual"),
    ],
)
def test_an_axis_suits_its_values_and_no_labels_overprint(sweep, scale, label):
    jobs = plan([*RIDGE, sweep], multirun=True).jobs
    [board] = leaderboards([Result(job, {"val/unseen": job.number}) for job in jobs])
    figure = sweep_figure(Outcome(board, []))
    FigureCanvasAgg(figure).draw()
    [panel] = figure.axes
    labels = panel.get_xticklabels()
    assert panel.get_xscale() == scale and label in [each.get_text() for each in labels]
    assert all(a.x1 < b.x0 for a, b in pairwise(each.get_window_extent() for each in labels))
