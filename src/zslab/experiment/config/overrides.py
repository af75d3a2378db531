"""Overrides as users type them, and as Hydra's grammar takes them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from zslab.experiment.config.hydra_api import Hydra, is_parsable, parse, quoted
from zslab.runtime.errors import UserError

_OPTIONAL_GROUPS = ("side", "experiment", "sweep", "callbacks", "debug")
_TEXT_KEYS = ("path", "dir", "name", "experiment")  # Hydra would read 2024_06 as a number.
_ADDRESS_KEYS = ("uri", "url")  # A comma in one of these is never a sweep.
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # Nor is one in these.
_SHARE = r"\\"  # starts a path to a Windows share. Hydra would read it as one backslash.
_MULTIPLES = re.compile(r"(?:tag\((\w+,)\s*)?interval\(([\d.]+)d,\s*([\d.]+)d\)(?(1)\))")
_CHOICE = re.compile(r"""(?:^\s*'[^']*'|^\s*"[^"]*"|\([^()]*\)|\[[^\]]*\]|\{[^}]*\}|[^,])+""")


def normalised(line: str, hydra: Hydra) -> str:
    """Quote a value that Hydra would refuse or misread, and leave unknown keys to the schema."""
    key, equals, value = line.partition("=")
    if equals and key.isascii():
        line = f"{key}={_in_grammar(key, value)}"
    if not is_parsable(line):
        raise UserError(f"Write {line} as KEY=VALUE in ASCII, like model.kappa0=1.")
    override = parse(line)
    if override.is_delete() or override.is_hydra_override():
        return line
    picks_option = hydra.is_group(override.key_or_group) and not value.startswith("{")
    return line.lstrip("+") if picks_option else "++" + line.lstrip("+")


def _in_grammar(key: str, value: str) -> str:
    """The value as one item, or as a sweep over its choices, with each quoted if it needs to be."""
    if found := _MULTIPLES.fullmatch(value):  # Hydra's intervals take plain numbers only.
        return f"tag({found[1] or ''}d,interval({found[2]},{found[3]}))"
    name, choices = key.rpartition(".")[2], _choices(value)
    if len(choices) > 1 and key in _FOLDER_KEYS:
        return quoted(value)
    if len(choices) > 1 and _is_path(value) and all(map(_is_path, choices)):
        raise UserError(
            f"{key}={value} may be one path or a sweep over {len(choices)}. Quote each path, "
            f'as in "{key}={quoted(value)}".'
        )
    if len(choices) > 1 and _is_path(value):
        return quoted(value)
    if name in _ADDRESS_KEYS and not is_parsable(f"{key}={value}"):
        return quoted(value)

    def is_misread(choice: str) -> bool:
        if not is_parsable(f"{key}={choice}") or choice.startswith(_SHARE):
            return True
        override = parse(f"{key}={choice}")
        number = None if override.is_sweep_override() else override.value()
        return name in _TEXT_KEYS and isinstance(number, int | float) and str(number) != choice

    if name not in _TEXT_KEYS and not value.startswith(_SHARE) and is_parsable(f"{key}={value}"):
        return value
    return ",".join(quoted(choice) if is_misread(choice) else choice for choice in choices)


def _choices(value: str) -> list[str]:
    """The value, split at the commas that are outside quotes and brackets."""
    choices = []
    while found := _CHOICE.match(value):
        choices.append(found[0].strip())
        if not (value := value[found.end() :]):
            return choices
        value = value[1:]
    return [",".join([*choices, value])]  # An empty choice shows that this is no sweep.


def _is_path(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111  (These never raise.)


def without_nulls(lines: Sequence[str]) -> list[str]:
    """Hydra cannot be told `side=null`, though that is the default."""
    return [line for line in lines if line not in {f"{g}=null" for g in _OPTIONAL_GROUPS}]


def sets_a_scalar(line: str) -> bool:
    """Whether the override only changes one value, so that it needs no new composition."""
    override = parse(line)
    return override.is_force_add() and not isinstance(override.value(), dict | list)


def keys_set_by(line: str) -> list[str]:
    """The keys that an override sets or deletes. A dict sets each of its own."""
    override = parse(line)
    values = override.sweep_iterator() if override.is_choice_sweep() else [override.value()]
    return [key for value in values for key, _ in flattened(override.key_or_group, value)]


def flattened(key: str, value: object) -> Iterator[tuple[str, object]]:
    """The dotted key and the value of each leaf under `key`."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from flattened(f"{key}.{name}".lstrip("."), item)
    else:
        yield key, value


def as_shown(line: str) -> tuple[str, str]:
    """The key and the value of an override, without the quotes that Hydra needs."""
    key, _, text = bare(line).partition("=")
    return key, str(parse(line).value()) if text.startswith(("'", '"')) else text


def bare(line: str) -> str:
    return line.removeprefix("++")
