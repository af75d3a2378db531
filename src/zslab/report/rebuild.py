"""Running what a table's file asks for."""

import io
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from zslab.data.task import MissingView
from zslab.experiment.checks import check_job, refuse_idle
from zslab.experiment.command import Runner
from zslab.experiment.config.plan import Job, plan
from zslab.experiment.tracking.naming import data_name
from zslab.experiment.workspace import Workspace
from zslab.report.drawing import Drawing
from zslab.report.planned_run import PlannedRun
from zslab.report.table import Table
from zslab.runtime.errors import UserError

_QUICK = (
    *("embedder.epochs=1", "embedder.first.epochs=1", "model.steps=30"),
    *("dataset.genera=12", "dataset.species=48", "dataset.specimens=10", "dataset.length=120"),
)
_ONLY_A_PLACE = ("dataset.path", "dataset.images", "dataset.url")
_SETTINGS = ("model", "embedder", "trainer", "callbacks", "debug", "experiment")


@dataclass(frozen=True)
class Cell:
    data: str
    row: str
    label: str  # the row as it is shown
    measure: str
    ours: list[float | str]  # one for each seed; none if the row was not run

    @property
    def value(self) -> float | str | None:
        """The mean over seeds, or the distinct values of a setting."""
        if self._numbers:
            return fmean(self._numbers)
        return " / ".join(dict.fromkeys(map(str, self.ours))) or None

    @property
    def sd(self) -> float | None:
        return stdev(self._numbers) if len(self._numbers) > 1 else None

    @property
    def _numbers(self) -> list[float]:
        return [value for value in self.ours if not isinstance(value, str)]


@dataclass
class Rebuilt:
    table: Table
    changes: list[str]  # what the user asked for
    is_papers_data: bool = True
    is_simulated: bool = False
    seeds: tuple[int, ...] = ()
    data: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    figures: dict[str, bytes] = field(default_factory=dict)  # PNGs by caption
    remarks: list[str] = field(default_factory=list)

    @property
    def training(self) -> str:
        """What the rows were trained with, for a table's note."""
        if "--quick" in self.changes:
            return "the brief training of --quick"
        is_changed = any(_key(line).startswith(_SETTINGS) for line in self.changes)
        return "the settings that this run changes" if is_changed else "zslab's default training"

    def difference(self, cell: Cell) -> float | None:
        """Ours less the published figure, where both are numbers and the data is the paper's."""
        published = self.table.rows[cell.row].figure(cell.data, cell.measure)
        ours = cell.value
        if self.is_papers_data and isinstance(ours, float) and isinstance(published, int | float):
            return ours - published
        return None

    def describe_changes(self) -> str:
        return f"Run with: {' '.join(self.changes)}" * bool(self.changes)

    def statements(self) -> list[str]:
        """What a reader is told before the table."""
        statements = [f"Source: {self.table.source}."]
        if not self.is_papers_data:
            data = "simulated data" if self.is_simulated else ", ".join(self.data)
            statements.append(
                f"This is not the paper's data: ours is on {data}, and no difference is shown."
            )
        if self.cells:
            seeds = ", ".join(map(str, self.seeds))
            over = f"mean ± sd over seeds {seeds}" if len(self.seeds) > 1 else f"from seed {seeds}"
            statements.append(f"Ours is {over}. Only the published figures at hand are shown.")
        note = self.table.note.replace("{training}", self.training)
        return [*filter(None, (*statements, note, self.describe_changes(), *self.remarks))]

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


class Rebuilder:
    """A user's `model.` and `embedder.` overrides go to the rows that have those keys."""

    def __init__(
        self, overrides: Sequence[str], quick: bool, force: bool, config_dir: Path | None
    ) -> None:
        if folders := {"hydra.run.dir", "hydra.sweep.dir"} & set(map(_key, overrides)):
            raise UserError(
                f"{min(folders)} would put every run in one folder. Use -o for the pages."
            )
        self._changes = [*overrides, *["--quick"] * quick]
        self._seeds = next((_seeds(line) for line in overrides if _key(line) == "seed"), None)
        self._seeds = self._seeds or ((0,) if quick else None)
        self._partial = [
            line for line in overrides if _key(line).startswith(("model.", "embedder."))
        ]
        self._fixed = [
            line for line in overrides if line not in self._partial and _key(line) != "seed"
        ]
        self._quick = [line for line in _QUICK if quick and _key(line) not in map(_key, overrides)]
        self._config_dir = config_dir
        self.runner = Runner(Workspace(time.time_ns() if force else 0))
        self._unused = set(self._partial)

    def planned(self, table: Table) -> dict[tuple[str, str], list[PlannedRun]]:
        """Each data's and row's runs, one a seed; and each figure's, under its caption."""
        sources = {name: data.overrides for name, data in table.data.items()}
        if "dataset" in map(_key, self._fixed):
            sources = {"": ()}
        seeds, runs = self._seeds or table.seeds, {}
        for source, data in sources.items():
            for name, row in table.rows.items():
                if row.overrides is not None:
                    lines = [*table.overrides, *row.overrides, *data]
                    runs[source, name] = [self._planned_run(lines, seed) for seed in seeds]
            for caption, drawing in table.figures.items():
                each = ([*table.overrides, *lines, *data] for lines in drawing.runs.values())
                runs[source, caption] = [self._planned_run(lines, seeds[0]) for lines in each]
        return runs

    def check_all_used(self, runs: Iterable[PlannedRun]) -> None:
        """Refuse an override of the user's that none of these runs has, or would act on."""
        if self._unused:
            raise UserError(f"No run here has the setting {_key(min(self._unused))}.")
        jobs = [job for run in runs for job in run.plan.jobs]
        refuse_idle(jobs, self.runner.workspace, set(map(_key, self._changes)))

    def rebuild(self, table: Table, runs: dict[tuple[str, str], list[PlannedRun]]) -> Rebuilt:
        rebuilt = Rebuilt(table, self._changes, seeds=self._seeds or table.seeds)
        for source in dict.fromkeys(source for source, _ in runs):
            sample = next(group[0] for (of, _), group in runs.items() if of == source)
            is_papers = self._is_papers(table, source, sample)
            rebuilt.is_papers_data &= is_papers
            rebuilt.is_simulated |= sample.job.config.dataset.simulated
            rebuilt.data.append(data := source if is_papers else data_name(sample.job))
            for name, row in table.rows.items():
                group = runs.get((source, name), [])
                facts = [run.facts() for run in group if _suits(run, name, rebuilt)]
                label = name + " (transductive)" * any(run.job.config.transductive for run in group)
                for measure, key in table.measures_of(name).items():
                    ours = [found[key] for found in facts if key in found]
                    if facts and not ours:
                        rebuilt.remark(f"{name} has no {measure}: its runs report no {key}.")
                    if row.overrides is not None:
                        rebuilt.cells.append(Cell(data, name, label, measure, ours))
                    else:  # A row that is only published is of the paper's data, whatever ours is.
                        rebuilt.cells += (
                            Cell(paper, name, label, measure, [])
                            for paper in row.published
                            if source in (paper, "")
                        )
            for caption, drawing in table.figures.items():
                named = dict(zip(drawing.runs, runs[source, caption], strict=True))
                if named := {
                    name: run for name, run in named.items() if _suits(run, name, rebuilt)
                }:
                    rebuilt.figures[f"{caption}, on {data}"] = _png(drawing, named, data)
        if not (rebuilt.figures or any(cell.ours for cell in rebuilt.cells)):
            raise UserError(
                f"Nothing of {table.title} could be run. {' '.join(rebuilt.remarks[:1])}"
            )
        return rebuilt

    def _planned_run(self, lines: Sequence[str], seed: int) -> PlannedRun:
        lines = [*lines, f"seed={seed}", f"protocol.seed={seed}", *self._fixed]
        if optional := [*self._quick, *self._partial]:
            job = plan(lines, config_dir=self._config_dir, most=1).jobs[0]
            lines += [line for line in optional if _has(job, _key(line))]
            self._unused -= set(lines)
        return PlannedRun(plan(lines, config_dir=self._config_dir), self.runner)

    def _is_papers(self, table: Table, source: str, sample: PlannedRun) -> bool:
        keys = [key for key in map(_key, self._fixed) if key.startswith(("dataset", "protocol"))]
        if not set(keys) <= set(_ONLY_A_PLACE):
            return False
        paper, dataset = table.data[source], sample.dataset
        features = dataset.views.get("features")
        width = None if features is None else features.shape[1]
        return len(dataset.labels) == paper.specimens and paper.features in (None, width)


def _suits(run: PlannedRun, name: str, rebuilt: Rebuilt) -> bool:
    """Other data may lack a view: the row stays blank, and the page says why."""
    try:
        check_job(run.job, "test", run.workspace)
    except MissingView as error:
        rebuilt.remark(f"{name} was not run: the data has no {error.view} view.")
        return False
    return True


def _png(drawing: Drawing, runs: dict[str, PlannedRun], data: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}):
        figure, image = Figure(layout="constrained"), io.BytesIO()
        drawing.draw(figure, runs)
        if figure.axes:
            figure.suptitle(f"Data: {data}", fontsize=10)
        figure.savefig(image, format="png")
    return image.getvalue()


def _key(line: str) -> str:
    return line.partition("=")[0].lstrip("+~")


def _seeds(line: str) -> tuple[int, ...]:
    values = line.partition("=")[2].split(",")
    if not all(value.isdecimal() for value in values):
        raise UserError(f"{line}: give whole numbers, such as seed=0,1,2.")
    return tuple(map(int, values))


def _has(job: Job, key: str) -> bool:
    node: object = job.resolved
    for name in key.split("."):
        if not (isinstance(node, dict) and name in node):
            return False
        node = node[name]
    return True
