"""A file of conf/table/: what to run, and what the paper printed."""

from pathlib import Path

import yaml
from pydantic import Field, NonNegativeInt, StrictInt, StrictStr

from zslab.experiment.config.schema import build
from zslab.report.drawing import Drawing
from zslab.runtime.errors import UserError
from zslab.runtime.locations import CONF
from zslab.runtime.settings import Settings


class PaperData(Settings):
    overrides: tuple[str, ...]
    specimens: int  # Files of another size are not the paper's.
    features: int | None = 2048  # of each specimen; None accepts any data


class Row(Settings):
    overrides: tuple[str, ...] | None = None  # None: published only
    measures: dict[str, str] | None = None  # in place of the table's
    # data → measure → figure
    published: dict[str, dict[str, StrictStr | StrictInt | float]] = Field(default_factory=dict)

    def figure(self, data: str, measure: str) -> str | float | None:
        return self.published.get(data, {}).get(measure)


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

    def measures_of(self, row: str) -> dict[str, str]:
        return self.rows[row].measures or self.measures


def table_files(config_dir: Path | None) -> dict[str, Path]:
    folders = [CONF / "table", *([config_dir / "table"] if config_dir else [])]
    return dict(sorted({file.stem: file for f in folders for file in f.glob("*.yaml")}.items()))


def read_table(path: Path) -> Table:
    try:
        node = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML: {error}") from None
    node = node if isinstance(node, dict) else {}
    for key, kind in (("data", PaperData), ("rows", Row)):  # A mistake then names its entry.
        if isinstance(entries := node.get(key), dict):
            node[key] = {k: build(v, f"{path.stem}.{key}.{k}", kind) for k, v in entries.items()}
    table: Table = build(node, path.stem, Table)
    _check_published(table, path)
    return table


def _check_published(table: Table, path: Path) -> None:
    """Refuse a published figure that no column would show."""
    for name, row in table.rows.items():
        for data, figures in row.published.items():
            for kind, given, known in (
                ("data", [data], table.data),
                ("measures", list(figures), table.measures_of(name)),
            ):
                if unknown := [key for key in given if key not in known]:
                    raise UserError(
                        f"{path}: {name} has a published figure for {unknown[0]}, which is not "
                        f"among its {kind}: {', '.join(known) or 'none'}."
                    )
