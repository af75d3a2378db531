"""A file of conf/table/: what to run, and what the paper printed."""

from pathlib import Path

import yaml
from pydantic import Field, NonNegativeInt, StrictStr

from zslab.experiment.config.schema import build
from zslab.report.drawing import Drawing
from zslab.runtime.errors import UserError
from zslab.runtime.locations import CONF
from zslab.runtime.settings import Settings


class PaperData(Settings):
    overrides: tuple[str, ...]
    specimens: int  # with 2,048 features each; files of another size are not the paper's


class Row(Settings):
    overrides: tuple[str, ...] | None = None  # None: published only
    measures: dict[str, str] | None = None  # in place of the table's
    # data → measure → figure
    published: dict[str, dict[str, StrictStr | float]] = Field(default_factory=dict)


class Table(Settings):
    title: str
    source: str
    note: str = ""  # "{training}" in it becomes what the rows were trained with
    data: dict[str, PaperData]
    overrides: tuple[str, ...] = ()
    seeds: tuple[NonNegativeInt, ...] = (0, 1, 2)
    measures: dict[str, str] = Field(default_factory=dict)  # heading → key of a run's facts
    rows: dict[str, Row] = Field(default_factory=dict)
    figures: dict[str, Drawing] = Field(default_factory=dict)  # by caption


def table_files(config_dir: Path | None) -> dict[str, Path]:
    folders = [CONF / "table", *([config_dir / "table"] if config_dir else [])]
    return dict(sorted({file.stem: file for f in folders for file in f.glob("*.yaml")}.items()))


def read_table(path: Path) -> Table:
    try:
        node = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML: {error}") from None
    table: Table = build(node if isinstance(node, dict) else {}, path.stem, Table)
    return table
