"""Write docs/reference.md from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import zslab

PAGE = Path(__file__).with_name("reference.md")

INTRODUCTION = """\
# Python reference

This page is made from the docstrings by `python docs/make_reference.py`. For worked examples, see
[Python](python.md), [Identifying specimens](identify.md#in-python) and
[Extending it](extending.md).

<!-- fmt: off -->
"""

# Names under `zslab.`. A dotted one is a class that zslab builds, or a base class of others.
SECTIONS = {
    "Runs": "run experiment.command.RunResult results load identify.predictor.Predictor UserError",
    "Identifying specimens": (
        "fit identify.identifier.Identifier identify.answers.Answer identify.survey.Survey "
        "log_model"
    ),
    "Open-set classification": "BZSL BZSLModule OpenSetSplit open_set_scorer",
    "Attribute models": (
        "estimators.AttributeEstimator Ridge Transport AttributeBZSL VCL DEM CDVSc BMVSc WDVSc "
        "ESZSL SAE DeViSE SJE ALE CADAVAE"
    ),
    "Your own models": "LightningModel training.model.TaskOutline models.base.Model Estimator",
}
# Members that only zslab or Lightning calls.
HOOKS = {
    *("stream", "table", "configure_optimizers", "val_dataloader", "model_settings"),
    *("embedder_settings", "check_width", "shares_fit", "numbers", "fit_each", "validate_options"),
}

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_ENTRY = re.compile(r"^(\S.*)\n?((?: +.*\n?|\n(?= ))*)", re.M)
_LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises")


def page() -> str:
    """The whole page, as Markdown."""
    sections = {title: names.split() for title, names in SECTIONS.items()}
    if unlisted := set(zslab.__all__).difference(*sections.values()):
        raise LookupError(f"Add {', '.join(sorted(unlisted))} to SECTIONS.")
    contents = "\n".join(
        f"| {title} | {', '.join(map(_link, names))} |" for title, names in sections.items()
    )
    parts = [INTRODUCTION, f"| topic | names |\n| --- | --- |\n{contents}"]
    for title, names in sections.items():
        parts += [f"## {title}", *(part for name in names for part in _describe(name))]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _link(name: str) -> str:
    short = name.rpartition(".")[2]
    return f"[`{short}`](#{short.lower()})"


def _describe(name: str) -> Iterator[str]:
    item = resolve_name(f"zslab.{name}")
    yield f"### {item.__name__}"
    if "." in name or item is zslab.UserError:
        yield f"`zslab.{name}`"
    else:
        yield _signature(f"zslab.{name}", item)
    yield from _markdown(item.__doc__)
    for key, member in vars(item).items() if inspect.isclass(item) else ():
        is_property = isinstance(member, property | cached_property)
        is_public = not key.startswith("_") and (is_property or inspect.isfunction(member))
        if is_public and member.__doc__ and key not in HOOKS:
            yield f"#### {item.__name__}.{key}"
            yield "" if is_property else _signature(key, member)
            yield from _markdown(member.__doc__)


def _signature(name: str, item: Any) -> str:
    """Without annotations, since the docstrings give the types in words."""
    given = inspect.signature(item).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    call = f"{name}{inspect.Signature(bare)}"
    # Break after the last comma that fits.
    lines = re.findall(r".{1,92}(?:,(?= )|$)", call)
    return "```python\n" + "\n   ".join(lines) + "\n```"


def _markdown(docstring: str) -> Iterator[str]:
    """The parts of a docstring in NumPy's style."""
    summary, *rest = _HEADING.split(inspect.cleandoc(docstring))
    yield _prose(summary)
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        yield f"**{heading}**"
        if heading in _LISTS:
            entries, *after = re.split(r"\n\n(?=\S)", body.strip(), maxsplit=1)
            yield "\n".join(_entry(*found) for found in _ENTRY.findall(entries))
            yield from map(_prose, after)
        else:
            yield _prose(body)


def _entry(term: str, description: str) -> str:
    name, _, kind = term.partition(" : ")
    text = " ".join(description.split())
    return f"- `{name}`" + f" ({kind})" * bool(kind) + f": {text}" * bool(text)


def _prose(text: str) -> str:
    """A paragraph that starts at a prompt is an example."""
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.M)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
