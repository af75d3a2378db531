"""A sweep's methods side by side on the test task: one table, in several formats."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from zslab.evaluate.accuracy import headline
from zslab.evaluate.bootstrap import LEVEL, ClassAccuracies, paired_interval
from zslab.experiment import results
from zslab.experiment.config.plan import Job
from zslab.experiment.results import Result
from zslab.experiment.summary import LABELS, Outcome, cells, mean_and_sd
from zslab.experiment.tracking.naming import data_name, setting_name
from zslab.experiment.winners import mean_metrics
from zslab.experiment.workspace import Workspace
from zslab.runtime.files import read_table
from zslab.runtime.folder import Folder
from zslab.runtime.locations import COMPARISONS
from zslab.runtime.markup import latex_row, latex_text, markdown_text

_MEASURES = ("seen", "unseen", "harmonic")
_IN_CSV = (*_MEASURES, "auroc", "oscr")
_OF_QUERIES = ("dataset", "protocol", "side", "unrelated")  # the groups that change what is asked


@dataclass(frozen=True)
class Row:
    """One method on one task: its winner's test for each split and seed."""

    task: str  # the data and the protocol, and any swept key that changes the queries
    tested: list[Result]
    is_best: bool
    difference: float | None  # from the task's best method, if their splits are the same
    interval: tuple[float, float] | None

    @property
    def job(self) -> Job:
        return self.tested[0].job

    @property
    def transductive(self) -> bool:
        return any(result.job.config.transductive for result in self.tested)


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]  # task by task, the best first
    notes: list[str]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], workspace: Workspace) -> Comparison:
        tested = [result for outcome in outcomes for result in outcome.tested]
        tasks: dict[str, dict[str, list[Result]]] = {}
        for result in tested:
            methods = tasks.setdefault(_queries(result.job, workspace), {})
            methods.setdefault(result.job.method, []).append(result)
        firsts = [next(iter(methods.values()))[0].job for methods in tasks.values()]
        rows = [
            row
            for name, methods in zip(_task_names(firsts, workspace), tasks.values(), strict=True)
            for row in _ranked(name, list(methods.values()))
        ]
        return cls(rows, _notes(rows, workspace) if rows else [])

    @property
    def has_several_methods(self) -> bool:
        return len({row.job.method for row in self.rows}) > 1

    @property
    def caption(self) -> str:
        tasks = list(dict.fromkeys(row.task for row in self.rows))
        on = f" on {tasks[0]}" if len(tasks) == 1 else ""
        return f"Test results{on}, in per cent."

    def cells(self, mark: str = " (transductive)") -> list[list[str]]:
        """The header, and then a line for each row. No column is wholly blank."""
        shown = [cells(row.tested, "test") for row in self.rows]
        columns = {"method": [row.job.method + mark * row.transductive for row in self.rows]}
        if len({row.task for row in self.rows}) > 1:
            columns = {"task": [row.task for row in self.rows]} | columns
        columns |= {LABELS[m]: [each.get(LABELS[m], "") for each in shown] for m in _MEASURES}
        if not all(row.is_best for row in self.rows):
            columns["difference"] = [
                "best" if row.is_best else _signed(row.difference) for row in self.rows
            ]
        columns[f"{LEVEL}% interval"] = [
            " to ".join(map(_signed, row.interval or ())) for row in self.rows
        ]
        kept = ([name, *texts] for name, texts in columns.items() if any(texts))
        return [list(line) for line in zip(*kept, strict=True)]

    def text(self) -> str:
        header, *lines = self.cells()
        table = tabulate(lines, header, "simple", disable_numparse=True)
        return "\n\n".join([self.caption, table, "\n".join(self.notes)])

    def markdown(self) -> str:
        header, *lines = ([*map(markdown_text, line)] for line in self.cells())
        table = tabulate(lines, header, "github", disable_numparse=True)
        caption, notes = markdown_text(self.caption), markdown_text(" ".join(self.notes))
        return f"{caption}\n\n{table}\n\n{notes}\n"

    def latex(self) -> str:
        header, *lines = self.cells("†")  # The word would make the table wider than a page.
        key = ["It is marked †."] * any(row.transductive for row in self.rows)
        caption = latex_text(" ".join([self.caption, *self.notes, *key]))
        names = header.index("method") + 1
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs}.",
                r"\begin{table}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{caption}}}",
                rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(header) - names)}}}",
                *(r"\toprule", latex_row(header), r"\midrule", *map(latex_row, lines)),
                *(r"\bottomrule", r"\end{tabular}", "\\end{table}\n"),
            ]
        )

    def write(self, folder: Folder) -> list[Path]:
        csv, markdown, latex = COMPARISONS
        records = [_record(row) for row in self.rows]
        keys = [f"{name}{suffix}" for name in _IN_CSV for suffix in ("", "_sd")]
        header = ["data", "task", "method", "transductive", "seeds", "splits"]
        header += (key for key in keys if any(key in record for record in records))
        header += ["difference", "difference_low", "difference_high"]
        folder.write_table(csv, header, ([each.get(key) for key in header] for each in records))
        folder.write_text(markdown, self.markdown())
        folder.write_text(latex, self.latex())
        return [folder.path / name for name in COMPARISONS]


def _queries(job: Job, workspace: Workspace) -> str:
    """What is equal for jobs that are asked the same queries, split by split."""
    config, protocol = job.config, workspace.protocol(job).model_copy(update={"seed": 0})
    return repr((config.dataset, protocol, config.side is None, config.unrelated))


def _task_names(jobs: Sequence[Job], workspace: Workspace) -> list[str]:
    """The name of each job's task. Swept keys are added if the names would be alike without."""
    names = [f"{data_name(job)}, {workspace.protocol(job).name}" for job in jobs]

    def swept(job: Job) -> str:
        keys = (key for key in job.varied if key.partition(".")[0] in _OF_QUERIES)
        own = {key: job.varied[key] for key in keys if key not in ("protocol", "protocol.seed")}
        return setting_name(own) or job.method  # An experiment may have chosen the queries.

    return [
        f"{name}, {swept(job)}" if names.count(name) > 1 else name
        for name, job in zip(names, jobs, strict=True)
    ]


def _ranked(task: str, methods: list[list[Result]]) -> list[Row]:
    best, *others = sorted(methods, key=lambda tested: -round(_score(tested), 9))
    rows = [Row(task, best, True, None, None)]
    for tested in others:
        difference = interval = None
        if _splits(tested) == _splits(best):
            difference = _score(tested) - _score(best)
            if not any(result.error for result in (*tested, *best)):  # Their files are whole.
                interval = paired_interval([*map(_by_class, tested)], [*map(_by_class, best)])
        rows.append(Row(task, tested, False, difference, interval))
    return rows


def _score(tested: Sequence[Result]) -> float:
    means = mean_metrics(tested)
    return means[headline(means, "test/")]


def _seeds(tested: Sequence[Result]) -> set[int]:
    return {result.job.config.seed for result in tested}


def _splits(tested: Sequence[Result]) -> set[int]:
    return {result.job.config.protocol.seed for result in tested}


def _by_class(result: Result) -> ClassAccuracies:
    """Genera of one name count as one class."""
    found: dict[str, dict[str, list[float]]] = {}
    for row in read_table(result.job.folder / results.PER_CLASS):
        found.setdefault(row["kind"], {}).setdefault(row["class"], []).append(
            float(row["accuracy"])
        )
    return {kind: {name: fmean(v) for name, v in each.items()} for kind, each in found.items()}


def _notes(rows: Sequence[Row], workspace: Workspace) -> list[str]:
    fullest = max(rows, key=lambda row: len(row.tested))
    seeds, splits = len(_seeds(fullest.tested)), len(_splits(fullest.tested))
    if seeds > 1 and splits > 1:
        notes = [f"Mean ± sd over {seeds} seeds on each of {splits} splits."]
    elif seeds > 1:
        notes = [f"Mean ± sd over {seeds} seeds, on one split."]
    elif splits > 1:
        notes = [f"Mean ± sd over {splits} splits, with one seed."]
    else:
        notes = ["One seed and one split, so there is no sd."]
    if splits > 1 and any(workspace.dataset(row.job).holdouts for row in rows):
        notes.append("Where a dataset lists its unseen classes, every split has those.")
    notes += (
        f"{row.job.method} has {len(row.tested)} of {len(fullest.tested)} runs on {row.task}."
        for row in rows
        if len(row.tested) < len(fullest.tested)
    )
    if compared := [row for row in rows if not row.is_best]:
        measures = {LABELS[headline(row.tested[0].metrics, "test/")[5:]] for row in compared}
        measure = "H, or else in unseen," if len(measures) > 1 else measures.pop()
        notes.append(
            f"Differences are in {measure} from the best method, "
            "with a paired bootstrap interval over classes."
        )
    if any(row.transductive for row in rows):
        notes.append("A transductive method also learns from the unlabelled queries.")
    return notes


def _record(row: Row) -> dict[str, object]:
    low, high = row.interval or (None, None)
    return {
        "data": data_name(row.job),
        "task": row.task,
        "method": row.job.method,
        "transductive": str(row.transductive).lower(),
        "seeds": len(_seeds(row.tested)),
        "splits": len(_splits(row.tested)),
        **{key.removeprefix("test/"): value for key, value in mean_and_sd(row.tested).items()},
        "difference": 0.0 if row.is_best else row.difference,
        "difference_low": low,
        "difference_high": high,
    }


def _signed(number: float | None) -> str:
    return "" if number is None else f"{number:+z.2f}".replace("-", "−")
