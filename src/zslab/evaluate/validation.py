"""The score by which a model chooses its own settings, on a trial cut from its training rows."""

from collections.abc import Callable

from zslab.data.task import Trial
from zslab.evaluate.ranking import Ranking
from zslab.runtime.arrays import Floats, chunks
from zslab.runtime.gradients import no_gradients

_ENOUGH_PAIRS = 20_000_000  # of a query and a candidate
_ENOUGH_QUERIES = 5000


@no_gradients()
def validation_score(scores: Callable[[slice], Floats], trial: Trial) -> tuple[float, float]:
    """H at the best seen-class penalty, and that penalty; with no seen queries, accuracy and 0.

    `scores` gives the scores of some of the trial's queries. A very large trial is sampled evenly.
    """
    candidates = len(trial.task.candidates)
    step = len(trial.truth) // max(_ENOUGH_PAIRS // candidates, _ENOUGH_QUERIES) or 1
    trial = Trial(trial.task, trial.ids[::step], trial.truth[::step])
    ranking = Ranking(trial)
    for rows in chunks(len(trial.truth), 4096):
        ranking.add(rows, scores(slice(rows.start * step, rows.stop * step, step)))
    return ranking.best_penalty() if trial.is_seen.any() else (ranking.accuracy(), 0.0)
