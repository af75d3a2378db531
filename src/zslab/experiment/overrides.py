"""Overrides as users type them, and as Hydra's grammar takes them."""

from collections.abc import Sequence
from functools import cache

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType, Quote, QuotedString
from hydra.errors import HydraException

from zslab.runtime.errors import UserError

NO_SIDE = "side=null"
_TEXT_KEYS = ("path", "dir", "name", "experiment")  # where Hydra would read 2024_06 as a number


def normalised(line: str, loader: ConfigLoader) -> str:
    """Quote a value that Hydra would refuse or misread, and leave unknown keys to the schema."""
    key, equals, value = line.partition("=")
    try:
        override = OverridesParser.create(loader).parse_override(line)
    except HydraException:
        if not (equals and key.isascii()):
            raise UserError(f"Write {line} as KEY=VALUE in ASCII, like model.kappa0=1.") from None
        override = parse(line := f"{key}={quoted(value)}")
    is_text = key.rpartition(".")[2] in _TEXT_KEYS and not override.is_sweep_override()
    if is_text and isinstance(number := override.value(), int | float) and str(number) != value:
        line = f"{key}={quoted(value)}"
    if override.type == OverrideType.DEL or override.is_hydra_override():
        return line
    is_group = "." not in override.key_or_group and loader.get_group_options(override.key_or_group)
    return line.lstrip("+") if is_group else "++" + line.lstrip("+")


def without_nulls(lines: Sequence[str]) -> list[str]:
    """Hydra cannot be told `side=null`, though that is the default."""
    return [line for line in lines if line not in (NO_SIDE, "experiment=null", "sweep=null")]


@cache
def parse(line: str) -> Override:
    return OverridesParser.create().parse_override(line)


def sets_a_scalar(override: Override) -> bool:
    return override.is_force_add() and not isinstance(override.value(), dict | list)


def bare(line: str | None) -> str:
    return str(line).removeprefix("++")


def quoted(value: object) -> str:
    return QuotedString(str(value), Quote.single).with_quotes()
