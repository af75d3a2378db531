"""A search: Optuna proposes settings in rounds, and is told their scores on validation.

Nothing of Optuna's is stored. Its proposals follow from `search.seed` and the scores so far, so a
resumed search proposes the same trials again, and finds the finished ones in their folders.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from math import ceil

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from zslab.experiment.config.intervals import Interval
from zslab.experiment.config.plan import Job, Search
from zslab.experiment.results import Result
from zslab.experiment.tracking.naming import UNUSED
from zslab.experiment.winners import Setting, contest
from zslab.experiment.workspace import Workspace
from zslab.runtime.parallel import progress

Values = tuple[tuple[str, str], ...]  # each searched key, with its value in one trial

_HOPELESS = 10  # A search ends once this many trials have failed, and none has not.


def run_search(
    search: Search,
    templates: Sequence[Job],
    workspace: Workspace,
    run: Callable[[Sequence[Job]], list[Result]],
) -> list[Result]:
    """Search once for each leaderboard, and return the results of every trial's jobs."""
    groups: dict[str, list[Job]] = {}
    for job in templates:
        groups.setdefault(contest(job), []).append(job)
    numbers = count()
    done: list[Result] = []
    with _quiet_optuna():
        studies = [_Study(search, jobs, workspace, numbers) for jobs in groups.values()]
        for _ in progress(range(max(study.rounds for study in studies)), "search"):
            results = run([job for study in studies for job in study.ask()])
            for study in studies:
                study.tell(results)
            done += results
    return done


class _Study:
    """The search of one dataset, method and split.

    Its templates are the jobs of the command's comma-separated values. A trial picks among those
    values and draws from each interval, and is then a job for each `seed`.
    """

    def __init__(
        self, search: Search, templates: list[Job], workspace: Workspace, numbers: Iterator[int]
    ) -> None:
        self._search, self._templates, self._numbers = search, templates, numbers
        first = templates[0]
        self._intervals = {
            key: interval
            for key, interval in search.intervals.items()
            if any(job.varied[key] != UNUSED for job in templates)
        }
        if workspace.data_error(first):  # Its jobs are to fail once, and say why.
            self._intervals = {}
        self._space = {key: _distribution(each) for key, each in self._intervals.items()}
        for key in first.varied:
            listed = dict.fromkeys(job.varied[key] for job in templates)
            choices = [text for text in listed if text != UNUSED]
            if key != "seed" and len(choices) > 1:
                self._space[key] = CategoricalDistribution(choices)

        settings = search.settings
        can_share = self._intervals and first.config.model.shares_fit(
            workspace.trial(first, "val").task
        )
        self._free = search.sharing_a_fit(first) if can_share else set()
        self._batch = settings.batch if self._free else 1
        self._left = settings.trials if self._intervals else 1
        self.rounds = ceil(self._left / (self._batch * settings.parallel))
        sampler = optuna.samplers.TPESampler(seed=settings.seed)
        self._optuna = optuna.create_study(direction="maximize", sampler=sampler)
        # With few fits, a search that starts at random often settles below the defaults' region.
        self._optuna.enqueue_trial(
            {k: v for k, v in search.defaults(first).items() if k in self._intervals}
        )
        self._asked: list[tuple[optuna.Trial, Values]] = []
        self._jobs: dict[Values, list[Job]] = {}
        self._scores: dict[Values, float] = {}

    def ask(self) -> list[Job]:
        """The next round's jobs. A trial that repeats an earlier one needs none."""
        if not self._intervals:  # Nothing is left to search, so the templates are a grid.
            templates, self._templates = self._templates, []
            return [self._job(template, {}) for template in templates]
        jobs: list[Job] = []
        for position in range(min(self._left, self._batch * self._search.settings.parallel)):
            if position % self._batch:
                previous = self._asked[-1][0].params
                self._optuna.enqueue_trial({k: previous[k] for k in previous.keys() - self._free})
            trial = self._optuna.ask(self._space)
            values = self._values(trial)
            self._asked.append((trial, values))
            if values not in self._jobs:
                self._jobs[values] = self._jobs_of(dict(values))
                jobs += self._jobs[values]
        self._left -= len(self._asked)
        return jobs

    def tell(self, results: Sequence[Result]) -> None:
        by_number = {result.job.number: result for result in results}
        for trial, values in self._asked:
            seeds = [by_number[job.number] for job in self._jobs[values] if job.number in by_number]
            if seeds and all(seed.metrics for seed in seeds):
                self._scores[values] = Setting(seeds).score
            if values in self._scores:
                self._optuna.tell(trial, self._scores[values])
            else:
                self._optuna.tell(trial, state=TrialState.FAIL)
        self._asked = []
        if not self._scores and len(self._jobs) >= _HOPELESS:
            self._left = 0

    def _values(self, trial: optuna.Trial) -> Values:
        drawn = {key: each.text(trial.params[key]) for key, each in self._intervals.items()}
        return tuple((key, drawn.get(key, trial.params[key])) for key in self._space)

    def _jobs_of(self, values: dict[str, str]) -> list[Job]:
        chosen = {key: text for key, text in values.items() if key not in self._intervals}
        return [
            self._job(template, values)
            for template in self._templates
            if all(template.varied[key] in (text, UNUSED) for key, text in chosen.items())
        ]

    def _job(self, template: Job, values: dict[str, str]) -> Job:
        used = [key for key in self._intervals if template.varied[key] != UNUSED]
        drawn = {key: values[key] for key in used}
        job = self._search.job(template, next(self._numbers), drawn)
        return replace(job, intervals={key: self._intervals[key] for key in used})


def _distribution(interval: Interval) -> BaseDistribution:
    if interval.whole:
        return IntDistribution(int(interval.low), int(interval.high), interval.log)
    return FloatDistribution(interval.low, interval.high, interval.log)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
