"""A sweep's report.html: its test results, its winners, and the command that repeats it."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from zslab import __version__
from zslab.experiment.comparison import Comparison
from zslab.experiment.config.plan import Plan
from zslab.experiment.results import Result
from zslab.experiment.summary import Outcome, best_settings, describe_edges, describe_test
from zslab.experiment.tracking.naming import job_name, setting_name, title
from zslab.runtime.folder import Folder
from zslab.runtime.locations import REPORT
from zslab.runtime.markup import figure, page, paragraph

_STYLE = """h2 { font-size: 1.2rem; margin-top: 2.5rem }
@media (max-width: 44rem) { table { font-size: .7rem } th, td { padding: .25rem .2rem } }
tbody th { position: sticky; left: 0; background: inherit } tbody tr { background: white }
pre { white-space: pre-wrap; background: #f3f3f3; padding: .75rem }"""


def write_report(
    plan: Plan,
    outcomes: Sequence[Outcome],
    comparison: Comparison,
    failed: Sequence[Result],
    plots: Sequence[Path],
) -> Path:
    """`plots` has an image for each outcome in which something varies."""
    parts = []
    if comparison.rows:
        parts += [paragraph(comparison.caption), _table(comparison.cells())]
        parts.append(paragraph(" ".join(comparison.notes)))
    if failed:
        parts.append(f"<h2>{len(failed)} failed</h2>")
        parts += (paragraph(f"Job {r.job.number} ({job_name(r.job)}): {r.error}") for r in failed)
    images = iter(plots)
    for outcome in outcomes:
        parts += _winner(outcome, next(images) if outcome.leaderboard.tried() else None, plan)
    parts += ["<h2>To repeat it</h2>", f"<pre>{escape(plan.command)}</pre>"]
    parts.append(paragraph(f"It was run in {Path.cwd()}, with zslab {__version__}."))
    heading = plan.jobs[0].config.name or title(plan.jobs)
    Folder(plan.folder).write_text(REPORT, page(heading, parts, _STYLE))
    return plan.folder / REPORT


def _winner(outcome: Outcome, plot: Path | None, plan: Plan) -> Iterator[str]:
    board = outcome.leaderboard
    yield f"<h2>{escape(outcome.heading)}</h2>"
    if setting := setting_name({key: board.winner.varied[key] for key in board.tried()}):
        yield paragraph(f"The winner on validation is {setting}.")
    if outcome.tested:
        folders = ", ".join(
            r.job.folder.relative_to(plan.folder).as_posix() for r in outcome.tested
        )
        yield paragraph(f"Refitted in {folders}; {describe_test(outcome.tested, ' · ')}")
    if edges := describe_edges(board):
        yield paragraph(edges)
    if plot:
        rows = best_settings(board)
        yield paragraph(f"The best {len(rows)} of {len(board.ranked)} on validation:")
        yield _table([list(rows[0]), *(list(row.values()) for row in rows)])
        yield figure(plot.read_bytes(), "The score on validation against each setting.")


def _table(cells: Sequence[Sequence[str]]) -> str:
    header, *lines = ([*map(escape, line)] for line in cells)
    head = "".join(f"<th>{text}</th>" for text in header)
    body = "".join(
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{text}</td>" for text in rest)}</tr>\n'
        for first, *rest in lines
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"
    return f'<div class="scroll">{table}</div>'
