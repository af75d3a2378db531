"""Ranking a sweep's settings by validation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, stdev

from zslab.evaluate.accuracy import headline
from zslab.experiment.config.plan import Job
from zslab.experiment.results import Result

_NEAR_AN_END = 0.05  # as a share of an interval


@dataclass(frozen=True)
class Setting:
    """The jobs that differ only in `seed`."""

    results: list[Result]

    @property
    def job(self) -> Job:
        return self.results[0].job

    @property
    def varied(self) -> dict[str, str]:
        return {key: value for key, value in self.job.varied.items() if key != "seed"}

    @property
    def metrics(self) -> dict[str, float]:
        return mean_metrics(self.results)

    @property
    def score(self) -> float:
        return self.metrics[headline(self.metrics, "val/")]


@dataclass(frozen=True)
class Leaderboard:
    """The settings of one dataset, method and split, best first."""

    ranked: list[Setting]

    @property
    def winner(self) -> Setting:
        return self.ranked[0]

    def tried(self) -> dict[str, list[str]]:
        """The values of each key that varies here, in order where they are numbers."""
        values = {
            key: list(dict.fromkeys(setting.varied[key] for setting in self.ranked))
            for key in self.winner.varied
        }
        return {
            key: _in_numeric_order(texts) or sorted(texts)
            for key, texts in values.items()
            if len(texts) > 1
        }

    def edges(self) -> list[str]:
        """Where the winner has the lowest or highest value tried, so a better may lie beyond.

        In a search, it is where the winner lies near an end of an interval.
        """
        if intervals := self.winner.job.intervals:
            varied = self.winner.varied
            return [
                f"{key}={varied[key]} is near the {end}"
                for key, interval in intervals.items()
                for end, position in (("lowest", 0), ("highest", 1))
                if abs(interval.position(varied[key]) - position) < _NEAR_AN_END
            ]
        return [
            f"{key}={self.winner.varied[key]} is the {end}"
            for key, texts in self.tried().items()
            if _in_numeric_order(texts)
            for end, text in (("lowest", texts[0]), ("highest", texts[-1]))
            if self.winner.varied[key] == text
        ]


def contest(job: Job) -> str:
    """What is equal for the jobs that compete: those of one method that answer the same queries.

    Splits never compete, since one's validation rows are another's test rows.
    """
    config = job.config
    return repr(
        (config.dataset, config.protocol, config.side is None, config.unrelated, job.method)
    )


def leaderboards(results: Sequence[Result]) -> list[Leaderboard]:
    """One for each `contest` in which some setting did not fail."""
    groups: dict[object, dict[object, list[Result]]] = {}
    for result in sorted(results, key=lambda result: result.job.number):
        job, config = result.job, result.job.config
        settings = groups.setdefault(contest(job), {})
        others = tuple(item for item in job.varied.items() if item[0] != "seed")
        seeds = settings.setdefault(others, [])
        if all(other.job.config.seed != config.seed for other in seeds):  # a repeat is no replicate
            seeds.append(result)
    whole = [
        [Setting(seeds) for seeds in group.values() if all(seed.metrics for seed in seeds)]
        for group in groups.values()
    ]
    # The sort is stable: the earlier job wins a tie.
    return [
        Leaderboard(sorted(group, key=lambda s: -round(s.score, 9))) for group in whole if group
    ]


def mean_metrics(results: Sequence[Result]) -> dict[str, float]:
    return {key: fmean(values) for key, values in _by_metric(results).items()}


def sd_metrics(results: Sequence[Result]) -> dict[str, float]:
    return {key: stdev(values) for key, values in _by_metric(results).items() if len(values) > 1}


def _by_metric(results: Sequence[Result]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for result in results:
        for key, value in result.metrics.items():
            values.setdefault(key, []).append(value)
    return values


def as_numbers(texts: Sequence[str]) -> list[float] | None:
    """None unless all are plain numbers, or all multiples of d."""
    suffix = "d" if all(text.endswith("d") for text in texts) else ""
    with suppress(ValueError):
        return [float(text.removesuffix(suffix)) for text in texts]
    return None


def _in_numeric_order(texts: list[str]) -> list[str] | None:
    numbers = as_numbers(texts)
    return [text for _, text in sorted(zip(numbers, texts, strict=True))] if numbers else None
