"""The intervals of a search, as in `model.kappa0=tag(log,interval(0.01,10))`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from zslab.experiment.config.hydra_api import parse
from zslab.experiment.config.overrides import bare, keys_set_by
from zslab.runtime.errors import UserError
from zslab.runtime.files import as_number

_NOT_SETTINGS = ("seed", "protocol", "dataset", "search", "hydra")
_DIGITS = 3  # that a drawn value keeps, so that it can be read and typed


@dataclass(frozen=True)
class Interval:
    """The values that a search may give one key, both ends included."""

    low: float
    high: float
    log: bool = False
    whole: bool = False  # whole numbers only
    unit: str = ""  # "d" for multiples of the vectors' width

    def text(self, number: float) -> str:
        """The number as an override's value, rounded."""
        if self.whole:
            return f"{round(number)}{self.unit}"
        narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        digits = _DIGITS + max(int(math.log10(narrowness)), 0)
        rounded = min(max(float(f"{number:.{digits}g}"), self.low), self.high)
        return f"{rounded:.15g}{self.unit}"

    def at(self, position: float) -> str:
        """The value that lies this share of the way from `low` to `high`."""
        if self.log:
            return self.text(self.low * (self.high / self.low) ** position)
        return self.text(self.low + (self.high - self.low) * position)

    def number(self, value: object) -> float | None:
        """A config's value as a number, if it is one that a search may draw."""
        text = str(value)
        number = as_number(text.removesuffix(self.unit)) if text.endswith(self.unit) else text
        if isinstance(number, str) or (self.whole and number % 1):
            return None
        return number if self.low <= number <= self.high else None

    def position(self, text: str) -> float:
        """The inverse of `at`."""
        number = float(text.removesuffix(self.unit))
        if self.log:
            return math.log(number / self.low) / math.log(self.high / self.low)
        return (number - self.low) / (self.high - self.low)


def split_intervals(lines: Sequence[str]) -> tuple[list[str], dict[str, Interval]]:
    """The overrides with each interval's middle in its place, and the intervals that stand."""
    plain: list[str] = []
    intervals: dict[str, Interval] = {}
    for line in lines:
        override = parse(line)
        for key in keys_set_by(line):
            intervals.pop(key, None)
        if override.is_interval_sweep():
            intervals[override.key_or_group] = interval = _interval(line)
            line = f"++{override.key_or_group}={interval.at(0.5)}"
        elif override.is_sweep_override() and _sweep(line).tags:
            raise UserError(f"{bare(line)}: only an interval(LOW,HIGH) takes a tag.")
        plain.append(line)
    return plain, intervals


def with_values(lines: Sequence[str], values: dict[str, str]) -> list[str]:
    """The overrides, with other values for some of their keys."""
    keys = (parse(line).key_or_group for line in lines)
    return [
        f"++{key}={values[key]}" if key in values else line
        for key, line in zip(keys, lines, strict=True)
    ]


def _sweep(line: str) -> Any:
    return parse(line).value()


def _interval(line: str) -> Interval:
    override = parse(line)
    key, sweep = override.key_or_group, _sweep(line)
    low, high, tags = sweep.start, sweep.end, sweep.tags
    if key.partition(".")[0] in _NOT_SETTINGS or not override.is_force_add():
        raise UserError(f"{key} cannot be searched for its best value. List values with commas.")
    if unknown := tags - {"log", "d"}:
        raise UserError(f"{bare(line)}: the tag {min(unknown)} means nothing here. Use log.")
    if not -math.inf < low < high < math.inf:
        raise UserError(f"{bare(line)}: give two finite numbers, the lower first.")
    if "log" in tags and low <= 0:
        raise UserError(f"{bare(line)}: on a log scale, both ends must be above 0.")
    return Interval(low, high, "log" in tags, isinstance(low, int), "d" * ("d" in tags))
