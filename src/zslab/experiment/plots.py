"""A sweep's validation score against each swept setting."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from zslab.evaluate.accuracy import headline
from zslab.experiment.summary import Outcome
from zslab.experiment.tracking.naming import setting_name, title
from zslab.runtime.folder import Folder

_SYMBOLS = {"kappa0": "κ0", "kappa1": "κ1", "beta": "β"}


def plot_sweep(folder: Folder, outcomes: Sequence[Outcome]) -> list[Path]:
    """One image for each leaderboard in which something varies."""
    paths = []
    for number, outcome in enumerate(outcomes):
        if outcome.leaderboard.tried():
            paths.append(folder.path / f"sweep{f'_{number}' if len(outcomes) > 1 else ''}.png")
            with folder.open(paths[-1].name, "wb") as file:
                _figure(outcome).savefig(file, format="png")
    return paths


def _figure(outcome: Outcome) -> Figure:
    board, tried = outcome.leaderboard, outcome.leaderboard.tried()
    figure = Figure((max(3 * len(tried), 6), 3.6))
    figure.subplots_adjust(left=0.8 / figure.get_figwidth(), right=0.98, bottom=0.15, wspace=0.08)
    panels = figure.subplots(1, len(tried), sharey=True, squeeze=False)[0]
    scores = [setting.score for setting in board.ranked]
    for panel, (key, values) in zip(panels, tried.items(), strict=True):
        places = [values.index(setting.varied[key]) for setting in board.ranked]
        panel.plot(places, scores, "o", color="0.7", markersize=3)
        best = [scores[places.index(place)] for place in range(len(values))]
        panel.plot(best, "o-", label="best")
        panel.plot(places[0], scores[0], "*", color="tab:red", markersize=14, label="winner")
        panel.set_xticks(range(len(values)), values, parse_math=False)
        panel.set_xlabel(_SYMBOLS.get(name := key.removeprefix("model."), name))
        panel.margins(x=0.15)
    is_harmonic = headline(board.winner.metrics, "val/") == "val/harmonic"
    panels[0].set_ylabel(f"validation {'H' if is_harmonic else 'unseen accuracy'} (%)")
    panels[-1].legend(loc="lower center", ncols=2, frameon=False)
    figure.suptitle(
        f"{title([board.winner.job])} {setting_name(outcome.identity)}", parse_math=False
    )
    return figure
