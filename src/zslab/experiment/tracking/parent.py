"""A sweep's own run, which stands for its best result and holds its jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from tabulate import tabulate

from zslab.evaluate.accuracy import headline
from zslab.experiment.comparison import Comparison, Row
from zslab.experiment.config.plan import Plan
from zslab.experiment.results import Result
from zslab.experiment.summary import LABELS, Outcome, best_settings, cells, describe_edges
from zslab.experiment.tracking.naming import setting_name, sweep_name, sweep_tags
from zslab.experiment.tracking.records import datasets_of, record_of, send_missing
from zslab.experiment.tracking.tracker import LONGEST_TAG, PARENT, Record, Tracker
from zslab.experiment.tracking.view import artifact_page, compare_page
from zslab.experiment.winners import mean_metrics
from zslab.experiment.workspace import Workspace

_DESCRIPTION = "mlflow.note.content"
_LINK_FILE = "compare.md"


@dataclass(frozen=True)
class FinishedSweep:
    plan: Plan
    done: Sequence[Result]  # on validation and on test
    outcomes: Sequence[Outcome]
    comparison: Comparison
    files: Sequence[Path]  # its tables, plots and report

    def outcomes_of(self, row: Row) -> list[Outcome]:
        """A method's outcome on each split."""
        return [each for each in self.outcomes if each.tested and each.tested[0] in row.tested]


def start_sweep(plan: Plan, tracker: Tracker) -> None:
    tracker.start(PARENT, sweep_name(plan.jobs, tracker.series), sweep_tags(plan))


def send_sweep(sweep: FinishedSweep, workspace: Workspace, tracker: Tracker) -> None:
    """Make the store hold the finished sweep: its jobs, its tests and its own run.

    Compare draws whatever a run lacks at the top of that axis. So the sweep's run has all of its
    winner's settings and scores, and a tested winner has its scores on validation too.
    """
    record = _record(sweep, workspace, tracker.series)
    tracker.discard_if_outdated(PARENT, record)
    start_sweep(sweep.plan, tracker)
    send_missing(sweep.done, workspace, tracker)
    winners = _winners(sweep.outcomes)
    labels = [result.job.label for result in sweep.done]
    tracker.keep_only([PARENT, *labels], [result.job.label for result in winners])
    for winner in winners:
        tracker.add_metrics(sweep.plan.as_winner(winner.job).label, winner.metrics)
    description = {_DESCRIPTION: _description(sweep, tracker)}
    tracker.send(PARENT, replace(record, tags={**record.tags, **description}))


def _winners(outcomes: Sequence[Outcome]) -> list[Result]:
    """Their results on validation."""
    return [result for outcome in outcomes for result in outcome.leaderboard.winner.results]


def _record(sweep: FinishedSweep, workspace: Workspace, series: str) -> Record:
    """Its settings and scores are those of the first task's best method."""
    plan, rows = sweep.plan, sweep.comparison.rows
    best = sweep.outcomes_of(rows[0]) if rows else sweep.outcomes[:1]
    values: dict[str, dict[str, None]] = {}
    for winner in _winners(best):  # They differ over seeds and splits.
        for key, value in record_of(winner, workspace).params.items():
            values.setdefault(key, {})[str(value)] = None
    winners = "; ".join(setting_name(each.leaderboard.winner.varied) for each in sweep.outcomes)
    return Record(
        sweep_name(plan.jobs, series),
        "FAILED" if any(result.error for result in sweep.done) else "FINISHED",
        sweep_tags(plan) | {"jobs": len(plan.jobs), "winner": winners},
        {key: ",".join(texts) for key, texts in values.items()},
        mean_metrics(_winners(best)) | mean_metrics(rows[0].tested if rows else []),
        files=sweep.files,
        datasets=datasets_of(plan.jobs, workspace),
    )


def _description(sweep: FinishedSweep, tracker: Tracker) -> str:
    """The winner, a link that compares the jobs, and the ranking.

    It is HTML, since the dashboard pads no cell of a Markdown table and reads no Markdown in HTML.
    """
    bests = [row for row in sweep.comparison.rows if row.is_best]
    lines = [_describe_best(row, sweep) for row in bests] or ["No winner was tested."]
    if len(bests) > 1:
        lines.append("This run's settings and metrics are those of the first line.")
    table, notes = _ranking(sweep)
    scored = (result.job for result in sweep.done if result.job.stage == "val" and result.metrics)
    runs = [run for job in scored if (run := tracker.run_id(job.label))]
    experiment, invitation = str(tracker.experiment), f"Compare all {len(runs)} jobs"

    def linking_to(address: str) -> str:
        link = f" <a href='{address}'>{invitation}</a>" * (len(runs) > 1)
        first = f"<p>{'<br>'.join(map(_text, lines))}{link}</p>"
        return f"{first}\n<pre>{_text(table)}</pre>\n<p>{_text(notes)}</p>"

    address = compare_page(experiment, runs)
    if len(linking_to(address)) > LONGEST_TAG:
        tracker.attach_text(PARENT, _LINK_FILE, f"[{invitation}](<{address}>)\n")
        address = artifact_page(experiment, str(tracker.run_id(PARENT)), _LINK_FILE)
    return linking_to(address)


def _ranking(sweep: FinishedSweep) -> tuple[str, str]:
    """A table and its notes: of the tested winners, or of a single leaderboard's settings."""
    if len(sweep.outcomes) != 1:
        table = tabulate(sweep.comparison.cells(), tablefmt="plain", disable_numparse=True)
        return table, " ".join([sweep.comparison.caption, *sweep.comparison.notes])
    board = sweep.outcomes[0].leaderboard
    rows = best_settings(board)
    notes = f"The best {len(rows)} of {len(board.ranked)} on validation. {describe_edges(board)}"
    return tabulate(rows, "keys", "plain", disable_numparse=True), notes


def _describe_best(row: Row, sweep: FinishedSweep) -> str:
    """A task's best method, its winning setting if the splits agree on one, and its score."""
    boards = (outcome.leaderboard for outcome in sweep.outcomes_of(row))
    settings = {setting_name({k: b.winner.varied[k] for k in b.tried()}) for b in boards}
    chosen = f", with {settings.pop()}" if len(settings) == 1 and any(settings) else ""
    measure = LABELS[headline(row.tested[0].metrics, "test/").removeprefix("test/")]
    score = cells(row.tested, "test")[measure]
    method = row.job.method + " (transductive)" * row.transductive
    return f"Winner: {method} on {row.task}{chosen}. Test {measure} {score}."


def _text(text: str) -> str:
    """A fence of backticks would be read even inside a block."""
    return escape(text, quote=False).replace("`", "&#96;").replace("~", "&#126;")
