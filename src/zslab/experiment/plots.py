"""A sweep's validation score against each swept setting."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from zslab.evaluate.accuracy import headline
from zslab.experiment.summary import Outcome
from zslab.experiment.tracking.naming import setting_name, title
from zslab.experiment.winners import Leaderboard, as_numbers
from zslab.runtime.folder import Folder

_SYMBOLS = {"kappa0": "κ0", "kappa1": "κ1", "beta": "β"}
_MOST_ACROSS = 4  # panels
_CHARACTERS_ACROSS = 26  # that fit under a panel
_LONGEST_LABEL = 18


def plot_sweep(folder: Folder, outcomes: Sequence[Outcome]) -> list[Path]:
    """One image for each leaderboard in which something varies."""
    paths = []
    for number, outcome in enumerate(outcomes):
        if outcome.leaderboard.tried():
            paths.append(folder.path / f"sweep{f'_{number}' if len(outcomes) > 1 else ''}.png")
            with folder.open(paths[-1].name, "wb") as file:
                sweep_figure(outcome).savefig(file, format="png")
    return paths


def sweep_figure(outcome: Outcome) -> Figure:
    board, tried = outcome.leaderboard, outcome.leaderboard.tried()
    down = -(-len(tried) // _MOST_ACROSS)
    across = -(-len(tried) // down)
    figure = Figure((max(3 * across, 6), 0.6 + 3 * down), layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False)
    for panel, (key, values) in zip(grid.flat, tried.items(), strict=False):
        _draw(panel, board, key, values)
    for spare in grid.flat[len(tried) :]:
        spare.remove()
    is_harmonic = headline(board.winner.metrics, "val/") == "val/harmonic"
    for panel in grid[:, 0]:
        panel.set_ylabel(f"validation {'H' if is_harmonic else 'unseen accuracy'} (%)")
    marks = {line.get_label(): line for panel in figure.axes for line in panel.lines}
    figure.legend(handles=list(marks.values()), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(
        f"{title([board.winner.job])} {setting_name(outcome.identity)}", parse_math=False
    )
    return figure


def _draw(panel: Axes, board: Leaderboard, key: str, values: list[str]) -> None:
    """`values` are those that the key took, in order."""
    numbers = as_numbers(values)
    if numbers and np.isfinite(numbers).all() and numbers[0] < numbers[-1]:
        places = dict(zip(values, numbers, strict=True))
        interval = board.winner.job.intervals.get(key)
        _number_axis(panel, places, interval.log if interval else _suits_log(numbers))
    else:
        places = {value: place for place, value in enumerate(values)}
        _name_axis(panel, values)
    points = [(places[setting.varied[key]], setting.score) for setting in board.ranked]
    panel.plot(*zip(*points, strict=True), "o", color="0.6", markersize=3, label="a setting")
    if key not in board.winner.job.intervals:  # A search seldom tries a value twice.
        best = sorted(dict(reversed(points)).items())
        panel.plot(*zip(*best, strict=True), ".-", color="tab:blue", label="best at each value")
    panel.plot(*points[0], "*", color="tab:red", markersize=14, label="winner")
    panel.set_xlabel(_SYMBOLS.get(name := key.removeprefix("model."), name), parse_math=False)
    panel.margins(x=0.1)


def _suits_log(numbers: Sequence[float]) -> bool:
    """Whether the values lie more evenly on a log scale."""
    if numbers[0] <= 0:
        return False
    linear, log = (np.diff(scale).max() / np.ptp(scale) for scale in (numbers, np.log(numbers)))
    return bool(log < linear - 1e-9)


def _number_axis(panel: Axes, places: dict[str, float], is_log: bool) -> None:
    """Label the values that were tried if there is room, and round numbers otherwise."""
    numbers = list(places.values())
    spots = np.log10(numbers) if is_log else np.array(numbers)
    widths = np.array([len(text) + 1 for text in places]) / _CHARACTERS_ACROSS
    panel.set_xscale("log" if is_log else "linear")
    panel.xaxis.set_minor_locator(NullLocator())
    if (np.diff(spots) / np.ptp(spots) >= (widths[1:] + widths[:-1]) / 2).all():
        panel.set_xticks(numbers, list(places))
        return
    if is_log and (decades := np.ptp(spots)) >= 0.7:
        steps = (1,) if decades >= 2 else (1, 3) if decades >= 1.3 else (1, 2, 5)
        panel.xaxis.set_major_locator(LogLocator(subs=steps, numticks=5))
    else:
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    unit = "d" * next(iter(places)).endswith("d")
    panel.xaxis.set_major_formatter(lambda number, _: f"{number:g}{unit}")


def _name_axis(panel: Axes, values: list[str]) -> None:
    """Names that would touch stand upright. Long ones keep their ends, where paths differ."""
    labels = [v if len(v) <= _LONGEST_LABEL else f"…{v[1 - _LONGEST_LABEL :]}" for v in values]
    is_crowded = len(labels) * (max(map(len, labels)) + 1) > _CHARACTERS_ACROSS
    step = -(-2 * len(labels) // _CHARACTERS_ACROSS)
    ticks = range(0, len(labels), step)
    panel.set_xticks(ticks, labels[::step], rotation=90 * is_crowded, parse_math=False)
